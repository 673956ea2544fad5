import { z } from 'zod';

export const WORKLOAD_KINDS = ['Deployment', 'StatefulSet', 'DaemonSet'] as const;
export type WorkloadKind = (typeof WORKLOAD_KINDS)[number];

/** A Kubernetes name. It is safe inside a path, a URL or a quoted PromQL label. */
export const ObjectName = z
  .string()
  .max(253)
  .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$/);

export const WorkloadRef = z.strictObject({
  kind: z.enum(WORKLOAD_KINDS),
  namespace: ObjectName,
  name: ObjectName,
});
export type WorkloadRef = z.infer<typeof WorkloadRef>;

/** What an edit can be made to. */
export const EditableRef = z.strictObject({
  kind: z.enum([...WORKLOAD_KINDS, 'HorizontalPodAutoscaler', 'ConfigMap', 'Node']),
  namespace: z.string(),
  name: z.string(),
});
export type EditableRef = z.infer<typeof EditableRef>;

/** A controller that would put back a change made by hand. */
export const Owner = z.strictObject({
  kind: z.enum(['argo-cd', 'flux', 'other']),
  name: z.string(),
});
export type Owner = z.infer<typeof Owner>;
