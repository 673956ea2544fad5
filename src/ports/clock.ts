import type { Time } from '../core/base/time.ts';

export interface Clock {
  now(): Time;
  /** Calls `wake` once, no earlier than `time` and never synchronously. Returns a way to cancel. */
  at(time: Time, wake: () => void): () => void;
}
