import { LRUCache } from 'lru-cache';
import type { Budget, Priority } from '../../core/base/budget.ts';
import { HOUR, MINUTE, SECOND, type Time } from '../../core/base/time.ts';

/** How quickly a request stops counting: about the time that an empty budget takes to fill. */
const FADE = 10 * MINUTE;

/** A quiet process beside a busy one still gets an eighth. */
const HIGHEST_COST = 8;

/** Beside others, each takes a little less than its part, which leaves room for those eighths. */
const MARGIN = 1.5;

/** A request that timed out may have been counted, and is no sign of another process. */
const NOISE = 2;

/** What a new process may write at once, however busy the installation has been. GitHub's limits leave room for it. */
const INITIAL_WRITES = 12;

/** Pullcord reads before it writes, and about a quarter of its counted requests are writes. */
const WRITES_AT_MOST = 1 / 3;

/** Recent requests: this process's, the writes among those, and everyone else's. */
interface Tally {
  own: number;
  writes: number;
  others: number;
  at: Time;
}

interface Answer {
  status: number;
  headers: Record<string, string | number | undefined>;
}

/**
 * This process's part of an installation's writes. No answer says how many writes are left, but each
 * says how many requests the installation has made this hour, from every process and for every
 * repository. A process that makes a third of those takes at most a third of the writes, so the
 * parts fit in one allowance, and a process that is alone has all of it.
 */
export class WriteShare {
  readonly #budget: Budget;
  /** By the time at which GitHub starts that count again. Several can be current at once. */
  readonly #hours = new LRUCache<number, { own: number; others: number }>({ max: 8 });
  #recent: Tally = { own: 0, writes: 0, others: 0, at: -Infinity };
  #inFlight = 0;

  constructor(budget: Budget) {
    this.#budget = budget;
    this.#budget.cost = (now) => {
      const { own, writes, others } = this.#fadedTo(now);
      const against = (mine: number): number => Math.max(0, others - NOISE) / Math.max(1, mine);
      // However many reads this process makes, the others' few requests may all be writes.
      const ratio = Math.max(against(own), Math.min(1, against(writes)));
      return Math.min(HIGHEST_COST, 1 + MARGIN * ratio);
    };
  }

  take(priority: Priority, now: Time): 'taken' | Time {
    const token = this.#budget.take(priority, now);
    if (token === 'taken') this.#recent.writes++;
    return token;
  }

  /** Called as a request goes out. Gives what to call with its answer, or with none. */
  trackRequest(): (answer: Answer | undefined, now: Time) => void {
    this.#inFlight++;
    return (answer, now) => {
      this.#inFlight--;
      if (answer) this.#count(answer, now);
    };
  }

  #fadedTo(now: Time): Tally {
    const { own, writes, others, at } = this.#recent;
    const kept = Math.exp(Math.min(0, at - now) / FADE);
    return { own: own * kept, writes: writes * kept, others: others * kept, at: now };
  }

  #count({ status, headers }: Answer, now: Time): void {
    const used = Number(headers['x-ratelimit-used']);
    const reset = Number(headers['x-ratelimit-reset']) * SECOND;
    if (headers['x-ratelimit-resource'] !== 'core' || !Number.isFinite(used + reset)) return;
    const hour = this.#hours.get(reset) ?? { own: 0, others: 0 };
    this.#hours.set(reset, hour);

    const own = status === 304 ? 0 : 1;
    hour.own += own;
    // Requests that have no answer yet may be in GitHub's count already.
    const others = Math.max(0, used - hour.own - this.#inFlight - hour.others);
    hour.others += others;

    // They were made at some time since the last answer, and are taken as spread evenly over it.
    const span = Math.max(1, now - Math.max(this.#recent.at, reset - HOUR)) / FADE;
    const recent = (others * (1 - Math.exp(-span))) / span;
    const isFirst = this.#recent.at === -Infinity;
    this.#recent = this.#fadedTo(now);
    this.#recent.own += own;
    if (!isFirst) this.#recent.others += recent;
    // Whoever made them may be gone, so they are paid for once. A budget that outlasted a restart already has.
    else if (this.#budget.isFull(now))
      this.#budget.cede(recent * WRITES_AT_MOST, now, INITIAL_WRITES);
  }
}
