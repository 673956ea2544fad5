import { setImmediate as drain } from 'node:timers/promises';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { SECOND } from '../../src/core/base/time.ts';

export const START = Date.parse('2026-03-10T03:00:00Z');

/** Mulberry32, from a scrambled seed so that neighbouring seeds share nothing. */
export function randomFrom(seed) {
  let state = Math.imul(seed ^ 0x5bd1e995, 0x85ebca6b);
  function fraction() {
    state = (state + 0x6d2b79f5) | 0;
    let bits = Math.imul(state ^ (state >>> 15), state | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  }
  const below = (limit) => Math.floor(fraction() * limit);
  return {
    below,
    chance: (probability) => fraction() < probability,
    pick: (items) => items[below(items.length)],
    seconds: (least, most) => (least + below(most - least + 1)) * SECOND,
  };
}

/**
 * Runs one ready task at a time, chosen by the seed, and lets every promise settle before the
 * next. Time moves only when nothing is ready.
 */
export function openScheduler(seed) {
  const clock = new SimulatedClock(START);
  const random = randomFrom(seed);
  const ready = [];
  const trace = [];
  const counts = new Map();
  const violations = [];

  const note = (who, what) => void trace.push(`${(clock.now() - START) / SECOND}s ${who}: ${what}`);
  function violate(rule, what) {
    note('VIOLATION', `${rule}: ${what}`);
    violations.push(`${rule}: ${what}`);
  }
  const soon = (task) => void ready.push(task);
  const after = (delay, task) => clock.at(clock.now() + delay, () => soon(task));

  return {
    ...{ clock, random, trace, counts, violations, note, violate, soon, after },
    count: (name) => void counts.set(name, (counts.get(name) ?? 0) + 1),

    every(interval, task) {
      const again = () => after(interval, () => (again(), task()));
      again();
    },

    /** Stops early at a violation, so that a trace ends where things went wrong. */
    async runFor(duration) {
      const end = clock.now() + duration;
      for (let instant = 0; violations.length === 0; instant++) {
        if (instant > 50_000) return violate('settling', 'work goes on without time passing');
        if (ready.length > 0) {
          const [task] = ready.splice(random.below(ready.length), 1);
          task()?.catch((error) => violate('the simulation itself', error.stack));
          await drain();
        } else if (clock.now() < end) {
          clock.advanceTo(Math.min(clock.nextWake() ?? end, end));
          instant = 0;
        } else return;
      }
    },
  };
}
