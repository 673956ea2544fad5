import { incidentIdOf } from '../core/api/v1/paths.ts';
import { digest, type Json } from '../core/base/json.ts';
import { formatTime, MINUTE, toInstant } from '../core/base/time.ts';
import type { Route } from '../core/config/settings.ts';
import { routesFor } from '../core/notify/notices.ts';
import { oneLine } from '../present/escape.ts';
import type { Records } from '../store/records.ts';
import type { Context } from './context.ts';
import type { Outbox } from './outbox.ts';
import { controller, DONE, waitUntil, type Controller, type Queue } from './queue.ts';

// What is wrong with Pullcord itself, which no incident records.

/** For the dashboard and `pullcord status`. */
export function problemsOf(records: Records, queue: Queue): string[] {
  return [
    ...records.rewrites.map(({ text }) => `history: ${text}`),
    ...new Set(queue.stalled.map(({ controller, reason }) => `${controller}: ${reason}`)),
  ];
}

/** Each reason is told once. With `about`, they are told once however their wording changes. */
export type Announce = (reasons: string[], about?: Json) => Promise<void>;

export function announcer({ environment, store, clock }: Context, outbox: Outbox): Announce {
  // Kept from the last valid config, since a broken one is among the things to tell of.
  let routes: Route[] = [];
  return async (reasons, about) => {
    const rules = await store.latest.snapshot.rules();
    if (rules.ok) routes = rules.config.settings.notifications.routes;
    if (reasons.length === 0) return;
    for (const reason of await store.redact(reasons.slice(0, 10))) {
      const notice = {
        id: `trouble/${digest(about ?? reason)}`,
        kind: 'trouble',
        at: toInstant(clock.now()),
        environment,
        text: oneLine(reason),
      } as const;
      await outbox.post(notice, routesFor(routes, [undefined], { kind: 'trouble', urgent: true }));
    }
  };
}

/** Long enough for a restart or a brief outage to pass unremarked. */
const STUCK_AFTER = 5 * MINUTE;

/** Tells of a change, an undo or a recovery that has been stuck for a while. */
export function reportStuck({ clock }: Context, queue: Queue, announce: Announce): Controller {
  return controller('stuck', async () => {
    for (const { controller: name, key, reason, since } of queue.stalled) {
      if (!['reconcile', 'resolve'].includes(name) || since + STUCK_AFTER > clock.now()) continue;
      const text = `${incidentIdOf(key)} has been stuck since ${formatTime(since)}: ${reason}`;
      await announce([text], [name, key, since]);
    }
    return waitUntil(clock.now() + MINUTE);
  });
}

/** Tells of each time that history was rewritten or lost records. */
export function reportRewrites({ log }: Context, records: Records, announce: Announce): Controller {
  const told = new Set<string>();
  return controller('history', async () => {
    for (const { id, text } of records.rewrites.filter((rewrite) => !told.has(rewrite.id))) {
      log.error({ reason: text }, 'history was rewritten');
      await announce([text], id);
      told.add(id);
    }
    return DONE;
  });
}
