import type { Signal } from '../core/api/v1/incident.ts';
import type { Matcher } from '../core/base/matchers.ts';
import type { Duration, Time } from '../core/base/time.ts';

/** What an Alertmanager holds now. It forgets its alerts when it restarts. */
export interface AlertBoard {
  /** How long it has been running, by its own clock. */
  age: Duration;
  receivers: string[];
  /** Every alert that is firing, silenced or not. */
  alerts: { signal: Signal; receivers: string[] }[];
  /** Those in force. They outlast a restart. */
  silences: { matchers: Matcher[]; by: string; comment: string; from: Time; until: Time }[];
}

export interface Alertmanager {
  read(): Promise<AlertBoard>;
}
