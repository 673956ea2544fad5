import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { steadyClock } from '../../src/adapters/system/clock.ts';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { parseNotification } from '../../src/core/detect/notification.ts';
import { firing } from '../../src/core/incident/status.ts';
import { clockSteps } from '../../src/entry/keep-time.ts';
import { fixFiles } from '../support/actions.ts';
import { localWorld, START } from '../support/world.ts';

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

describe('a start after the clock has stepped', () => {
  async function restart(world, off) {
    const { clock, shop } = world;
    await world.stop();
    await world.start({
      clock: { now: () => clock.now() + off, at: (time, wake) => clock.at(time - off, wake) },
      telemetry: {
        range: (query, span) =>
          shop.telemetry
            .range(query, { ...span, from: span.from - off, to: span.to - off })
            .then((all) => shifted(all, off)),
      },
    });
  }
  const shifted = (all, off) =>
    all.map((series) => ({
      ...series,
      samples: series.samples.map((s) => ({ ...s, at: s.at + off })),
    }));

  it.each([-HOUR, HOUR])('by %d ms gives a fix its whole window, and no more', async (off) => {
    const world = await localWorld({ files: fixFiles([{ verb: 'scale', by: 2 }]) });
    world.shop.lockContention('catalog');
    await world.merge('catalog');
    await restart(world, off);
    await world.pass('4m');
    expect(await world.replicas('catalog')).toBe(4);
    await world.pass('2m');
    expect(await world.replicas('catalog')).toBe(2);
    expect((await world.attempt('catalog')).outcome.result).toBe('no-effect');
  });

  it('or not, again and again, still comes to the end of the window', async () => {
    const world = await localWorld({ files: fixFiles([{ verb: 'scale', by: 2 }]) });
    world.shop.lockContention('catalog');
    await world.merge('catalog');
    for (let restarts = 0; restarts < 6; restarts++) {
      await world.pass('2m');
      await restart(world, 0);
    }
    expect((await world.attempt('catalog')).outcome?.result).toBe('no-effect');
  });

  it('back still hears an alert end, and another fire again', async () => {
    const world = await localWorld();
    const [ending, returning] = ['cart', 'search'].map((deployment) => ({
      alertname: 'Noisy',
      namespace: 'shop',
      deployment,
    }));
    const startsAt = new Date(START).toISOString();
    for (const labels of [ending, returning]) await world.alert(labels);
    await world.pass('20s');
    await world.alert(returning, { status: 'resolved', startsAt });

    await restart(world, -HOUR);
    const now = world.clock.now() - HOUR;
    const alerts = [
      { labels: ending, status: 'resolved', startsAt, endsAt: new Date(now).toISOString() },
      { labels: returning, status: 'firing', startsAt: new Date(now).toISOString() },
    ];
    await world.spool.append(parseNotification('alertmanager', { alerts }, now));
    world.app.alertsArrived();
    await world.pass('10s');
    expect(firing(await world.incident('cart'))).toHaveLength(0);
    expect(firing(await world.incident('search'))).toHaveLength(1);
  });

  it('back does not leave an incident waiting for its diagnosis', async () => {
    const world = await localWorld({ settings: { detection: { groupWait: '1m' } } });
    await world.alert({ alertname: 'Noisy', namespace: 'shop', deployment: 'cart' });
    expect(await world.attempt('cart')).toBeUndefined();
    await restart(world, -HOUR);
    await world.pass('2m');
    expect((await world.incident('cart')).attempts).toHaveLength(1);
  });
});
