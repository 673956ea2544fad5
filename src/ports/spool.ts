import type { Severity } from '../core/base/severity.ts';
import type { Time } from '../core/base/time.ts';
import type { RawNotification, Report } from '../core/detect/intake.ts';

export interface Batch {
  id: string;
  reports: Report[];
  /** An older batch of a lesser severity was passed over for it. */
  ahead: boolean;
}

export interface Backlog {
  alerts: number;
  /** When the one that has waited longest came. */
  since?: Time;
  /** Those at which batches wait. */
  severities: Severity[];
  /** How many files have been set aside. */
  damaged: number;
}

/** Holds alerts from their acknowledgement until they are in git. A batch waits at the highest severity in it. */
export interface Spool {
  /** Resolves once they would survive a power cut. */
  append(items: (Report | RawNotification)[]): Promise<void>;
  /** The oldest batches that wait at `least` or higher, in the order that they came, until they hold `alerts`. */
  oldest(alerts: number, least?: Severity): Promise<Batch[]>;
  /** Has a batch wait at another severity, in the same place in line. */
  demote(id: string, severity: Severity): Promise<void>;
  remove(ids: string[]): Promise<void>;
  backlog(): Promise<Backlog>;
}
