import { z } from 'zod';
import { ServiceName } from '../base/fields.ts';

/** How far each source of an edge is trusted. The figures rank sources; they are not probabilities. */
export const EDGE_CONFIDENCE = {
  declared: 1,
  env: 0.9,
  args: 0.8,
  config: 0.7,
  'shared-config': 0.5,
  unmatched: 0.5,
  incidents: 0.3,
} as const;
export type EdgeSource = keyof typeof EDGE_CONFIDENCE;

export const ListedEdge = z.strictObject({
  from: ServiceName.describe('The caller.'),
  to: ServiceName.describe('The service that it calls.'),
  source: z
    .enum(Object.keys(EDGE_CONFIDENCE) as EdgeSource[])
    .default('declared')
    .describe(
      'How the call is known, most trusted first: a person said so, an address was in a variable, an argument, a ConfigMap or a shared ConfigMap, an address matched no Service, or their incidents kept coinciding. The last three are shown as unconfirmed.',
    ),
  via: z
    .string()
    .max(300)
    .optional()
    .describe("Where it was seen, such as a variable's name. It is never a value."),
  ignore: z
    .boolean()
    .optional()
    .describe('Says that there is no such call, so that `discover` does not draft it again.'),
});
export type ListedEdge = z.infer<typeof ListedEdge>;

export const Tie = z.strictObject({
  service: ServiceName.describe('The service that is tied.'),
  kind: z.enum(['Ingress', 'ConfigMap', 'Node']).describe('What it is tied to.'),
  name: z.string().min(1).max(320).describe('`NAMESPACE/NAME`, if the namespace is known.'),
});
export type Tie = z.infer<typeof Tie>;
