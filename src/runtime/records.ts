import { UserError } from '../core/errors.ts';
import type { Oid } from '../core/records/fields.ts';
import { CLAIMS, OPEN, parseProposalPath } from '../core/records/paths.ts';
import { gravest, isGraver, Turns, type Severity } from '../core/severity.ts';
import type { Time } from '../core/time.ts';
import { AUTHOR, formatMessage, HANDLED, type Message } from '../present/commit.ts';
import type { Clock } from '../ports/clock.ts';
import type { Repository } from '../ports/repository.ts';
import type { Budget, Priority } from './budget.ts';
import { mutex, type Mutex } from './mutex.ts';
import { Snapshot } from './snapshot.ts';
import { changeTree } from './tree.ts';

/** One commit. A file that is `null` is removed. */
export interface Draft {
  message: Message;
  files: Record<string, string | null>;
}

/** Called with the newest state, and again if the branch moves first. It must only read. */
export type Plan = (snapshot: Snapshot) => Promise<Draft[]>;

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
  drafts: Draft[];
  answers: (() => void)[];
}

const MAX_PUSH_ATTEMPTS = 5;

async function assertWriteOnce(snapshot: Snapshot, { files }: Draft): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    const removable =
      path.startsWith(`${OPEN}/`) || path.startsWith(`${CLAIMS}/`) || parseProposalPath(path);
    if (text === null ? !removable : await snapshot.entry(path))
      throw new Error(`${path} is written once, and never changed.`);
  }
}

/**
 * The default branch, and its one writer. Writes that are waiting together share a push, and the
 * push succeeds only on the very commit that they were planned against.
 */
export class Records {
  readonly repository: Repository;
  readonly #clock: Clock;
  readonly #budget: Budget;
  /** Held for whatever moves `latest`, so that a slow fetch cannot move it backwards. */
  readonly #moving = mutex();
  readonly #lanes: Record<'urgent' | 'routine', Lane> = {
    urgent: { urgent: true, waiting: [], turns: new Turns(), exclusive: mutex() },
    routine: { urgent: false, waiting: [], turns: new Turns(), exclusive: mutex() },
  };
  #latest: Snapshot;
  #closed = false;

  /** The last commit up to which nothing is left to do outside the open incidents. */
  handled?: Oid;
  onAdvance?: () => void;
  onPushed?: (drafts: Draft[]) => void;

  static async open(repository: Repository, clock: Clock, budget: Budget): Promise<Records> {
    return new Records(repository, clock, budget, await fetchMain(repository));
  }

  private constructor(repository: Repository, clock: Clock, budget: Budget, head: Oid) {
    this.repository = repository;
    this.#clock = clock;
    this.#budget = budget;
    this.#latest = new Snapshot(repository, head);
  }

  /** The newest state that has been seen. */
  get latest(): Snapshot {
    return this.#latest;
  }

  /** How many writes are waiting for the push budget, and so for the clock. */
  get parked(): number {
    return Object.values(this.#lanes).reduce(
      (sum, { cancelTimer, waiting }) => sum + (cancelTimer ? waiting.length : 0),
      0,
    );
  }

  sync(): Promise<Snapshot> {
    return this.#moving(async () => this.#advance(await fetchMain(this.repository)));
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

  /** From now on, gives up any write that would wait for the budget. The next start makes it again. */
  close(): void {
    this.#closed = true;
    for (const lane of Object.values(this.#lanes)) this.#flushSoon(lane);
  }

  #advance(head: Oid): Snapshot {
    if (head !== this.#latest.commit) {
      this.#latest = new Snapshot(this.repository, head);
      this.onAdvance?.();
    }
    return this.#latest;
  }

  #flushSoon(lane: Lane): void {
    lane.cancelTimer?.();
    lane.cancelTimer = undefined;
    void lane.exclusive(() => this.#flush(lane));
  }

  async #flush(lane: Lane): Promise<void> {
    if (lane.waiting.length === 0 || lane.cancelTimer) return;
    const severities = lane.waiting.map(({ severity }) => severity);
    const first = gravest(severities);
    const token = this.#budget.take(lane.urgent ? 'urgent' : first, this.#clock.now());
    if (token !== 'taken' && !this.#closed) {
      lane.cancelTimer = this.#clock.at(token, () => this.#flushSoon(lane));
      return;
    }
    // Lesser writes would hold up the push while they are built, so they share it only in their turn.
    const reach = lane.turns.next(severities);
    const batch = lane.waiting.filter(({ severity }) => !isGraver(reach, severity));
    lane.waiting = lane.waiting.filter(({ severity }) => isGraver(reach, severity));
    const outranked = (): boolean => lane.waiting.some(({ severity }) => isGraver(severity, first));
    const makeWay = (built: number): void => {
      if (outranked()) lane.waiting = [...batch.splice(built), ...lane.waiting];
    };
    try {
      if (token !== 'taken') throw new Error('Pullcord is stopping.');
      await this.#push(batch, makeWay);
    } catch (error) {
      for (const { reject } of batch) reject(error);
    }
    if (lane.waiting.length > 0) this.#flushSoon(lane);
  }

  /** `makeWay` may cut the batch short after any write that has been built. */
  async #push(batch: Write[], makeWay: (built: number) => void): Promise<void> {
    for (let rejections = 0; rejections < MAX_PUSH_ATTEMPTS;) {
      const built = await this.#build(batch, makeWay);
      const result = await this.#moving(() => this.#send(built));
      if (result === 'rejected') rejections++;
      if (result !== 'sent') continue;
      for (const answer of built.answers) answer();
      this.onPushed?.(built.drafts);
      return;
    }
    throw new Error(`The default branch moved under ${MAX_PUSH_ATTEMPTS} pushes in a row.`);
  }

  async #build(batch: Write[], makeWay: (built: number) => void): Promise<Built> {
    const built: Built = { base: this.#latest, tip: this.#latest, drafts: [], answers: [] };
    for (const { plan, resolve, reject } of batch) {
      // What is built on a commit that has been overtaken is thrown away, so there is no point going on.
      if (built.base !== this.#latest) break;
      try {
        const drafts = await plan(built.tip);
        built.tip = await this.#commit(built.tip, drafts, this.#clock.now());
        built.drafts.push(...drafts);
        built.answers.push(() => resolve(drafts.length > 0));
      } catch (error) {
        built.answers.push(() => reject(error));
      }
      makeWay(built.answers.length);
    }
    return built;
  }

  async #send({ base, tip }: Built): Promise<'sent' | 'overtaken' | 'rejected'> {
    if (base !== this.#latest) return 'overtaken';
    const { repository } = this;
    if (tip === base) this.#budget.refund(this.#clock.now());
    const sent =
      tip === base ||
      (await repository.push(repository.main, base.commit, tip.commit)) === 'pushed';
    this.#advance(sent ? tip.commit : await fetchMain(repository));
    return sent ? 'sent' : 'rejected';
  }

  async #commit(parent: Snapshot, drafts: Draft[], at: Time): Promise<Snapshot> {
    let tip = parent;
    for (const draft of drafts) {
      await assertWriteOnce(tip, draft);
      const trailers = { ...draft.message.trailers, [HANDLED]: this.handled };
      const commit = await this.repository.writeCommit({
        tree: await changeTree(this.repository, await tip.tree(), draft.files),
        parents: [tip.commit],
        message: formatMessage({ ...draft.message, trailers }),
        author: AUTHOR,
        at,
      });
      tip = new Snapshot(this.repository, commit);
    }
    return tip;
  }
}

async function fetchMain(repository: Repository): Promise<Oid> {
  const head = await repository.fetch(repository.main);
  if (head === undefined)
    throw new UserError(
      `The repository has no ${repository.main}. Commit your config and push it.`,
    );
  return head;
}
