import { z } from 'zod';
import { Instant } from './fields.ts';

export const Replicas = z.strictObject({
  wanted: z.int(),
  ready: z.int(),
  /** Whether the controller has replaced every pod that the latest change made out of date. */
  rolledOut: z.boolean(),
});
export type Replicas = z.infer<typeof Replicas>;

export const PodProblem = z.enum([
  'crash-looping',
  'image-pull-failing',
  'misconfigured',
  'oom-killed',
  'unschedulable',
  'running-but-unready',
]);
export type PodProblem = z.infer<typeof PodProblem>;

/** A pod template by reference. The template itself may hold secrets, so it stays in the cluster. */
export const Revision = z.strictObject({
  number: z.int(),
  digest: z.string(),
  /** Equal for revisions that differ only by a restart. */
  release: z.string(),
  /** Equal for revisions whose pods differ in nothing but their images. */
  shape: z.string(),
  /** By container. */
  images: z.record(z.string(), z.string()),
  /** As Helm labels pods, such as `cart-1.4.2`. */
  chart: z.string().optional(),
  createdAt: Instant,
  /** Later than `createdAt` when an old revision was rolled out again. */
  rolledOutAt: Instant,
  /** Which fields differ from the revision before, without their values. */
  changed: z.array(z.string()),
  unsafeToRollBack: z.boolean().optional(),
  /** Whether any of its pods is ready. */
  serving: z.boolean().optional(),
});
export type Revision = z.infer<typeof Revision>;

export const METRIC_KINDS = ['errors', 'latency', 'saturation', 'traffic'] as const;
