import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { clockSteps, steadyClock } from '../../../src/adapters/system/clock.ts';
import { HOUR, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { START } from '../../support/world.ts';

describe("the machine's clock", () => {
  beforeEach(() => void vi.useFakeTimers({ now: START }));
  afterEach(() => void vi.useRealTimers());

  /** The faked `Date` keeps true time, and the machine is `off` from it. */
  function machine() {
    const state = { off: 0, slept: 0 };
    const ticks = () => Date.now() - START;
    const clock = steadyClock({
      wall: () => Date.now() + state.off + state.slept,
      ticks,
      uptime: () => ticks() + state.slept,
    });
    return Object.assign(state, { clock });
  }

  it.each([-HOUR, HOUR])('stepping by %d ms makes no timer longer or shorter', (off) => {
    const [host, wake] = [machine(), vi.fn()];
    host.clock.at(START + 20 * SECOND, wake);
    vi.advanceTimersByTime(5 * SECOND);
    host.off = off;
    expect(host.clock.now()).toBe(Date.now() + off);
    vi.advanceTimersByTime(15 * SECOND - 1);
    expect(wake).not.toHaveBeenCalled();
    vi.advanceTimersByTime(1);
    expect(wake).toHaveBeenCalledOnce();
  });

  it('going back a little is caught up with, and time never runs backwards', () => {
    const host = machine();
    host.off = -10 * SECOND;
    const times = Array.from(
      { length: 25 },
      () => (vi.advanceTimersByTime(SECOND), host.clock.now()),
    );
    expect(times.every((time, index) => time > (times[index - 1] ?? START))).toBe(true);
    expect(times.at(-1)).toBe(Date.now() + host.off);
  });

  it('is believed at once about time that the machine slept through', () => {
    const host = machine();
    host.clock.hold();
    host.slept = 8 * HOUR;
    expect([host.clock.now(), host.clock.step()]).toEqual([START + 8 * HOUR, 0]);
  });

  function watched(clusterTime) {
    const [host, stop, log] = [machine(), new AbortController(), { warn: vi.fn(), error: vi.fn() }];
    host.clock.hold();
    const ended = vi.fn();
    void clockSteps(host.clock, async () => clusterTime(host), log, stop.signal).then(ended);
    return Object.assign(host, { ended, log, stop });
  }

  it.each([-HOUR, HOUR])("stepping %d ms away from the cluster's is ignored", async (off) => {
    let answers = true;
    const host = watched(() => (answers ? Date.now() : Promise.reject(new Error('down'))));
    host.off = off;
    await vi.advanceTimersByTimeAsync(3 * MINUTE);
    answers = false;
    await vi.advanceTimersByTimeAsync(3 * MINUTE);
    expect(host.clock.now()).toBe(Date.now());
    expect(host.log.error).toHaveBeenCalledOnce();
    host.stop.abort();
    await vi.advanceTimersByTimeAsync(SECOND);
    expect(host.ended.mock.calls).toEqual([[false]]);
  });

  it.each([
    ['agrees', ({ off }) => Date.now() + off],
    ['does not answer', () => Promise.reject(new Error('down'))],
  ])('is followed, once work has stopped, where the cluster %s', async (_name, clusterTime) => {
    const host = watched(clusterTime);
    host.off = -HOUR;
    await vi.advanceTimersByTimeAsync(SECOND);
    expect(host.ended.mock.calls).toEqual([[true]]);
    expect(host.clock.now()).toBe(Date.now());
    host.clock.follow();
    expect(host.clock.now()).toBe(Date.now() - HOUR);
  });
});
