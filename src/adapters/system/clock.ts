import { uptime } from 'node:os';
import { MINUTE, SECOND, type Duration, type Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';

/** A larger move of the machine's clock is a step. Smaller ones are followed as they come. */
export const STEP = 30 * SECOND;

export interface Machine {
  /** The time of day, which can be set to anything. */
  wall(): Time;
  /** Only goes forward, and may stand still while the machine sleeps. */
  ticks(): Duration;
  /** Goes on while it sleeps, but is slow to read. */
  uptime(): Duration;
}

export interface SteadyClock extends Clock {
  /** From now on a step is not followed until `follow` says so. */
  hold(): void;
  /** How far the machine's clock has stepped ahead of this one, or 0. */
  step(): Duration;
  follow(): void;
}

/** Never runs backwards unless it follows a step, and a timer lasts as long whatever is followed. */
export function steadyClock(machine: Machine): SteadyClock {
  const timeAsleep = (): Duration => machine.uptime() - machine.ticks();
  let [time, ticks, asleep] = [machine.wall(), machine.ticks(), timeAsleep()];
  let [step, followed, held] = [0, 0, false];

  function follow(): void {
    [time, followed, step] = [time + step, followed + step, 0];
  }

  function now(): Time {
    const [wall, before] = [machine.wall(), ticks];
    ticks = machine.ticks();
    let passed = ticks - before;
    const jump = wall - (time + passed) - step;
    if (Math.abs(jump) > STEP) {
      // Time that the machine slept through has really passed.
      const slept = timeAsleep() - asleep;
      asleep += slept;
      passed += Math.max(0, Math.min(jump, slept));
    }
    const apart = wall - (time + passed);
    step = Math.abs(apart) > STEP ? apart : 0;
    // At half speed, until a clock that was set back a little has caught up.
    time = step === 0 ? Math.max(wall, time + passed / 2) : time + passed;
    if (!held) follow();
    return Math.floor(time);
  }

  return {
    now,
    at(when, wake) {
      const unstepped = (): Time => now() - followed;
      const due = when - now() + unstepped();
      let timer: NodeJS.Timeout;
      // In stretches, since a timer can fire a little early, and does not count the time asleep.
      const arm = (): void => {
        timer = setTimeout(
          () => (unstepped() >= due ? wake() : arm()),
          Math.min(MINUTE, Math.max(0, due - unstepped())),
        );
      };
      arm();
      return () => clearTimeout(timer);
    },
    hold: () => void (held = true),
    step() {
      now();
      return Math.round(step);
    },
    follow() {
      now();
      follow();
    },
  };
}

export const systemClock = steadyClock({
  wall: () => Date.now(),
  ticks: () => performance.now(),
  uptime: () => uptime() * SECOND,
});
