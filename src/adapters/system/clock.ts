import { uptime } from 'node:os';
import { formatDuration, MINUTE, SECOND, type Duration, type Time } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Log } from '../../ports/log.ts';

/** A larger move of the machine's clock is a step. Smaller ones are followed as they come. */
const STEP = 30 * SECOND;

interface Machine {
  /** The time of day, which can be set to anything. */
  wall(): Time;
  /** Only goes forward, and may stand still while the machine sleeps. */
  ticks(): Duration;
  /** Goes on while it sleeps, but is slow to read. */
  uptime(): Duration;
}

interface SteadyClock extends Clock {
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

/** Often, since stopping waits for it too. A look costs nothing while the clocks agree. */
const LOOK_EVERY = SECOND / 4;

/** How long the cluster's answer is trusted. Its own clock may be set next. */
const ASK_AGAIN = MINUTE;

/**
 * Gives true when the machine's clock has stepped and should be followed, and false at `stop`. Metrics,
 * events and alerts all go by the cluster's time, so a step away from that is ignored while it lasts.
 */
export async function clockSteps(
  clock: SteadyClock,
  clusterTime: () => Promise<Time | undefined>,
  log: Log,
  stop: AbortSignal,
): Promise<boolean> {
  let ignored = { step: 0, until: 0 };
  while (!stop.aborted) {
    const step = clock.step();
    const isNew = Math.abs(step - ignored.step) > STEP;
    if (step === 0) ignored = { step, until: 0 };
    else if (isNew || clock.now() >= ignored.until) {
      const theirs = await clusterTime().catch(() => undefined);
      const fields = { [step < 0 ? 'back' : 'forward']: formatDuration(Math.abs(step)) };
      const off = (theirs ?? NaN) - clock.now();
      // Once it has been shown wrong, a cluster that does not answer does not make it right.
      if (theirs === undefined ? isNew : Math.abs(off - step) < Math.abs(off)) {
        log.warn(fields, "the machine's clock has stepped, so work starts again at its time");
        return true;
      }
      if (isNew)
        log.error(
          fields,
          "the machine's clock has stepped away from the cluster's, and is ignored",
        );
      ignored = { step, until: clock.now() + ASK_AGAIN };
    }
    await new Promise<void>((resolve) => clock.at(clock.now() + LOOK_EVERY, resolve));
  }
  return false;
}
