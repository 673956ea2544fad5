import { describe, expect, it } from 'vitest';
import { connectPrometheus } from '../../../../src/adapters/prometheus/telemetry.ts';
import { DAY, HOUR, MINUTE } from '../../../../src/core/base/time.ts';
import { goldenSources } from '../../../../src/stages/detect/learned/golden.ts';
import { ownerFinder } from '../../../../src/stages/detect/learned/log-owner.ts';
import { logSources } from '../../../../src/stages/detect/learned/logs.ts';
import { sloSources } from '../../../../src/stages/detect/learned/slos.ts';
import { serve } from '../../../support/log-servers.ts';
import { configWith, madeUpTelemetry, sourceRig } from '../../../support/sources.ts';
import { localWorld, START } from '../../../support/world.ts';

const rate = (metric) => `sum(rate(${metric}{app="{{service}}"}[{{window}}]))`;
const SLO = { name: 'up', objective: '99.9%', errors: rate('bad'), total: rate('all') };
const ended = { endedAt: expect.any(Number) };

describe('an SLO', () => {
  /** `ratioAt(minute)` is checkout's share of errors, from START. Traffic is steady where there is a ratio. */
  function burning(ratioAt, changes = {}) {
    const telemetry = madeUpTelemetry((_name, at, window) => {
      let [sum, minutes] = [0, 0];
      for (let time = at - window; time < at; time += MINUTE) {
        const ratio = ratioAt((time - START) / MINUTE);
        if (ratio !== undefined) [sum, minutes] = [sum + ratio, minutes + 1];
      }
      return sum / minutes;
    });
    const slos = [{ ...SLO, services: ['checkout'], ...changes }];
    return Object.assign(sourceRig(sloSources, { slos }, { telemetry }), { telemetry, slos });
  }
  const outage = (minute) => (minute >= 0 && minute < 30 ? 0.3 : 0);

  it('opens an incident for a fast burn, which resolves soon after the errors stop', async () => {
    const { telemetry, slos } = burning(outage);
    const world = await localWorld({ settings: { sources: { slos } }, ports: { telemetry } });
    const { signals } = await world.until(() => world.incident('checkout'), '5m');
    expect(signals).toMatchObject([
      {
        name: 'SloBurn',
        severity: 'critical',
        baseline: 0.001,
        facts: { speed: 'fast', value: 0.015 },
      },
    ]);
    await world.until(async () => (await world.incident('checkout')).resolution, '55m');
    expect((await world.incident('checkout')).signals[0].endedAt).toBe(START + 45 * MINUTE);
    await world.pass('10m');
    expect(await world.incidents()).toHaveLength(1);
  });

  it.each([
    ['a blip', undefined, (minute) => (minute === 3 ? 0.2 : 0)],
    ['errors within budget', undefined, () => 0.0008],
    ['days over budget', 'slow', () => 0.0015],
    ['hours at 8 times', 'medium', (minute) => (minute > -300 ? 0.008 : 0)],
    [
      'errors that double every 5 minutes',
      'accelerating',
      (minute) => (minute < 0 ? 0 : 0.001 * 2 ** (minute / 5)),
    ],
  ])('takes %s for this burn: %s', async (_, speed, ratioAt) => {
    expect((await burning(ratioAt).pass('20m'))[0]?.facts.speed).toBe(speed);
  });

  it('says so again when a burn grows graver, and not otherwise', async () => {
    const signals = await burning((minute) => (minute < 10 ? 0.0015 : 0.5)).pass('30m');
    expect(signals.map(({ severity }) => severity)).toEqual(['warning', 'critical']);
  });

  it('is less sure, but still speaks, with stale data, a sick dependency or an exclusion', async () => {
    const steady = (minute) => (minute > -40 ? 0.3 : 0);
    const window = { name: 'backup', timeZone: 'UTC', cron: '50 2 * * *', for: '15m' };
    const rigs = [
      steady,
      steady,
      (minute) => (minute < -8 ? steady(minute) : undefined),
      steady,
    ].map((ratioAt) => burning(ratioAt));
    rigs.push(burning(steady, { exclusions: [window] }));
    rigs[1].telemetry.partial = true;
    rigs[3].alerts.push({ severity: 'critical', service: { name: 'payments' } });
    const [sure, ...others] = (await Promise.all(rigs.map((rig) => rig.pass('1m')))).flat();
    expect(others.map(({ facts }) => facts.doubts)).toEqual([
      'stale data',
      'stale data',
      'sick dependency payments',
      'exclusion window backup',
    ]);
    expect([sure, ...others].map(({ confidence }) => confidence)).toEqual([
      0.94, 0.66, 0.66, 0.66, 0.66,
    ]);
    expect(await rigs[4].pass('20m')).toMatchObject([{ confidence: 0.94 }]);
  });

  it('does not end on no data, partial data or a failed query', async () => {
    const rig = burning((minute) => (minute >= 10 && minute < 40 ? undefined : outage(minute)));
    expect(await rig.pass('39m')).toHaveLength(1);
    expect(rig.looks['slo/up'].error).toBe('The query gives no series for checkout.');
    for (const fault of [{ partial: true }, { partial: undefined, down: true }]) {
      Object.assign(rig.telemetry, fault);
      expect(await rig.pass('20m')).toEqual([]);
    }
    rig.telemetry.down = false;
    rig.restart();
    expect(await rig.pass('1m')).toMatchObject([ended]);
  });

  it('stays quiet once a person has resolved it, even after a restart', async () => {
    const rig = burning(() => 0.3);
    await rig.pass('3m');
    rig.firing = [];
    expect(await rig.pass('3m')).toEqual([]);
    rig.restart();
    expect(await rig.pass('3m')).toEqual([]);
  });
});

describe('golden signals', () => {
  const query = { name: 'latency', kind: 'latency', unit: 'seconds', promql: rate('time') };
  const usual = (at) => 0.2 + 0.1 * Math.sin((2 * Math.PI * at) / DAY) + 0.005 * Math.sin(at);
  function watching(valueOf, options = {}, services = ['cart']) {
    const telemetry = madeUpTelemetry(valueOf);
    const goldenSignals = { services: services ?? undefined, queries: [query] };
    return Object.assign(sourceRig(goldenSources, { goldenSignals }, { telemetry, ...options }), {
      telemetry,
    });
  }
  const slowBetween = (from, to) => (_name, at) =>
    at >= START + from && at < START + to ? 3 + 0.1 * Math.sin(at) : usual(at);

  it('learn from history at once, and raise only what is wrong now', async () => {
    const rig = watching(
      (name, at) =>
        (name === 'cart'
          ? slowBetween(-20 * MINUTE, 10 * MINUTE)
          : slowBetween(-9 * HOUR, -8 * HOUR))(name, at),
      {},
      ['cart', 'search'],
    );
    const [signal, ...others] = await rig.pass('0s');
    expect(others).toEqual([]);
    expect(signal).toMatchObject({
      name: 'LatencyRise',
      service: { name: 'cart' },
      startedAt: START - 20 * MINUTE,
    });
    expect(signal.baseline).toBeCloseTo(usual(START - 30 * MINUTE), 1);
    expect(signal.facts.value).toBeCloseTo(3, 0);
    const { requests } = rig.telemetry;
    expect(Math.max(...requests.map(({ from, to, step }) => (to - from) / step))).toBeLessThan(
      11_000,
    );

    // A restart reads on from what was saved, and saving is rare.
    rig.restart();
    requests.length = 0;
    expect(await rig.pass('30m')).toMatchObject([{ fingerprint: signal.fingerprint, ...ended }]);
    expect(requests[0].from).toBeGreaterThan(START - 10 * MINUTE);
    expect(rig.saves).toBe(2);
  });

  it('cost 60 services three requests a minute, and name those with no series', async () => {
    const workloads = Array.from({ length: 54 }, (_, n) => `app-${n}`);
    const rig = watching(
      (name, at) => (name === 'app-7' || at < START - 3 * HOUR ? undefined : usual(at)),
      { workloads },
      null,
    );
    await rig.pass('1m');
    rig.telemetry.requests.length = 0;
    expect(await rig.pass('1m')).toEqual([]);
    expect(rig.telemetry.requests).toHaveLength(3);
    expect(rig.looks['golden/latency']).toMatchObject({
      cursor: '2026-03-10 03:01 UTC, 59 of 60 services, no series for app-7',
      error: undefined,
    });
  });

  it('stay quiet at a level when a person resolves its incident, and still see worse', async () => {
    const rig = watching((name, at) =>
      at > START + 4 * HOUR ? 30 : slowBetween(0, DAY)(name, at),
    );
    expect(await rig.pass('20m')).toHaveLength(1);
    rig.firing = [];
    expect(await rig.pass('3h30m')).toEqual([]);
    expect(await rig.pass('20m')).toMatchObject([{ facts: { value: 30 } }]);
  });

  it('end neither on partial data, nor because a new replica learned the incident as normal', async () => {
    let kept = -Infinity;
    const rig = watching((name, at) =>
      at < kept ? undefined : slowBetween(0, 4 * HOUR)(name, at),
    );
    await rig.pass('3h');
    [kept, rig.saved] = [START, {}];
    rig.restart();
    expect(await rig.pass('50m')).toEqual([]);
    rig.telemetry.partial = true;
    expect(await rig.pass('40m')).toEqual([]);
    rig.telemetry.partial = undefined;
    expect(await rig.pass('2m')).toMatchObject([ended]);
  });

  it.each([
    [['store eu-1 is down'], true],
    [['PromQL info: metric might not be a counter'], undefined],
  ])('read the warnings %j as partial: %s', async (warnings, partial) => {
    const data = { resultType: 'matrix', result: [{ metric: {}, values: [[1, '1']] }] };
    const server = await serve(() => [200, { status: 'success', data, warnings }]);
    const [series] = await connectPrometheus(server).range('up', { from: 0, to: 0, step: 1 });
    expect(series.partial).toBe(partial);
  });
});

describe('logs', () => {
  const CART = { namespace: 'shop', pod: 'cart-7d9f8b6c5d-x2x4z' };
  const FAILURE = 'ERROR payment refused for password=swordfish';

  /** Each read gives a healthy line for each 5 seconds, and whatever `rig.also` and `rig.batch` hold. */
  async function warmedUp() {
    const read = async (now) => {
      if (rig.down) throw new Error('Loki is down.');
      const usual = Array.from(
        { length: rig.quiet ? 0 : 24 },
        (_, n) => `INFO served order ${n} in 3ms`,
      );
      const lines = [...usual, ...rig.also].map((line) => ({
        stream: 'a',
        origin: CART,
        ...(line.text ? line : { text: line }),
      }));
      return { lines, upTo: now, more: false, late: 0, gaps: [], failures: [], ...rig.batch };
    };
    const open = (_source, _environment, cursor) => {
      rig.openedAt = cursor;
      return { read, cursor: () => rig.now };
    };
    const rig = sourceRig((ports) => logSources(ports, open), {
      logs: [{ name: 'app', type: 'pods' }],
    });
    rig.also = [];
    expect(await rig.pass('65m')).toEqual([]);
    return rig;
  }

  it("raise a new error once, redacted, on its pod's service, and end when it stops", async () => {
    const rig = await warmedUp();
    rig.also = [FAILURE, '\tat Pay.run(Pay.java:7)', '\tat Main.run(Main.java:1)'];
    const signals = await rig.pass('5m');
    expect(signals).toMatchObject([
      { name: 'LogPatternNew', severity: 'warning', service: { name: 'cart' }, baseline: 0 },
    ]);
    expect(signals[0].facts.template).toBe('ERROR payment refused for password=[redacted]');
    expect(JSON.stringify(signals)).not.toContain('swordfish');
    rig.also = [];
    expect(await rig.pass('12m')).toMatchObject([ended]);
    expect(rig.saves).toBe(9);
  });

  it.each([
    ['the store is down', { down: true }],
    ['the whole log has gone silent', { quiet: true }],
    ['lines are being lost', { batch: { gaps: [CART] } }],
    ['one of its pods cannot be read', { batch: { failures: [{ reason: 'No.', origin: CART }] } }],
  ])('do not end while %s', async (_, fault) => {
    const rig = await warmedUp();
    rig.also = [FAILURE];
    await rig.pass('2m');
    Object.assign(rig, { also: [] }, fault);
    expect(await rig.pass('30m')).toEqual([]);
    Object.assign(rig, { down: false, quiet: false, batch: {} });
    expect(await rig.pass('12m')).toMatchObject([ended]);
  });

  it('keep their baseline and cursor through a restart', async () => {
    const rig = await warmedUp();
    rig.restart();
    rig.also = Array(300).fill('INFO served order 7 in 900ms');
    expect(await rig.pass('2m')).toMatchObject([
      { name: 'LogPatternSurge', baseline: expect.closeTo(50, -1) },
    ]);
    expect(rig.openedAt).toBe(START + HOUR);
  });

  it("end another replica's signal when its pattern stops, and not before", async () => {
    const rig = await warmedUp();
    rig.also = ['ERROR lost order 17 for user alice', 'ERROR lost order 18 for user bob'];
    expect(await rig.pass('2m')).toHaveLength(1);
    rig.saved = {};
    rig.restart();
    rig.also = ['ERROR lost order 19 for user carol'];
    expect(await rig.pass('80m')).toEqual([]);
    rig.also = [];
    expect(await rig.pass('12m')).toMatchObject([ended]);
  });

  it('find their service by pod, then by label, and never guess between namesakes', () => {
    const services = [
      ['shop', 'cart'],
      ['shop', 'search'],
      ['other', 'search'],
    ].map(([namespace, name]) => ({ name, workload: { kind: 'Deployment', namespace, name } }));
    const keyOf = (origin, placed = {}) => ownerFinder(services, {}, placed)(origin).key;
    expect(keyOf({ ...CART, app: 'search' })).toBe('shop/Deployment/cart');
    expect(keyOf({ namespace: 'other', pod: 'renamed', app: 'search' })).toBe(
      'other/Deployment/search',
    );
    expect(keyOf({ service: 'cart' })).toBe('shop/Deployment/cart');
    expect(keyOf(CART, { service: 'search' })).toBe('shop/Deployment/search');
    expect(keyOf({ service: 'search' })).toBe('');
  });

  it('record lines of no service, count them and the late ones, and pass over other namespaces', async () => {
    const rig = await warmedUp();
    const from = (namespace, text) => ({
      text,
      stream: namespace,
      origin: { namespace, pod: 'migrate' },
    });
    [rig.also, rig.batch] = [[from('shop', 'INFO working')], { late: 2 }];
    await rig.pass('62m');
    rig.also = [from('shop', 'ERROR disk failed'), from('other', 'ERROR disk failed')];
    const signals = await rig.pass('3m');
    expect(signals.map(({ labels, service }) => [labels, service])).toEqual([
      [{ namespace: 'shop' }, undefined],
    ]);
    expect(rig.looks['logs/app'].counts).toMatchObject({
      'late lines': 2,
      'lines of no service': 1,
    });
  });
});

describe('their config', () => {
  it.each([
    [{ slos: [{ ...SLO, objective: 99.9 }] }, /write a percentage/i],
    [{ slos: [{ ...SLO, objective: '100%' }] }, /write a percentage/i],
    [{ slos: [{ ...SLO, total: undefined }] }, /missing one of "preset".*"total"/],
    [{ slos: [{ ...SLO, total: 'sum(rate(all[5m]))' }] }, /\[\{\{window\}\}\]/],
    [{ slos: [{ ...SLO, errors: rate('{{servce}}') }] }, /unknown placeholder/],
    [{ slos: [SLO, SLO] }, /SLO "up" is already declared/],
    [{ slos: [{ ...SLO, environments: ['staging'] }] }, /unknown environment "staging"/],
    [{ slos: [{ ...SLO, exclusions: [{ name: 'x', timeZone: 'UTC' }] }] }, /does not say when/],
    [{ logs: [{ name: 'a', type: 'files', paths: ['../key.pem'] }] }, /PULLCORD_LOG_ROOT/],
    [{ logs: [{ name: 'a', type: 'files', paths: ['/var/log/a.log'] }] }, /PULLCORD_LOG_ROOT/],
  ])('refuses a mistake, and says what to write (%#)', (sources, problem) => {
    expect(configWith(sources).problems?.map(({ message, fix }) => `${message} ${fix}`)).toEqual([
      expect.stringMatching(problem),
    ]);
  });
});
