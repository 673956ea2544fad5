import type { Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';

interface Timer {
  time: Time;
  wake: () => void;
}

/** A clock that moves only when it is told to. */
export class SimulatedClock implements Clock {
  #now: Time;
  /** In firing order: by time, then by insertion. */
  #timers: Timer[] = [];

  constructor(start: Time) {
    this.#now = start;
  }

  now(): Time {
    return this.#now;
  }

  at(time: Time, wake: () => void): () => void {
    const timer = { time, wake };
    this.#timers.splice(this.#timers.findLastIndex((other) => other.time <= time) + 1, 0, timer);
    return () => {
      this.#timers = this.#timers.filter((other) => other !== timer);
    };
  }

  /** Never in the past, so it is always a valid argument for `advanceTo`. */
  nextWake(): Time | undefined {
    const next = this.#timers[0];
    return next && Math.max(next.time, this.#now);
  }

  /** Fires every timer due by `time`, those set on the way included. Each sees its own time. */
  advanceTo(time: Time): void {
    if (time < this.#now) throw new RangeError('The simulated clock cannot go backwards.');
    for (let due = this.nextWake(); due !== undefined && due <= time; due = this.nextWake()) {
      this.#now = due;
      this.#timers.shift()?.wake();
    }
    this.#now = time;
  }
}
