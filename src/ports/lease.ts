import type { Duration } from '../core/base/time.ts';

/** Picks the active replica. It only saves double work: no promise depends on it. */
export interface Lease {
  /** Takes the lease if it is free or has lapsed, or renews it. Says whether this replica now holds it. */
  hold(duration: Duration): Promise<boolean>;
  /** Lets the next replica take over without waiting. */
  release(): Promise<void>;
}
