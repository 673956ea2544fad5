import type { Diagnosis } from '../../core/api/v1/diagnosis.ts';
import { Budget } from '../../core/base/budget.ts';
import { messageOf } from '../../core/base/errors.ts';
import { SECOND, type Time } from '../../core/base/time.ts';
import { phaseOf, type Incident } from '../../core/incident/fold.ts';
import { severityOfWork } from '../../core/incident/status.ts';
import { nextLookAt, openDecline } from '../../core/reason/second-look.ts';
import type { Context } from '../../runtime/context.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { Subscription } from '../../runtime/stage.ts';

/** Limit: However many incidents are declined, they share this many second looks. */
const LOOKS = { perMinute: 30, burst: 6, reserve: 0 };

/** Changes that come together, as Helm's do, are looked at together. */
const GATHER = SECOND;

/**
 * Looks at declined incidents again, one at a time and the latest first, so that a storm costs no
 * more than a few incidents do. After a change it also has `reason` check the proposals near it.
 */
export function secondLooks(
  { store, clock, log, wake }: Context,
  reason: Controller,
  lookAgain: (path: string) => Promise<void>,
): Subscription {
  const budget = new Budget(LOOKS);
  /** When a change was last told of, by namespace. */
  const changes = new Map<string, Time>();
  /** By the path of the attempt. */
  let lookedAt = new Map<string, Time>();

  function changedAt({ observations }: Diagnosis): Time {
    const namespaces = ['', ...observations.map((each) => String(each.arguments.namespace))];
    return Math.max(...namespaces.map((namespace) => changes.get(namespace) ?? 0));
  }

  function waitingOf(incident: Incident, now: Time) {
    const attempt = incident.attempts.at(-1);
    const { diagnosis } = attempt ?? {};
    const isProposed = attempt && phaseOf(attempt) === 'proposed';
    if (!attempt || !diagnosis || !(isProposed || openDecline(incident, now))) return [];
    // A record from the future, as after a clock is set back, must not hold the looks up.
    const at = Math.min(diagnosis.at, now);
    const looked = lookedAt.get(attempt.path) ?? Math.min(at, diagnosis.observations[0]?.at ?? at);
    const changed = changedAt(diagnosis);
    const afterChange = changed > looked ? changed : Infinity;
    const due = isProposed ? afterChange : nextLookAt(at, looked, changed);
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
    const urgency = ({ at, looked }: { at: Time; looked: Time }): number =>
      (now - looked) / (now - at + SECOND) ** 2;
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
    wakeOn: {
      incidents: true,
      journal(entries) {
        const now = clock.now();
        for (const { target } of entries)
          if ((changes.get(target.namespace) ?? 0) <= now)
            changes.set(target.namespace, now + GATHER);
        return [''];
      },
    },
  };
}
