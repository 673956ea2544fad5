import { z } from 'zod';
import type { Severity } from './severity.ts';
import { MINUTE, type Duration, type Time } from './time.ts';

/**
 * An `urgent` push is a claim or an undo, which an operator is waiting for. One for an incident goes
 * by its severity, and any other is `routine`, which ranks with `critical`.
 */
export type Priority = 'urgent' | 'routine' | Severity;

export interface Allowance {
  perMinute: number;
  burst: number;
  /** The part of the burst that only urgent work may use. */
  reserve: number;
}

/** How much of the unreserved burst each may use, so that noise leaves pushes for more severe work. */
const SHARE = { routine: 1, critical: 1, warning: 0.65, info: 0.3 };

export const UNLIMITED: Allowance = { perMinute: Infinity, burst: Infinity, reserve: 0 };

/**
 * A token bucket, kept as the time at which it will be full again. Where processes share an
 * allowance, each pays more for a token, so that together they spend what one could alone.
 */
export class Budget {
  readonly #allowance: Allowance;
  readonly #interval: Duration;
  readonly #onSpend?: (spent: Saved) => void;
  #fullAt: Time;

  /** How many tokens one use costs: 1 alone, and 3 with a third of the allowance. */
  cost: (now: Time) => number = () => 1;

  constructor(allowance: Allowance, fullAt: Time = 0, onSpend?: (spent: Saved) => void) {
    this.#fullAt = fullAt;
    this.#onSpend = onSpend;
    this.#allowance = allowance;
    this.#interval = MINUTE / allowance.perMinute;
  }

  get isLimited(): boolean {
    return this.#interval > 0;
  }

  isFull(now: Time): boolean {
    return this.#fullAt <= now;
  }

  /** Pays for one use, or says when it can. With a `headStart` it is served before its equals. */
  take(priority: Priority, now: Time, headStart: Duration = 0): 'taken' | Time {
    if (!this.isLimited) return 'taken';
    const availableAt = Math.ceil(this.#fullAt - this.#mayOwe(priority, now)) - headStart;
    if (availableAt > now) return availableAt;
    this.spend(this.cost(now), now);
    return 'taken';
  }

  /** Pays for what could not wait, or has already happened. */
  spend(tokens: number, now: Time): void {
    if (!this.isLimited) return;
    this.#fullAt = Math.max(this.#fullAt, now) + tokens * this.#interval;
    this.#onSpend?.({ fullAt: this.#fullAt, at: now });
  }

  /** Gives up tokens that another process has used, but keeps enough for that many routine uses. */
  cede(tokens: number, now: Time, uses = 1): void {
    if (!this.isLimited) return;
    const room = this.#mayOwe('routine', now) - Math.max(0, this.#fullAt - now);
    const spare = room / this.#interval - (uses - 1) * this.cost(now);
    if (spare > 0) this.spend(Math.min(tokens, spare), now);
  }

  /** Gives back a use that turned out not to be needed. */
  refund(now: Time): void {
    this.#fullAt -= this.cost(now) * this.#interval;
  }

  /** The reserve is not divided, so that a claim is as quick in company. Routine work repays it. */
  #mayOwe(priority: Priority, now: Time): Duration {
    const { burst, reserve } = this.#allowance;
    const cost = this.cost(now);
    const [part, reserved] = priority === 'urgent' ? [1, reserve * cost] : [SHARE[priority], 0];
    return (Math.max(0, Math.floor((burst - reserve) * part) - cost) + reserved) * this.#interval;
  }
}

export const Saved = z.object({ fullAt: z.number(), at: z.number() });
export type Saved = z.infer<typeof Saved>;
