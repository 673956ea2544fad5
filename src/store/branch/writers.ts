import type { Oid } from '../../core/api/v1/fields.ts';
import type { Budget } from '../../core/base/budget.ts';
import { MINUTE, type Time } from '../../core/base/time.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { readTrailer, WRITER } from '../../present/commit.ts';

/** How long after its last push a process is taken to be at work, as on its pull requests' branches. */
const AT_WORK = 5 * MINUTE;

const MAX_COMMITS = 2000;

/**
 * Divides a repository's pushes among the processes that are using it. The first commit of each push
 * names its writer, and a push succeeds only on the newest commit, so each has seen all the others.
 */
export class Writers {
  readonly #git: GitObjects;
  readonly #budget: Budget;
  readonly #lastPushes = new Map<Oid, Time>();
  #pushedAt = -Infinity;

  /** The commit that this one's first push went on top of. No other can have pushed onto the same. */
  name?: Oid;

  constructor(git: GitObjects, budget: Budget) {
    this.#git = git;
    this.#budget = budget;
    budget.cost = (now) => 1 + this.others(now);
  }

  others(now: Time): number {
    for (const [name, at] of this.#lastPushes)
      if (at + AT_WORK <= now) this.#lastPushes.delete(name);
    return this.#lastPushes.size;
  }

  /** The name for a push onto `base`. Where pushes are free there is nothing to divide. */
  nameFor(base: Oid): Oid | undefined {
    return this.#budget.isLimited ? (this.name ?? base) : undefined;
  }

  pushed(base: Oid, now: Time): void {
    this.name = this.nameFor(base);
    this.#pushedAt = now;
  }

  /** Takes in commits that have just arrived, whatever their authors' clocks said. */
  async arrived(commits: Oid[], now: Time): Promise<void> {
    for (const commit of this.#budget.isLimited ? commits.slice(0, MAX_COMMITS) : [])
      this.#saw((await this.#git.readCommit(commit)).message, now);
  }

  /** At a start, takes in the last few minutes of history, as far back as `until`. */
  async lookBack(head: Oid, now: Time, until?: Oid): Promise<void> {
    const recent = [];
    let commit: Oid | undefined = this.#budget.isLimited ? head : undefined;
    while (commit !== undefined && commit !== until && recent.length < MAX_COMMITS) {
      const found = await this.#git.readCommit(commit);
      if (found.at + AT_WORK <= now) break;
      recent.push(found);
      [commit] = found.parents;
    }
    for (const { message, at } of recent.reverse()) this.#saw(message, Math.min(at, now));
  }

  #saw(message: string, at: Time): void {
    const name = readTrailer(message, WRITER);
    if (name === undefined || name === this.name) return;
    this.#lastPushes.set(name, at);
    // The others leave no share for a process that they have not heard from, so it has no burst saved up.
    if (this.#pushedAt + AT_WORK <= at) this.#budget.cede(1, at);
  }
}
