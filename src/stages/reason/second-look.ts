import type { Diagnosis } from '../../core/api/v1/diagnosis.ts';
import { Budget } from '../../core/base/budget.ts';
import { messageOf } from '../../core/base/errors.ts';
import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import { phaseOf, type Incident } from '../../core/incident/fold.ts';
import { severityOfWork } from '../../core/incident/status.ts';
import type { Entry } from '../../core/journal/entry.ts';
import type { ObjectRef } from '../../core/kinds/objects.ts';
import { nextLookAt, openDecline } from '../../core/reason/second-look.ts';
import type { Context, Key } from '../../runtime/context.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { Subscription } from '../../runtime/stage.ts';

/** Limit: However many incidents are declined, they share this many second looks a minute. */
const LOOKS_A_MINUTE = 30;

/** Changes that come together, as Helm's do, are looked at together. */
const GATHER = SECOND;
const REMEMBERED = 30 * MINUTE;

/** An incident whose last attempt is a proposal or a decline. */
interface Waiting {
  incident: Incident;
  /** The attempt's path. */
  key: string;
  isProposed: boolean;
  /** When it was diagnosed, when it was last looked at, and when it is to be next. */
  at: Time;
  looked: Time;
  due: Time;
}

/** With no kind, so that an autoscaler counts for the workload that it is named after. */
function placeOf({ namespace, name }: ObjectRef): string {
  return `${namespace}/${name}`;
}

/**
 * Looks at declined incidents again, one at a time and the latest first, so that a storm costs no
 * more than a few incidents do. After a change it also has `reason` check the proposals near it.
 */
export function secondLooks(
  { store, clock, log, wake }: Context,
  reason: Controller,
  lookAgain: (path: string) => Promise<void>,
): Subscription {
  const budget = new Budget({ perMinute: LOOKS_A_MINUTE, burst: 6, reserve: 0 });
  /** When a change is next to be looked at, by its namespace and by its object. The oldest come first. */
  const changes = new Map<string, Time>();
  /** By the path of the attempt. */
  let lookedAt = new Map<string, Time>();

  /** A proposal goes stale only with what it edits. A decline can be overturned by anything near it. */
  function changedAt({ choice, hypotheses: [cause], observations }: Diagnosis): Time {
    const places =
      choice && cause
        ? [cause.service.workload, cause.target ?? cause.service.workload].map(placeOf)
        : ['', ...observations.map((each) => String(each.arguments.namespace))];
    return Math.max(...places.map((place) => changes.get(place) ?? 0));
  }

  function note(entries: Entry[]): Key[] {
    const now = clock.now();
    for (const [place, at] of changes) {
      if (at > now - REMEMBERED) break;
      changes.delete(place);
    }
    const fresh = entries
      .flatMap(({ target }) => [target.namespace, placeOf(target)])
      .filter((place) => (changes.get(place) ?? 0) <= now);
    for (const place of fresh) {
      changes.delete(place);
      changes.set(place, now + GATHER);
    }
    return fresh.length > 0 ? [''] : [];
  }

  function waitingOf(incident: Incident, now: Time): Waiting[] {
    const attempt = incident.attempts.at(-1);
    const { diagnosis } = attempt ?? {};
    const isProposed = attempt !== undefined && phaseOf(attempt) === 'proposed';
    if (!attempt || !diagnosis || !(isProposed || openDecline(incident, now))) return [];
    // A record from the future, as after a clock is set back, must not hold the looks up.
    const at = Math.min(diagnosis.at, now);
    const looked = lookedAt.get(attempt.path) ?? Math.min(at, diagnosis.observations[0]?.at ?? at);
    const changed = changedAt(diagnosis);
    const due = isProposed && changed <= looked ? Infinity : nextLookAt(at, looked, changed);
    return [{ incident, key: attempt.path, isProposed, at, looked, due }];
  }

  async function step(): ReturnType<Controller['step']> {
    const incidents = await store.latest.openIncidents();
    const now = clock.now();
    const waiting = incidents.flatMap((incident) => waitingOf(incident, now));
    lookedAt = new Map(waiting.map(({ key, looked }) => [key, looked]));
    const due = waiting.filter((each) => each.due <= now);
    for (const { incident, key } of due.filter(({ isProposed }) => isProposed)) {
      lookedAt.set(key, now);
      wake(reason, { key: incident.path, severity: severityOfWork(incident) });
    }

    const later = waiting.reduce(
      (soonest, each) => (each.due > now ? Math.min(soonest, each.due) : soonest),
      Infinity,
    );
    // Whichever has waited longest for its age, so that the old ones get their turn too.
    const urgency = ({ at, looked }: Waiting): number => (now - looked) / (now - at + SECOND) ** 2;
    const [next] = due
      .filter(({ isProposed }) => !isProposed)
      .sort((a, b) => urgency(b) - urgency(a));
    if (!next) return waitUntil(later);
    const paid = budget.take('routine', now);
    if (paid !== 'taken') return waitUntil(Math.min(paid, later));
    lookedAt.set(next.key, now);
    await lookAgain(next.incident.path).catch((error: unknown) => {
      log.warn({ key: next.incident.path, reason: messageOf(error) }, 'a second look failed');
    });
    return waitUntil(now);
  }

  return {
    controller: controller('second-look', step),
    wakeOn: { incidents: true, journal: note },
  };
}
