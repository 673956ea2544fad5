import { z } from 'zod';
import type { Oid } from '../../../core/api/v1/fields.ts';
import { incidentPathOf } from '../../../core/api/v1/paths.ts';
import { combine, minus, NO_USAGE, plus, type Usage } from '../../../core/api/v1/usage.ts';
import { mutex } from '../../../core/base/mutex.ts';
import { DAY, type Time } from '../../../core/base/time.ts';
import type { ModelSettings } from '../../../core/config/models.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { LocalState } from '../../../ports/local-state.ts';
import { HANDLED, readTrailer } from '../../../present/commit.ts';
import { diffCommits } from '../../../store/git/tree.ts';
import type { Snapshot } from '../../../store/snapshot.ts';

const NAME = 'model-ledger';

/** After this, an incident's diagnoses still say what it has used. */
const KEPT = 3 * DAY;

const Used = z.object({ steps: z.number(), time: z.number(), tokens: z.number() });

const Page = z.object({
  at: z.number(),
  used: Used,
  /** The part of that which was used on its latest day. */
  daily: z.object({ day: z.number(), used: Used }).optional(),
  note: z.unknown().optional(),
});
type Page = z.infer<typeof Page>;

const Book = z.object({ incidents: z.record(z.string(), Page) });
type Book = z.infer<typeof Book>;

function usedOn(day: Time, { daily }: Page): Usage {
  return daily?.day === day ? daily.used : NO_USAGE;
}

/** One incident's page of the ledger. Reading and charging are synchronous, so no two spend the same token. */
export interface Account {
  used(): Usage;
  left(): Record<'incident' | 'day', Usage>;
  /** Counts at once, and resolves when it is on disk. Gives a way to put the real figure in its place. */
  reserve(most: Usage): Promise<(real: Usage) => Promise<void>>;
  note(): unknown;
  keep(note: unknown): Promise<void>;
}

/** `recorded` and `today` are what diagnoses show, which holds after a takeover or a lost disk. */
type OpenAccount = (
  incident: string,
  limits: ModelSettings['limits'],
  recorded?: Usage,
  today?: Spent,
) => Promise<Account>;

/** What models have cost, for each incident and each day in UTC. It outlasts a restart. */
export function openLedger(state: LocalState, clock: Clock): OpenAccount {
  const inTurn = mutex();
  let loaded: Book | undefined;

  function save(book: Book): Promise<void> {
    const since = clock.now() - KEPT;
    book.incidents = Object.fromEntries(
      Object.entries(book.incidents).filter(([, { at }]) => at >= since),
    );
    return inTurn(() => state.save(NAME, book));
  }

  return async (incident, limits, recorded = NO_USAGE, today) => {
    const book = await inTurn(
      async () => (loaded ??= Book.safeParse(await state.load(NAME)).data ?? { incidents: {} }),
    );
    const pageOf = (path: string): Page =>
      Object.assign((book.incidents[path] ??= { at: 0, used: NO_USAGE }), { at: clock.now() });
    // The larger of the two, since what this process has recorded is in both.
    if (today?.day === dayOf(clock.now())) {
      for (const [path, used] of today.byIncident) {
        const other = pageOf(path);
        other.daily = { day: today.day, used: combine(usedOn(today.day, other), used, Math.max) };
      }
    }
    const usedByAll = (day: Time): Usage =>
      Object.values(book.incidents).reduce((sum, each) => plus(sum, usedOn(day, each)), NO_USAGE);
    const page = pageOf(incident);
    page.used = combine(page.used, recorded, Math.max);
    return {
      used: () => page.used,
      left: () => ({
        incident: minus(limits.incident, page.used),
        day: minus(limits.day, usedByAll(dayOf(clock.now()))),
      }),
      async reserve(most) {
        const day = dayOf(clock.now());
        const replace = (old: Usage, next: Usage): Promise<void> => {
          page.used = plus(minus(page.used, old), next);
          // A request that spans midnight belongs to the day on which it began.
          if (day === dayOf(clock.now()))
            page.daily = { day, used: plus(minus(usedOn(day, page), old), next) };
          return save(book);
        };
        await replace(NO_USAGE, most).catch(async (error: unknown) => {
          await replace(most, NO_USAGE).catch(() => undefined);
          throw error;
        });
        return (real) => replace(most, real);
      },
      note: () => page.note,
      keep(note) {
        page.note = note;
        return save(book);
      },
    };
  };
}

/** For one investigation outside the loop, of which nothing is kept. */
export function singleAccount(clock: Clock, limits: ModelSettings['limits']): Promise<Account> {
  const nowhere = { load: () => Promise.resolve(), save: () => Promise.resolve() };
  return openLedger(nowhere, clock)('', limits);
}

/** A person's commit can carry any date, so only this many old ones in a row end the search. */
const OLD_COMMITS = 200;

/** What the diagnoses of one UTC day say that a model has cost, by incident. */
interface Spent {
  day: Time;
  byIncident: ReadonlyMap<string, Usage>;
}

function dayOf(time: Time): Time {
  return time - (time % DAY);
}

async function lastCommitBefore({ git, commit: head }: Snapshot, time: Time): Promise<Oid> {
  for (let [commit, old] = [head, 0]; ;) {
    const { at, message, parents } = await git.readCommit(commit);
    old = at < time ? old + 1 : 0;
    const isOwn = readTrailer(message, HANDLED) !== undefined;
    if (parents[0] === undefined || old >= (isOwn ? 1 : OLD_COMMITS)) return commit;
    commit = parents[0];
  }
}

/** Every replica's spending is in the records. After the first look, each reads only what is new. */
export function readingSpent(environment: string): (at: Snapshot, now: Time) => Promise<Spent> {
  const inTurn = mutex();
  let read: { day: Time; upTo: Oid; byIncident: Map<string, Usage> } | undefined;
  return (snapshot, now) =>
    inTurn(async () => {
      const day = dayOf(now);
      if (read?.day !== day)
        read = { day, upTo: await lastCommitBefore(snapshot, day), byIncident: new Map() };
      const paths = (await diffCommits(snapshot.git, read.upTo, snapshot.commit))
        .filter(({ path, after }) => after && path.endsWith('/diagnosis.yaml'))
        .flatMap(({ path }) => incidentPathOf(path) ?? []);
      for (const { path, opening, attempts } of await snapshot.readableIncidents(new Set(paths))) {
        const costs = attempts.flatMap(({ diagnosis }) =>
          diagnosis?.model?.used.steps && diagnosis.at >= day ? [diagnosis.model.used] : [],
        );
        if (opening.environment === environment && costs.length > 0)
          read.byIncident.set(path, costs.reduce(plus, NO_USAGE));
      }
      read.upTo = snapshot.commit;
      return read;
    });
}
