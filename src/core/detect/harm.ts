import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import { toInstant, toTime, type Duration, type Time } from '../base/time.ts';
import type { Baseline } from '../evidence/baseline.ts';
import { describeRef } from '../kinds/objects.ts';
import type { SeenSymptom } from './episodes.ts';

/** The source that judges changes. Its signals say how things are now, with no window to lag by. */
export const CHANGES = 'changes';

/** What every kind of harm is judged by. */
export interface Judging {
  service: ServiceRef;
  now: Time;
  /** One for each change that is being judged, oldest first. Harm is what any of them lacks. */
  baselines: Baseline[];
  /** The signals that have been raised on the service, and have not ended. */
  raised: Signal[];
  /** How long harm must last. */
  wait: Duration;
  /** Until when it, or something that it calls, was waiting for half of its pods to start. */
  startingAt: Time;
}

export interface Found {
  summary: string;
  /** Of the change that it came after. That is no proof that the change did it. */
  changedAt: Time;
  facts: Signal['facts'];
  after: Duration;
  since?: Time;
  progress?: string;
}

/** The first and the last change that a signal's harm came after. */
export function changesBehind({ facts }: Pick<Signal, 'facts'>): Time[] {
  return [facts?.firstChangedAt, facts?.changedAt].flatMap((at) =>
    at === undefined ? [] : toTime(String(at)),
  );
}

/**
 * The first that is `found`, unless some came after a later change than what has been raised: that is
 * a new symptom. With nothing `found`, it only keeps a signal of that name from ending.
 */
export function harm(name: string, { service, raised }: Judging, ...found: Found[]): SeenSymptom {
  const owner = describeRef(service.workload);
  const known = raised.filter((signal) => signal.name === name).flatMap(changesBehind);
  const later = found.find(({ changedAt }) => known.length > 0 && changedAt > Math.max(...known));
  const chosen = later ?? found[0];
  if (!chosen) return { name, owner };
  const { summary, changedAt, facts, after, since, progress } = chosen;
  // The earlier harm keeps the signal firing too, so its baseline is still needed.
  const first = later && { firstChangedAt: toInstant(Math.min(...known)) };
  const raises = {
    ...{ after, summary, service, severity: 'warning' as const },
    labels: { namespace: service.workload.namespace, service: service.name },
    facts: { ...facts, ...first, changedAt: toInstant(changedAt) },
  };
  // Its wait starts afresh, as after any progress.
  if (later)
    return { name, owner, since, progress: `${changedAt} ${progress}`, raises, anew: true };
  return { name, owner, since, progress, raises };
}
