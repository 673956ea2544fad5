import { z } from 'zod';
import { openList } from './fields.ts';

const KindName = z
  .string()
  .regex(/^[A-Z][A-Za-z0-9]{0,62}$/)
  .describe('A Kubernetes kind. One that this version does not know is shown, and never acted on.');

/** A workload is a Deployment unless something says otherwise. Other kinds come from their definitions. */
export type WorkloadKind = 'Deployment' | (string & { readonly workload: true });

/** Config has a schema of its own for this, since what is stored must not change with that. */
const ObjectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/);

export const WorkloadRef = z.strictObject({
  kind: KindName as z.ZodType as z.ZodType<WorkloadKind, string>,
  namespace: ObjectName,
  name: ObjectName,
});
export type WorkloadRef = z.infer<typeof WorkloadRef>;

export const EditableRef = z
  .strictObject({
    kind: KindName,
    namespace: z.string().describe('Empty for an object that is in no namespace.'),
    name: z.string(),
  })
  .describe('What an edit is made to.');
export type EditableRef = z.infer<typeof EditableRef>;

export const Owner = z
  .strictObject({
    kind: openList({
      'argo-cd': 'Argo CD, which applies what is in git.',
      flux: 'Flux, which applies what is in git.',
      other: 'An operator, which does not read git.',
    }),
    name: z.string(),
  })
  .describe('A controller that would put back a change made by hand.');
export type Owner = z.infer<typeof Owner>;
