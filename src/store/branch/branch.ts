import type { Oid } from '../../core/api/v1/fields.ts';
import type { Budget } from '../../core/base/budget.ts';
import { messageOf, UserError } from '../../core/base/errors.ts';
import { mutex } from '../../core/base/mutex.ts';
import { DAY } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Repository } from '../../ports/repository.ts';
import { readTrailer, RESTORED } from '../../present/commit.ts';
import { divergence, hasCommit, type Divergence } from '../git/history.ts';
import { Snapshot } from '../snapshot.ts';
import { restoringCommits } from './lost-records.ts';
import { unlessDown } from './outage.ts';
import type { Position, SavedPosition } from './position.ts';
import { Writers } from './writers.ts';

export const MAX_PUSH_ATTEMPTS = 5;

/** How long a rewrite stays among the problems. */
const SHOWN_FOR = DAY;

const MAX_COMMITS = 2000;

const PRUNED = 'That commit is gone from this disk, so Pullcord cannot say what was lost.';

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
  readonly writers: Writers;
  readonly #repository: Repository;
  readonly #clock: Clock;
  readonly #budget: Budget;
  readonly #saved?: SavedPosition;
  /** Held for whatever moves `latest`, so that a slow fetch cannot move it backwards. */
  readonly #moving = mutex();
  /** A fetch that has not begun serves all who ask before it does, so a claim never waits behind a line of them. */
  #nextSync?: Promise<Snapshot>;
  #latest: Snapshot;
  #rewrites: Position['rewrites'] = [];

  onAdvance?: () => void;

  static async open(
    repository: Repository,
    clock: Clock,
    budget: Budget,
    saved?: SavedPosition,
  ): Promise<Branch> {
    const position = await saved?.load();
    // A new clone lacks the commit until it has fetched.
    const fetched =
      position && (await hasCommit(repository, position.tip))
        ? position.tip
        : await fetchMain(repository);
    const start = position && (await hasCommit(repository, position.tip)) ? position.tip : fetched;

    const branch = new Branch(repository, clock, budget, start, saved);
    branch.writers.name = position?.writer;
    branch.#rewrites = position?.rewrites ?? [];
    if (saved) await branch.writers.lookBack(branch.latest.commit, clock.now());
    if (start === position?.tip) await unlessDown(branch.#catchUp(), clock);
    else {
      if (position) branch.#note(position.tip, PRUNED);
      await branch.#save(branch.latest.commit);
    }
    return branch;
  }

  private constructor(
    repository: Repository,
    clock: Clock,
    budget: Budget,
    head: Oid,
    saved?: SavedPosition,
  ) {
    this.#repository = repository;
    this.#clock = clock;
    this.#budget = budget;
    this.#saved = saved;
    this.#latest = new Snapshot(repository, head);
    this.writers = new Writers(repository, budget);
  }

  get latest(): Snapshot {
    return this.#latest;
  }

  /** The recent times that history was rewritten or lost records, in words for a person. */
  get rewrites(): Position['rewrites'] {
    return this.#rewrites.filter(({ at }) => at + SHOWN_FOR > this.#clock.now());
  }

  sync(): Promise<Snapshot> {
    return (this.#nextSync ??= this.#moving(async () => {
      this.#nextSync = undefined;
      await this.writers.arrived(await this.#follow(), this.#clock.now());
      return this.#latest;
    }));
  }

  /** Moves the branch from `base` to `tip`, unless it has moved already. */
  push(base: Snapshot, tip: Snapshot): Promise<'sent' | 'overtaken' | 'rejected'> {
    const repository = this.#repository;
    return this.#moving(async () => {
      if (base !== this.#latest) return 'overtaken';
      if (tip === base) return 'sent';
      if ((await repository.push(repository.main, base.commit, tip.commit)) === 'moved') {
        await this.writers.arrived(await this.#follow(), this.#clock.now());
        return 'rejected';
      }
      this.writers.pushed(base.commit, this.#clock.now());
      await this.#advance(tip.commit);
      return 'sent';
    });
  }

  /** What came while this process was down may be old, so its writers go by the commits' own times. */
  #catchUp(): Promise<void> {
    return this.#moving(async () => {
      const left = this.#latest.commit;
      await this.#follow();
      await this.writers.lookBack(this.#latest.commit, this.#clock.now(), left);
    });
  }

  /** Fetches, and gives the commits that are new. */
  async #follow(): Promise<Oid[]> {
    const [repository, from] = [this.#repository, this.#latest.commit];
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
      const commits = await restoringCommits(repository, { from, to, ...found }, this.#clock.now());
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
    const repository = this.#repository;
    this.#budget.spend(1, this.#clock.now());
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
      const { message } = await this.#repository.readCommit(commit);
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
    this.#rewrites = [...others, { id: tip, at: this.#clock.now(), text }].slice(-10);
  }

  async #save(tip: Oid): Promise<void> {
    await this.#saved?.save({ tip, writer: this.writers.name, rewrites: this.rewrites });
  }

  /** Saved first, so that a restart never goes back to before anything that has been acted on. */
  async #advance(head: Oid): Promise<void> {
    if (head === this.#latest.commit) return;
    await this.#save(head);
    this.#latest = new Snapshot(this.#repository, head);
    this.onAdvance?.();
  }
}
