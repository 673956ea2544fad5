import { Refusal } from '../core/base/errors.ts';
import { mutex } from '../core/base/mutex.ts';
import { Turns, type Severity } from '../core/base/severity.ts';
import { DAY, toTime, type Time } from '../core/base/time.ts';
import type { Route } from '../core/config/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Notifier } from '../ports/notifier.ts';
import type { Notice } from '../present/notice.ts';
import { controller, DONE, type Controller } from './queue.ts';

/** Limit: A notice that could not be delivered in this time is dropped. */
const MAX_AGE = DAY;

interface Delivery {
  route: Pick<Route, 'name' | 'type'>;
  notice: Notice;
  sent: boolean;
}

export interface Outbox {
  /** Posting the same notice again does nothing. */
  post(notice: Notice, routes: Route[]): Promise<void>;
  /** What has been posted about an incident. Only from `since` on is that sure to be all. */
  posted(incident: string): Promise<{ deliveries: Delivery[]; since: Time }>;
  /** Another replica may have been posting until now. */
  takeOver(): void;
  /** Keyed by route, so that one that is down holds up no other. The empty key wakes them all. */
  sender: Controller;
}

/** Notices wait on disk until they are delivered, so a route's failure blocks nothing and loses nothing. */
export function openOutbox(
  state: LocalState,
  notifier: Notifier,
  clock: Clock,
  wake: (route: string) => void,
): Outbox {
  const exclusive = mutex();
  const isFresh = ({ at }: Notice): boolean => toTime(at) > clock.now() - MAX_AGE;
  let deliveries: Delivery[] | undefined;
  let tookOverAt = clock.now();
  const load = (): Promise<Delivery[]> =>
    exclusive(
      async () => (deliveries ??= ((await state.load('outbox')) as Delivery[] | undefined) ?? []),
    );
  const save = (): Promise<void> =>
    exclusive(() =>
      state.save('outbox', (deliveries = deliveries?.filter(({ notice }) => isFresh(notice)))),
    );

  return {
    async post(notice, routes) {
      await load();
      const isNew = ({ name }: Route): boolean =>
        !deliveries?.some(
          (delivery) => delivery.notice.id === notice.id && delivery.route.name === name,
        );
      const added = isFresh(notice) ? routes.filter(isNew) : [];
      if (added.length === 0) return;
      deliveries?.push(
        ...added.map(({ name, type }) => ({ route: { name, type }, notice, sent: false })),
      );
      await save().finally(() => added.forEach(({ name }) => wake(name)));
    },
    posted: async (incident) => ({
      deliveries: (await load()).filter(({ notice }) => notice.incident === incident),
      since: Math.max(tookOverAt, clock.now() - MAX_AGE),
    }),
    takeOver() {
      tookOverAt = clock.now();
    },
    sender: controller({ name: 'notify', concurrency: 8 }, async (name) => {
      const [turns, tried] = [new Turns(), new Set<Delivery>()];
      const severityOf = ({ notice }: Delivery): Severity => notice.severity ?? 'critical';
      let refusal: Refusal | undefined;
      // Chosen anew after each, since a more severe notice may have been posted meanwhile.
      for (;;) {
        const unsent = (await load()).filter(({ sent, notice }) => !sent && isFresh(notice));
        if (name === '') for (const { route } of unsent) wake(route.name);
        const due = unsent.filter(
          (delivery) => delivery.route.name === name && !tried.has(delivery),
        );
        const severity = turns.next(due.map(severityOf));
        const next = due.find((found) => severityOf(found) === severity);
        if (!next) break;
        // An incident's own notices keep their order, or its end could arrive before its call.
        const { incident } = next.notice;
        const delivery = due.find(({ notice }) => incident && notice.incident === incident) ?? next;
        tried.add(delivery);
        try {
          await notifier.send(delivery.route, delivery.notice);
        } catch (error) {
          // One notice that the route will not take must not hold up those behind it.
          if (!(error instanceof Refusal)) throw error;
          refusal = error;
          continue;
        }
        delivery.sent = true;
        await save();
      }
      if (refusal) throw refusal;
      return DONE;
    }),
  };
}
