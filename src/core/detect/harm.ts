import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import { toInstant, type Duration, type Time } from '../base/time.ts';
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

/** With nothing `found`, it only keeps a signal of that name from ending. */
export function harm(name: string, { service }: Judging, found?: Found): SeenSymptom {
  const owner = describeRef(service.workload);
  if (!found) return { name, owner };
  const { summary, changedAt, facts, after, since, progress } = found;
  const raises = {
    ...{ after, summary, service, severity: 'warning' as const },
    labels: { namespace: service.workload.namespace, service: service.name },
    facts: { ...facts, changedAt: toInstant(changedAt) },
  };
  return { name, owner, since, progress, raises };
}
