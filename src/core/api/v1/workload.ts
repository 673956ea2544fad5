import { z } from 'zod';
import { Instant, openList } from './fields.ts';
import { Owner, WorkloadRef } from './refs.ts';

export const Replicas = z.strictObject({
  wanted: z.int(),
  ready: z.int(),
  rolledOut: z
    .boolean()
    .describe('Whether every pod that the latest change made out of date has been replaced.'),
});
export type Replicas = z.infer<typeof Replicas>;

export const PodProblem = openList({
  'crash-looping': 'A container keeps exiting.',
  'image-pull-failing': "A container's image cannot be pulled.",
  misconfigured: 'A container cannot be created, as when a ConfigMap or a Secret is missing.',
  'oom-killed': 'A container was lately killed at its memory limit.',
  unschedulable: 'No node can take the pod.',
  'running-but-unready':
    'The pod is no longer ready, or has had time to start and is not ready yet.',
});
export type PodProblem = (typeof PodProblem.known)[number];

export const WorkloadState = z.strictObject({
  uid: z.string(),
  replicas: Replicas,
  problems: z.array(
    z.strictObject({
      problem: PodProblem,
      pods: z.int(),
      example: z.string().describe('One of those pods.'),
      container: z.string().optional().describe('The container that has the problem there.'),
      says: z.string().optional().describe('What the scheduler or the kubelet says of that pod.'),
      since: Instant.optional().describe('When the first of them stopped being ready.'),
      neverReady: z
        .literal(true)
        .optional()
        .describe('Set when none has been ready since it started.'),
    }),
  ),
  starting: z.int().optional().describe('How many pods are not ready yet, and still have time.'),
  oldestTroubledPod: Instant.optional().describe('When the oldest pod with a problem was created.'),
  newestTroubledPod: Instant.optional().describe('The same, for the newest.'),
  lastReady: Instant.optional().describe('When the last of its ready pods became ready.'),
  firstStart: Instant.optional().describe(
    'When the longest-running pod was created or last restarted.',
  ),
  lastStart: Instant.optional().describe(
    'The same, for the one that has run for the shortest time.',
  ),
  troubledNodes: z.array(z.string()).describe('The nodes of the pods that have a problem.'),
  containers: z.array(z.string()),
  initContainers: z.array(z.string()).optional().describe('Native sidecars are among them.'),
  defaultContainer: z.string().optional(),
  template: z.string().describe("The pod template's digest."),
  restartedAt: z.string().nullable(),
  rolloutsHeld: z.string().optional().describe('Why a new pod template would replace no pods.'),
  waitsForPod: z
    .string()
    .optional()
    .describe('The unready pod that keeps a StatefulSet from adding or replacing any.'),
  unsafeToRollBack: z.boolean().optional(),
  owner: Owner.optional(),
  helmRelease: z.string().optional().describe('The Helm release that it belongs to.'),
  standIn: WorkloadRef.optional().describe(
    'The workload that a controller runs in its place, while it keeps this one at zero.',
  ),
  declaredAs: z
    .string()
    .optional()
    .describe("The Component that only Backstage's labels tie it to."),
  gitDeclaresRestart: z.boolean().optional(),
  autoscaler: z
    .strictObject({
      name: z.string(),
      uid: z.string(),
      min: z.int(),
      max: z.int(),
      heldAtMax: z
        .literal(true)
        .optional()
        .describe('Set when only its maximum keeps it from adding pods.'),
      owner: Owner.optional(),
    })
    .optional(),
});
export type WorkloadState = z.infer<typeof WorkloadState>;

export const FieldChange = z
  .strictObject({ field: z.string(), from: z.string().optional(), to: z.string().optional() })
  .describe('One field of a pod template. A value that could be a secret is left out.');
export type FieldChange = z.infer<typeof FieldChange>;

/** A pod template by reference. The template itself may hold secrets, so it stays in the cluster. */
export const Revision = z.strictObject({
  number: z.int(),
  digest: z.string(),
  release: z.string().describe('Equal for revisions that differ only by a restart.'),
  shape: z.string().describe('Equal for revisions whose pods differ in nothing but their images.'),
  images: z.record(z.string(), z.string()).describe('By container.'),
  chart: z.string().optional().describe('As Helm labels pods, such as `cart-1.4.2`.'),
  createdAt: Instant,
  rolledOutAt: Instant.describe('Later than `createdAt` if an old revision was rolled out again.'),
  changed: z.array(z.string()).describe('The fields that differ from the revision before.'),
  unsafeToRollBack: z.boolean().optional(),
  serving: z.boolean().optional().describe('Whether any of its pods is ready.'),
  diff: z.array(FieldChange).optional().describe('Only the newest revisions have one.'),
});
export type Revision = z.infer<typeof Revision>;
