import type { Duration, Time } from '../core/base/time.ts';

export interface Series {
  labels: Record<string, string>;
  /** Oldest first. Values that are not finite are left out: absent is not zero. */
  samples: { at: Time; value: number }[];
  /** The server warned that data may be missing, as when one of its stores is down. */
  partial?: boolean;
}

export interface Telemetry {
  /**
   * Evaluates `query` at `from`, `from + step` and so on, up to and including `to`. Some servers,
   * such as Thanos, first move both ends back to a multiple of `step`.
   */
  range(query: string, span: { from: Time; to: Time; step: Duration }): Promise<Series[]>;
}
