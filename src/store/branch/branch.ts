import { z } from 'zod';
import { Oid } from '../../core/api/v1/fields.ts';
import type { Budget } from '../../core/base/budget.ts';
import { messageOf, UserError } from '../../core/base/errors.ts';
import { mutex } from '../../core/base/mutex.ts';
import { DAY, SECOND } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Log } from '../../ports/log.ts';
import type { Repository } from '../../ports/repository.ts';
import { readTrailer, RESTORED } from '../../present/commit.ts';
import { divergence, hasCommit, type Divergence } from '../git/history.ts';
import { Snapshot } from '../snapshot.ts';
import { restoringCommits } from './lost-records.ts';
import { Writers } from './writers.ts';

/** How long a start waits for the forge, before it goes on with what it has on disk. */
const PATIENCE = 15 * SECOND;

/** Gives nothing if the forge fails or is slow to answer. A mistake in the set-up is still an error. */
export function unlessDown<T>(asking: Promise<T>, clock: Clock): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.at(clock.now() + PATIENCE, () => resolve(undefined));
    void asking
      .then(resolve, (error: unknown) =>
        error instanceof UserError ? reject(error) : resolve(undefined),
      )
      .finally(cancel);
  });
}

export const MAX_PUSH_ATTEMPTS = 5;

/** How long a rewrite stays among the problems. */
const SHOWN_FOR = DAY;

const MAX_COMMITS = 2000;

const PRUNED = 'That commit is gone from this disk, so Pullcord cannot say what was lost.';

const Position = z.object({
  tip: Oid,
  writer: Oid.optional(),
  rewrites: z.array(z.object({ id: z.string(), at: z.number(), text: z.string() })),
});
type Position = z.infer<typeof Position>;

/** Keeps where a process had got to. Only with that can a start do without the forge, or see a force push. */
export interface SavedPosition {
  state: LocalState;
  name: string;
  log: Log;
}

async function fetchMain(repository: Repository): Promise<Oid> {
  const head = await repository.fetch(repository.main);
  if (head === undefined)
    throw new UserError(
      `The repository has no ${repository.main}. Commit your config and push it.`,
    );
  return head;
}

/**
 * Follows the default branch. Given a saved position, it also keeps the record whole: it moves to a tip that
 * has lost records only once they are back, so no stage ever acts on a history with a hole in it.
 */
export class Branch {
  readonly repository: Repository;
  readonly clock: Clock;
  /** Pushes to other branches are paid for from it too. */
  readonly pushes: Budget;
  protected readonly writers: Writers;
  readonly #saved?: SavedPosition;
  /** Held for whatever moves `latest`, so that a slow fetch cannot move it backwards. */
  readonly #moving = mutex();
  /** A fetch that has not begun serves all who ask before it does, so a claim never waits behind a line of them. */
  #nextSync?: Promise<Snapshot>;
  #latest!: Snapshot;
  #rewrites: Position['rewrites'] = [];

  onAdvance?: () => void;

  protected constructor(
    repository: Repository,
    clock: Clock,
    pushes: Budget,
    saved?: SavedPosition,
  ) {
    this.repository = repository;
    this.clock = clock;
    this.pushes = pushes;
    this.#saved = saved;
    this.writers = new Writers(repository, pushes);
  }

  protected async start(): Promise<void> {
    const { repository, clock } = this;
    const position = Position.safeParse(await this.#saved?.state.load(this.#saved.name)).data;
    const resumed = async (): Promise<Oid | undefined> =>
      position && (await hasCommit(repository, position.tip)) ? position.tip : undefined;
    // A new clone lacks the commit until it has fetched.
    const fetched = (await resumed()) ?? (await fetchMain(repository));
    const start = (await resumed()) ?? fetched;

    this.#latest = new Snapshot(repository, start);
    this.writers.name = position?.writer;
    this.#rewrites = position?.rewrites ?? [];
    if (this.#saved) await this.writers.lookBack(start, clock.now());
    if (start === position?.tip) await unlessDown(this.#catchUp(), clock);
    else {
      if (position) this.#note(position.tip, PRUNED);
      await this.#save(start);
    }
  }

  /** The newest state that has been seen. */
  get latest(): Snapshot {
    return this.#latest;
  }

  /** The recent times that history was rewritten or lost records, in words for a person. */
  get rewrites(): Position['rewrites'] {
    return this.#rewrites.filter(({ at }) => at + SHOWN_FOR > this.clock.now());
  }

  sync(): Promise<Snapshot> {
    return (this.#nextSync ??= this.#moving(async () => {
      this.#nextSync = undefined;
      await this.writers.arrived(await this.#follow(), this.clock.now());
      return this.#latest;
    }));
  }

  /** Moves the branch from `base` to `tip`, unless it has moved already. */
  protected pushOnto(base: Snapshot, tip: Snapshot): Promise<'sent' | 'overtaken' | 'rejected'> {
    const { repository } = this;
    return this.#moving(async () => {
      if (base !== this.#latest) return 'overtaken';
      if (tip === base) return 'sent';
      if ((await repository.push(repository.main, base.commit, tip.commit)) === 'moved') {
        await this.writers.arrived(await this.#follow(), this.clock.now());
        return 'rejected';
      }
      this.writers.pushed(base.commit, this.clock.now());
      await this.#advance(tip.commit);
      return 'sent';
    });
  }

  /** What came while this process was down may be old, so its writers go by the commits' own times. */
  #catchUp(): Promise<void> {
    return this.#moving(async () => {
      const left = this.#latest.commit;
      await this.#follow();
      await this.writers.lookBack(this.#latest.commit, this.clock.now(), left);
    });
  }

  /** Fetches, and gives the commits that are new. */
  async #follow(): Promise<Oid[]> {
    const [repository, from] = [this.repository, this.#latest.commit];
    let to = await fetchMain(repository);
    if (!this.#saved) {
      await this.#advance(to);
      return [];
    }
    for (let pushes = 0; to !== from; pushes++) {
      // A commit made from what is remembered of it would name objects that are gone, and break every pull.
      if (await repository.isPruned?.(from)) {
        this.#note(from, PRUNED);
        await this.#advance(to);
        break;
      }
      const found = await divergence(repository, from, to);
      const commits = await restoringCommits(repository, { from, to, ...found }, this.clock.now());
      if (commits.length === 0) {
        await this.#noteRewrites(from, found);
        await this.#advance(to);
        return found.gained;
      }
      if (pushes === MAX_PUSH_ATTEMPTS)
        throw new Error(
          'The default branch has lost records, and keeps moving as they are put back.',
        );
      to = await this.#pushAny(to, commits);
    }
    return [];
  }

  /** Pushes the first that the forge takes, and gives the branch's tip. All work waits on it, so the budget does not. */
  async #pushAny(onto: Oid, [commit = onto, ...others]: Oid[]): Promise<Oid> {
    const { repository } = this;
    this.pushes.spend(1, this.clock.now());
    try {
      if ((await repository.push(repository.main, onto, commit)) === 'pushed') return commit;
    } catch (error) {
      if (others.length > 0) return this.#pushAny(onto, others);
      const reason = `The default branch has lost records, which cannot be put back yet: ${messageOf(error)}`;
      throw new Error(reason, { cause: error });
    }
    return fetchMain(repository);
  }

  /** Whichever process put records back, each one learns of it from the commit. */
  async #noteRewrites(from: Oid, { gained, lost }: Divergence): Promise<void> {
    let restored = false;
    for (const commit of gained.slice(0, MAX_COMMITS)) {
      const { message } = await this.repository.readCommit(commit);
      const tip = readTrailer(message, RESTORED);
      if (tip === undefined) continue;
      restored = true;
      this.#note(tip, `See commit ${commit.slice(0, 12)}: ${message.split('\n', 1).join()}.`);
    }
    if (lost.length > 0 && !restored) this.#note(from, 'No record is missing.');
  }

  #note(tip: Oid, outcome: string): void {
    const text = `The default branch's history was changed after commit ${tip.slice(0, 12)}. ${outcome}`;
    const others = this.rewrites.filter(({ id }) => id !== tip);
    this.#rewrites = [...others, { id: tip, at: this.clock.now(), text }].slice(-10);
  }

  async #save(tip: Oid): Promise<void> {
    const position: Position = { tip, writer: this.writers.name, rewrites: this.rewrites };
    // A full disk must not stop records from being pushed, which is what empties the spool.
    await this.#saved?.state.save(this.#saved.name, position).catch((error: unknown) => {
      this.#saved?.log.warn(
        { reason: messageOf(error) },
        'the last commit seen could not be saved',
      );
    });
  }

  /** Saved first, so that a restart never goes back to before anything that has been acted on. */
  async #advance(head: Oid): Promise<void> {
    if (head === this.#latest.commit) return;
    await this.#save(head);
    this.#latest = new Snapshot(this.repository, head);
    this.onAdvance?.();
  }
}
