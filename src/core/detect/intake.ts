import anyAscii from 'any-ascii';
import type { Opening, Signal } from '../api/v1/incident.ts';
import { dayFolder, slug } from '../api/v1/paths.ts';
import { digest } from '../base/json.ts';
import type { Time } from '../base/time.ts';
import { isLong } from '../incident/problem.ts';
import type { KnownSignal } from '../incident/signals.ts';

/** A signal as it arrived, before it is redacted or belongs to an incident. */
export interface Report {
  signal: Signal;
  receivedAt: Time;
  /** It was seen to be so at `receivedAt`, so it cannot be an old message delivered again. */
  current?: boolean;
  /** Its sender gave no start, so `startedAt` cannot tell one episode from the next. */
  undated?: boolean;
}

/**
 * A notification that is known to parse, as its sender wrote it. Making reports of it can wait
 * until it is filed, so a sender never waits for that.
 */
export interface RawNotification {
  sender: 'alertmanager' | 'grafana';
  receivedAt: Time;
  /** How many it holds. */
  alerts: number;
  /** The highest among them. */
  severity: Signal['severity'];
  body: string;
}

export type Location = Pick<Opening, 'service' | 'about' | 'affects' | 'unmatched'>;

/** A report whose service has been looked for. */
export type Located = Report & Location;

/** Without its location, which is looked for again. */
export function asReport({ signal, receivedAt, current, undated }: Report): Report {
  return { signal, receivedAt, current, undated };
}

/** A known signal as a record holds it, without what the fold adds. */
export function bare(signal: Signal & Partial<KnownSignal>): Signal {
  const copy = { ...signal };
  delete copy.recordedAt;
  delete copy.heardAt;
  delete copy.silenced;
  return copy;
}

function titleOf({ service, about }: Location, signal: Signal): string {
  return service?.name ?? about?.name ?? signal.name;
}

/** A name in any script, spelt in the letters that an id, a path and a branch can hold. */
export function spelt(title: string): string {
  // Each Chinese character becomes a syllable, which is easier to read apart.
  return slug(anyAscii(title.replace(/\p{Script=Han}/gu, ' $& ')));
}

/** What an incident's id starts with. */
export function incidentName(location: Location, signal: Signal): string {
  return spelt(titleOf(location, signal));
}

/** Its name without the letters that are not ASCII, as its key has it, and as a stored id may. */
export function plainName(location: Location, signal: Signal): string {
  return slug(titleOf(location, signal));
}

/** What an incident is about: a workload or other object. An alert with neither joins its namesakes. */
export function subjectKey(environment: string, location: Location, signal: Signal): string {
  const subject = location.service?.workload ??
    location.about ?? { alert: signal.name, namespace: signal.labels.namespace };
  return `${environment}.${plainName(location, signal)}.${digest(subject, 8)}`;
}

/** The key of a subject's incident. Replicas take the first that has no pointer, so they agree on it. */
export function numberedKey(subject: string, number: number): string {
  return number === 1 ? subject : `${subject}.n${number}`;
}

/** The `subjectKey` that an incident's key was made from. */
export function subjectIn(key: string): string {
  return key.replace(/\.n\d+$/, '');
}

/** Derived from the first signal, so that two replicas that take the same alert agree on it. */
export function newIncidentPath(
  key: string,
  name: string,
  signal: Signal,
  now: Time,
  collisions = 0,
): string {
  const id = digest([key, signal.fingerprint, signal.startedAt, collisions], 6);
  // Background dates nothing, and no report or track record would look that far back for it.
  const day = isLong(signal, now) ? now : Math.min(signal.startedAt, now);
  return `${dayFolder(day)}/${name}-${id}`;
}
