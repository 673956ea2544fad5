import type { Oid } from '../core/api/v1/fields.ts';
import { BACKGROUND, CLAIMS, MUTES, OPEN, parseProposalPath } from '../core/api/v1/paths.ts';
import type { Budget, Priority } from '../core/base/budget.ts';
import { sum } from '../core/base/lists.ts';
import { mutex, type Mutex } from '../core/base/mutex.ts';
import { highestSeverity, isMoreSevere, Turns, type Severity } from '../core/base/severity.ts';
import { SECOND, type Time } from '../core/base/time.ts';
import type { Clock } from '../ports/clock.ts';
import type { Repository } from '../ports/repository.ts';
import { AUTHOR, formatMessage, HANDLED, WRITER, type Message } from '../present/commit.ts';
import { Branch, MAX_PUSH_ATTEMPTS, type SavedPosition } from './branch/branch.ts';
import { changeTree } from './git/tree.ts';
import { Snapshot } from './snapshot.ts';

/** How soon a branch that gave way to records looks whether they have had their turn. */
const TURN_RECHECK = 5 * SECOND;

/** One commit. A file that is `null` is removed. */
export interface NewCommit {
  message: Message;
  files: Record<string, string | null>;
}

/** Called with the newest state, and again if the branch moves first. It must only read. */
export type Plan = (snapshot: Snapshot) => Promise<NewCommit[]>;

interface Write {
  plan: Plan;
  severity: Severity;
  resolve: (wrote: boolean) => void;
  reject: (error: unknown) => void;
}

/** Urgent writes are built by themselves, so that a claim never waits while a storm's are built. */
interface Lane {
  urgent: boolean;
  waiting: Write[];
  turns: Turns;
  exclusive: Mutex;
  /** Set while it waits for the budget. */
  cancelTimer?: () => void;
}

/** Commits that are ready to push, and what to tell each write once they are. */
interface Built {
  base: Snapshot;
  tip: Snapshot;
  commits: NewCommit[];
  answers: (() => void)[];
}

/** Builds the commit, and pushes nothing. */
export async function commitOn(
  repository: Repository,
  parent: Snapshot,
  { message, files }: NewCommit,
  at: Time,
): Promise<Oid> {
  return repository.writeCommit({
    tree: await changeTree(repository, await parent.tree(), files),
    parents: [parent.commit],
    message: formatMessage(message),
    author: AUTHOR,
    at,
  });
}

async function assertWriteOnce(snapshot: Snapshot, { files }: NewCommit): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    const removable =
      [OPEN, CLAIMS, MUTES, BACKGROUND].some((folder) => path.startsWith(`${folder}/`)) ||
      parseProposalPath(path);
    if (text === null ? !removable : await snapshot.entry(path))
      throw new Error(`${path} is written once, and never changed.`);
  }
}

/**
 * The default branch, and its one writer. Writes that are waiting together share a push, and the
 * push succeeds only on the very commit that they were planned against.
 */
export class Records extends Branch {
  readonly #lanes: Record<'urgent' | 'routine', Lane> = {
    urgent: { urgent: true, waiting: [], turns: new Turns(), exclusive: mutex() },
    routine: { urgent: false, waiting: [], turns: new Turns(), exclusive: mutex() },
  };
  #closed = false;
  /** Whether a pull request's branch has been pushed since the default branch last had its turn. */
  #branchHadTurn = false;

  /** The last commit up to which nothing is left to do outside the open incidents. */
  handled?: Oid;
  onPushed?: (commits: NewCommit[]) => void;

  /** With a saved `position` it can open while the forge is down, and puts back records that go missing. */
  static async open(
    repository: Repository,
    clock: Clock,
    budget: Budget,
    position?: SavedPosition,
  ): Promise<Records> {
    const records = new Records(repository, clock, budget, position);
    await records.start();
    return records;
  }

  /** How many writes are waiting for the push budget, and so for the clock. */
  get parked(): number {
    const parked = Object.values(this.#lanes).filter(({ cancelTimer }) => cancelTimer);
    return sum(parked.map(({ waiting }) => waiting.length));
  }

  /**
   * Resolves once the plan's commits are on the forge, with whether there were any. `withdraw` takes
   * back a write that still waits, which then rejects with the signal's reason.
   */
  write(priority: Priority, plan: Plan, withdraw?: AbortSignal): Promise<boolean> {
    const lane = this.#lanes[priority === 'urgent' ? 'urgent' : 'routine'];
    const severity = priority === 'urgent' || priority === 'routine' ? 'critical' : priority;
    return new Promise((resolve, reject) => {
      const write: Write = { plan, severity, resolve, reject };
      withdraw?.addEventListener('abort', () => {
        if (!lane.waiting.includes(write)) return;
        lane.waiting = lane.waiting.filter((other) => other !== write);
        write.reject(withdraw.reason);
        this.#flushSoon(lane);
      });
      lane.waiting.push(write);
      this.#flushSoon(lane);
    });
  }

  /**
   * Pays for the push of a pull request's branch, or says when to ask again. Records can share a later
   * push and a branch cannot, so it goes before its equals, and once it is `overdue`, before all. But it
   * never goes twice running while records wait, or a storm's alerts would wait for every pull request.
   */
  payForBranch(severity: Severity, overdue: boolean): 'taken' | Time {
    const now = this.clock.now();
    const yields = this.#branchHadTurn && this.#lanes.routine.waiting.length > 0;
    const token = yields
      ? this.pushes.take(severity, now, -SECOND)
      : this.pushes.take(overdue ? 'critical' : severity, now, SECOND);
    if (token !== 'taken') return yields ? Math.min(token, now + TURN_RECHECK) : token;
    this.#branchHadTurn = true;
    return token;
  }

  /** From now on, gives up any write that would wait for the budget. The next start makes it again. */
  close(): void {
    this.#closed = true;
    for (const lane of Object.values(this.#lanes)) this.#flushSoon(lane);
  }

  #flushSoon(lane: Lane): void {
    lane.cancelTimer?.();
    lane.cancelTimer = undefined;
    void lane.exclusive(() => this.#flush(lane));
  }

  async #flush(lane: Lane): Promise<void> {
    if (lane.waiting.length === 0 || lane.cancelTimer) return;
    const severities = lane.waiting.map(({ severity }) => severity);
    const first = highestSeverity(severities);
    const token = this.pushes.take(lane.urgent ? 'urgent' : first, this.clock.now());
    if (token !== 'taken' && !this.#closed) {
      lane.cancelTimer = this.clock.at(token, () => this.#flushSoon(lane));
      return;
    }
    if (!lane.urgent) this.#branchHadTurn = false;
    // Lesser writes would hold up the push while they are built, so they share it only in their turn.
    const reach = lane.turns.next(severities);
    const batch = lane.waiting.filter(({ severity }) => !isMoreSevere(reach, severity));
    lane.waiting = lane.waiting.filter(({ severity }) => isMoreSevere(reach, severity));
    const outranked = (): boolean =>
      lane.waiting.some(({ severity }) => isMoreSevere(severity, first));
    const makeWay = (built: number): void => {
      if (outranked()) lane.waiting = [...batch.splice(built), ...lane.waiting];
    };
    try {
      if (token !== 'taken') throw new Error('Pullcord is stopping.');
      await this.#push(lane, batch, makeWay);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
    if (lane.waiting.length > 0) this.#flushSoon(lane);
  }

  /** `makeWay` may cut the batch short after any write that has been built. */
  async #push(lane: Lane, batch: Write[], makeWay: (built: number) => void): Promise<void> {
    const inCompany = (): boolean => this.writers.others(this.clock.now()) > 0;
    // The branch has probably moved, and a look costs less than a push that is turned down.
    if (!lane.urgent && inCompany()) await this.sync();
    for (let rejections = 0; rejections < MAX_PUSH_ATTEMPTS;) {
      const built = await this.#build(batch, makeWay);
      const result = await this.pushOnto(built.base, built.tip);
      if (result === 'rejected') rejections++;
      // It may have been counted. Paying for it also puts two processes out of step.
      if (result === 'rejected' && inCompany()) this.pushes.spend(1, this.clock.now());
      if (result !== 'sent') continue;
      if (built.tip === built.base) this.pushes.refund(this.clock.now());
      for (const answer of built.answers) answer();
      this.onPushed?.(built.commits);
      return;
    }
    throw new Error(`The default branch moved under ${MAX_PUSH_ATTEMPTS} pushes in a row.`);
  }

  async #build(batch: Write[], makeWay: (built: number) => void): Promise<Built> {
    const built: Built = { base: this.latest, tip: this.latest, commits: [], answers: [] };
    for (const { plan, resolve, reject } of batch) {
      // What is built on a commit that has been overtaken is thrown away, so there is no point going on.
      if (built.base !== this.latest) break;
      try {
        const commits = await plan(built.tip);
        built.tip = await this.#commit(built, commits, this.clock.now());
        built.commits.push(...commits);
        built.answers.push(() => resolve(commits.length > 0));
      } catch (error) {
        built.answers.push(() => reject(error));
      }
      makeWay(built.answers.length);
    }
    return built;
  }

  async #commit(built: Built, commits: NewCommit[], at: Time): Promise<Snapshot> {
    let { tip } = built;
    for (const planned of commits) {
      await assertWriteOnce(tip, planned);
      const writer = tip === built.base ? this.writers.nameFor(tip.commit) : undefined;
      const trailers = { ...planned.message.trailers, [WRITER]: writer, [HANDLED]: this.handled };
      const message = { ...planned.message, trailers };
      const commit = await commitOn(this.repository, tip, { message, files: planned.files }, at);
      tip = new Snapshot(this.repository, commit);
    }
    return tip;
  }
}
