import { same } from '../../core/base/json.ts';
import type { Time } from '../../core/base/time.ts';

/** A value and its past, so that a query about an earlier instant sees what was true then. */
export class Timeline<T> {
  readonly #initial: T;
  readonly #changes: { time: Time; value: T }[] = [];

  constructor(initial: T) {
    this.#initial = initial;
  }

  /** Calls must come in time order. */
  set(time: Time, value: T): void {
    if (!same(this.at(time), value)) this.#changes.push({ time, value });
  }

  at(time: Time): T {
    const change = this.#changes.findLast((candidate) => candidate.time <= time);
    return change ? change.value : this.#initial;
  }
}
