import { z } from 'zod';
import { ServiceName } from '../base/names.ts';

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

/** A call that is listed under `edges`, as `pullcord discover` drafts them. */
export const ListedEdge = z.strictObject({
  from: ServiceName,
  to: ServiceName,
  source: z.enum(Object.keys(EDGE_CONFIDENCE) as EdgeSource[]).default('declared'),
  /** Where it was seen, such as a variable's name. Never a value. */
  via: z.string().max(300).optional(),
  /** A person's word that there is no such call. It also keeps the edge from being drafted again. */
  ignore: z.boolean().optional(),
});
export type ListedEdge = z.infer<typeof ListedEdge>;

/** Something that a service is tied to without calling it. */
export const Tie = z.strictObject({
  service: ServiceName,
  kind: z.enum(['Ingress', 'ConfigMap', 'Node']),
  /** `NAMESPACE/NAME`, where the namespace is known. */
  name: z.string().min(1).max(320),
});
export type Tie = z.infer<typeof Tie>;
