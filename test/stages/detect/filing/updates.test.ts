import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { openMetrics } from '../../../../src/adapters/metrics/metrics.ts';
import { status } from '../../../../src/commands/status.ts';
import { HOUR, MINUTE, SECOND, toInstant } from '../../../../src/core/base/time.ts';
import { alertSignal } from '../../../../src/core/detect/alerts.ts';
import { updateIn } from '../../../../src/core/detect/updates.ts';
import { firing } from '../../../../src/core/incident/status.ts';
import { localWorld, START } from '../../../support/world.ts';

const CART = { alertname: 'Slow', namespace: 'shop', deployment: 'cart' };

describe('an alert that fires again with its old start', () => {
  it.each([
    ['while its incident is open', '10s', 1],
    ['just after its incident has closed', '90s', 2],
  ])('counts %s, and can end again', async (_, pause, incidents) => {
    const world = await localWorld();
    const { startsAt } = await world.alert(CART);
    const end = { status: 'resolved', startsAt, endsAt: startsAt };
    await world.alert(CART, end);
    await world.pass(pause);
    await world.alert(CART, { startsAt });
    expect(firing(await world.incident('cart'))).toHaveLength(1);
    expect(await world.incidents()).toHaveLength(incidents);
    await world.pass('1s');
    await world.alert(CART, end);
    expect(firing(await world.incident('cart'))).toEqual([]);
  });

  it.each(['10s', '5m'])(
    'ends, when it is filed %s after an end that was heard later',
    async (delay) => {
      const world = await localWorld();
      const { startsAt } = await world.alert(CART);
      const end = { status: 'resolved', startsAt, endsAt: startsAt };
      await world.alert(CART, end);
      await world.pass('5s');
      // Another replica takes this one, and is slow to file it.
      const signal = alertSignal('alertmanager', { labels: CART, startedAt: Date.parse(startsAt) });
      const late = { signal, receivedAt: world.clock.now() };
      await world.pass(delay);
      await world.alert(CART, end);
      await world.stop();
      await world.spool.append([late]);
      await world.start();
      const { signals } = await world.incident('cart');
      expect(signals).toMatchObject([{ startedAt: late.receivedAt, endedAt: late.receivedAt }]);
    },
  );

  it('leaves the last word standing, whatever the skew, however late it is filed and however often', () => {
    const word = fc.record({ fires: fc.boolean(), restarts: fc.boolean() });
    const skews = fc.constantFrom(-2 * HOUR, -SECOND, 0, 3 * SECOND, 2 * HOUR);
    fc.assert(
      fc.property(fc.array(word, { minLength: 1 }), skews, fc.nat(), (words, skew, again) => {
        let startedAt = START + skew;
        const reports = words.map(({ fires, restarts }, index) => {
          const receivedAt = START + index * SECOND;
          if (fires && restarts) startedAt = receivedAt + skew;
          const endedAt = fires ? undefined : receivedAt + skew;
          const signal = alertSignal('alertmanager', { labels: CART, startedAt, endedAt });
          return { signal, receivedAt };
        });
        let known;
        const file = (report) => {
          const news = updateIn(report, known);
          if (news) known = { ...news, recordedAt: START + HOUR };
          expect(news?.endedAt ?? news?.startedAt ?? 0).toBeLessThanOrEqual(report.receivedAt);
          return news;
        };
        for (const [index, report] of reports.entries()) {
          file(report);
          expect(known.endedAt === undefined).toBe(words[index].fires);
        }
        expect(reports.slice(again % reports.length).filter(file)).toEqual([]);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('an alert from a clock that is ahead', () => {
  it('begins when it arrives, so the release before it is blamed, and repeats move nothing', async () => {
    const world = await localWorld({ settings: { sources: { changes: { enabled: false } } } });
    world.shop.notifications = () => [];
    world.shop.release('cart', 'shop/cart:2', { defect: 'crash' });
    await world.pass('2m');
    const [arrival, startsAt] = [world.clock.now(), toInstant(world.clock.now() + 2 * HOUR)];
    await world.alert(CART, { startsAt });
    expect((await world.pull('cart')).title).toContain('roll-back');
    await world.alert(CART, { startsAt });
    expect(await world.incident('cart')).toMatchObject({
      events: [],
      signals: [{ startedAt: arrival }],
    });

    const endsAt = toInstant(arrival + 2 * HOUR + MINUTE);
    await world.alert(CART, { status: 'resolved', startsAt, endsAt });
    expect((await world.incident('cart')).signals).toMatchObject([
      { startedAt: arrival, endedAt: world.clock.now() },
    ]);
  });
});

describe('an alert that leads to no incident', () => {
  async function overview(world) {
    await world.pass('10s');
    return status(await world.context(), world);
  }

  it('is counted with its reason, in status and in the metrics', async () => {
    const world = await localWorld({
      settings: { sources: { alerts: { match: ['team!=data'] } } },
    });
    for (const labels of [
      { alertname: 'Watchdog' },
      { ...CART, team: 'data' },
      { ...CART, team: 'data', pod: 'other' },
      { ...CART, namespace: 'bank' },
    ])
      await world.alert(labels);
    expect(await world.incidents()).toEqual([]);
    expect((await overview(world)).text).toMatch(
      /webhook\/alertmanager .*Dropped 1 as heartbeats. Dropped 2 by the matcher team!="data". Dropped 1 for a namespace/,
    );
    const status = await world.app.status();
    expect(await openMetrics(world.clock).render({ ready: true, status })).toContain(
      'pullcord_alerts_dropped_total{source="webhook/alertmanager",reason="match"} 2',
    );
  });

  it.each([
    [{ alertname: 'DatasourceError', rulename: 'Slow' }, {}],
    [{ alertname: 'DatasourceNoData', rulename: 'Slow' }, {}],
    [{}, { grafana_state_reason: 'Error' }],
  ])('shows as a failing source while Grafana says %j %j', async (labels, annotations) => {
    const world = await localWorld();
    const failing = async () => (await overview(world)).data.sources.filter((one) => one.failing);
    await world.alert({ ...CART, ...labels }, { annotations });
    expect(await failing()).toMatchObject([
      { lastError: { reason: expect.stringMatching(/1 rule.*Slow/) } },
    ]);
    await world.alert({ ...CART, ...labels }, { status: 'resolved', annotations });
    expect(await failing()).toEqual([]);
    expect(await world.incidents()).toEqual([]);
  });
});
