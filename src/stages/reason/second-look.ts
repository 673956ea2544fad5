import type { Diagnosis } from '../../core/api/v1/diagnosis.ts';
import { Budget } from '../../core/base/budget.ts';
import { messageOf } from '../../core/base/errors.ts';
import { maxOf, minOf } from '../../core/base/lists.ts';
import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import { phaseOf, type Incident } from '../../core/incident/fold.ts';
import { severityOfWork } from '../../core/incident/status.ts';
import type { ObjectRef } from '../../core/kinds/objects.ts';
import { happenings, nextLookAt, watchedAttempt } from '../../core/reason/attempts.ts';
import type { Context, Key } from '../../runtime/context.ts';
import { controller, DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { Subscription } from '../../runtime/stage.ts';

/** Limit: However many incidents are still firing, they share this many second looks a minute. */
const LOOKS_A_MINUTE = 30;

/** Changes that come together, as Helm's do, are looked at together. */
const GATHER = SECOND;
const REMEMBERED = 30 * MINUTE;

/** The place of a change to the rules, or to an object that is in no namespace. */
const EVERYWHERE = '';

/** When an attempt was last looked at, and when that look asked for another. */
interface Look {
  at: Time;
  again?: Time;
}

interface Watched {
  incident: Incident;
  /** The attempt's path. */
  key: string;
  look: Look;
  /** When its records last had something new. */
  since: Time;
  due: Time;
}

/** With no kind, so that an autoscaler counts for the workload that it is named after. */
function placeOf({ namespace, name }: ObjectRef): string {
  return `${namespace}/${name}`;
}

/** A proposal goes stale only with what it edits. Anything else can be overturned by whatever is near it. */
function placesOf({ hypotheses: [cause], observations }: Diagnosis, isProposed: boolean): string[] {
  return isProposed && cause
    ? [cause.service.workload, cause.target ?? cause.service.workload].map(placeOf)
    : [EVERYWHERE, ...observations.map((each) => String(each.arguments.namespace))];
}

/**
 * Looks again at the incidents that are still firing, one at a time and the latest first, so that a
 * storm costs no more than a few incidents do.
 * `lookAgain` may give a time by which to look once more.
 */
export function secondLooks(
  { store, clock, log, wake }: Context,
  reason: Controller,
  lookAgain: (path: string) => Promise<Time | undefined>,
): Subscription {
  const budget = new Budget({ perMinute: LOOKS_A_MINUTE, burst: 6, reserve: 0 });
  /** When a change is next to be looked at, by its namespace and by its object. The oldest come first. */
  const changes = new Map<string, Time>();
  let looks = new Map<string, Look>();
  let wokenAt = 0;

  function note(places: string[]): Key[] {
    const now = clock.now();
    for (const [place, at] of changes) {
      if (at > now - REMEMBERED) break;
      changes.delete(place);
    }
    const fresh = places.filter((place) => (changes.get(place) ?? 0) <= now);
    for (const place of fresh) {
      changes.delete(place);
      changes.set(place, now + GATHER);
    }
    return fresh.length > 0 ? [''] : [];
  }

  function changedAt(diagnosis: Diagnosis, isProposed: boolean): Time {
    return maxOf(placesOf(diagnosis, isProposed), (place) => changes.get(place) ?? 0);
  }

  function watch(incident: Incident, open: Incident[], config: Config, now: Time): Watched[] {
    const attempt = watchedAttempt(incident, config);
    if (!attempt) return [];
    const { diagnosis, path: key } = attempt;
    const isProposed = phaseOf(attempt) === 'proposed';
    // A record from the future, as after a clock is set back, must not hold the looks up.
    const at = Math.min(diagnosis.at, now);
    const look = looks.get(key) ?? { at: Math.min(at, diagnosis.observations[0]?.at ?? at) };
    const times = happenings(incident, attempt, open, config);
    const since = Math.max(0, ...times.filter((time) => time <= now));
    const happenedAt = Math.max(since, changedAt(diagnosis, isProposed));
    // While nothing happens, a proposal is all that there is to say.
    const paced =
      isProposed && happenedAt <= at
        ? Infinity
        : nextLookAt({ ...diagnosis, at }, look.at, happenedAt);
    const due = Math.min(paced, look.again ?? Infinity, ...times.filter((time) => time > now));
    return [{ incident, key, look, since: Math.max(at, since), due }];
  }

  /** Has `reason` check the proposals near a change, and says when it next will. */
  function wakeNearChanges(open: Incident[], now: Time): Time {
    const near = open.flatMap((incident) => {
      const last = incident.attempts.at(-1);
      const isProposed = last !== undefined && phaseOf(last) === 'proposed';
      const at = isProposed && last.diagnosis ? changedAt(last.diagnosis, true) : 0;
      return at > wokenAt ? { incident, at } : [];
    });
    wokenAt = now;
    for (const { incident } of near.filter(({ at }) => at <= now))
      wake(reason, { key: incident.path, severity: severityOfWork(incident) });
    return minOf(near, ({ at }) => (at > now ? at : Infinity));
  }

  async function step(): ReturnType<Controller['step']> {
    const { latest } = store;
    const [open, rules] = [await latest.openIncidents(), await latest.snapshot.rules()];
    if (!rules.ok) return DONE;
    const now = clock.now();
    const watched = open.flatMap((incident) => watch(incident, open, rules.config, now));
    looks = new Map(watched.map(({ key, look }) => [key, look]));
    const nextDue = minOf(watched, ({ due }) => (due > now ? due : Infinity));
    const later = Math.min(nextDue, wakeNearChanges(open, now));
    // Whichever has waited longest for its age, so that the old ones get their turn too.
    const urgency = ({ since, look }: Watched): number =>
      (now - look.at) / (now - since + SECOND) ** 2;
    const [next] = watched.filter(({ due }) => due <= now).sort((a, b) => urgency(b) - urgency(a));
    if (!next) return waitUntil(later);
    const paid = budget.take('routine', now);
    if (paid !== 'taken') return waitUntil(Math.min(paid, later));
    const again = await lookAgain(next.incident.path).catch((error: unknown) => {
      log.warn({ key: next.incident.path, reason: messageOf(error) }, 'a second look failed');
      return undefined;
    });
    looks.set(next.key, { at: now, again });
    return waitUntil(now);
  }

  return {
    controller: controller('second-look', step),
    wakeOn: {
      incidents: true,
      rules: () => note([EVERYWHERE]),
      journal: (entries) =>
        note(entries.flatMap(({ target }) => [target.namespace, placeOf(target)])),
    },
  };
}
