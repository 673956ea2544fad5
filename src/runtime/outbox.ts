import { Refusal } from '../core/base/errors.ts';
import { mutex } from '../core/base/mutex.ts';
import { Turns, type Severity } from '../core/base/severity.ts';
import { DAY, toTime } from '../core/base/time.ts';
import type { Route } from '../core/config/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Notifier } from '../ports/notifier.ts';
import type { Notice } from '../present/notice.ts';
import { DONE, type Controller } from './queue.ts';

/** Older news is not worth sending, so it need not be remembered either. */
const SHELF_LIFE = DAY;

interface Letter {
  route: Pick<Route, 'name' | 'type'>;
  notice: Notice;
  sent: boolean;
}

export interface Outbox {
  /** Posting the same notice again does nothing. */
  post(notice: Notice, routes: Route[]): Promise<void>;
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
  const isFresh = ({ at }: Notice): boolean => toTime(at) > clock.now() - SHELF_LIFE;
  let letters: Letter[] | undefined;
  const load = (): Promise<Letter[]> =>
    exclusive(
      async () => (letters ??= ((await state.load('outbox')) as Letter[] | undefined) ?? []),
    );
  const save = (): Promise<void> =>
    exclusive(() =>
      state.save('outbox', (letters = letters?.filter(({ notice }) => isFresh(notice)))),
    );

  return {
    async post(notice, routes) {
      await load();
      const isNew = ({ name }: Route): boolean =>
        !letters?.some((letter) => letter.notice.id === notice.id && letter.route.name === name);
      const added = isFresh(notice) ? routes.filter(isNew) : [];
      if (added.length === 0) return;
      letters?.push(
        ...added.map(({ name, type }) => ({ route: { name, type }, notice, sent: false })),
      );
      await save().finally(() => added.forEach(({ name }) => wake(name)));
    },
    sender: {
      name: 'notify',
      concurrency: 8,
      async step(name) {
        const [turns, tried] = [new Turns(), new Set<Letter>()];
        const severityOf = ({ notice }: Letter): Severity => notice.severity ?? 'critical';
        let refusal: Refusal | undefined;
        // Chosen anew after each, since a graver notice may have been posted meanwhile.
        for (;;) {
          const unsent = (await load()).filter(({ sent, notice }) => !sent && isFresh(notice));
          if (name === '') for (const { route } of unsent) wake(route.name);
          const due = unsent.filter((letter) => letter.route.name === name && !tried.has(letter));
          const severity = turns.next(due.map(severityOf));
          const letter = due.find((found) => severityOf(found) === severity);
          if (!letter) break;
          tried.add(letter);
          try {
            await notifier.send(letter.route, letter.notice);
          } catch (error) {
            // One notice that the route will not take must not hold up those behind it.
            if (!(error instanceof Refusal)) throw error;
            refusal = error;
            continue;
          }
          letter.sent = true;
          await save();
        }
        if (refusal) throw refusal;
        return DONE;
      },
    },
  };
}
