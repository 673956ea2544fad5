import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE } from '../../../../src/core/base/time.ts';
import { goldenSources } from '../../../../src/stages/detect/learned/golden.ts';
import { logSources } from '../../../../src/stages/detect/learned/logs.ts';
import { sloSources } from '../../../../src/stages/detect/learned/slos.ts';
import { madeUpTelemetry, sourceRig } from '../../../support/sources.ts';
import { START } from '../../../support/world.ts';

const rate = (metric) => `sum(rate(${metric}{app="{{service}}"}[{{window}}]))`;
const TROUBLE = START + 62 * MINUTE;

/** Each starts a source for one service, which is in trouble from TROUBLE for as long as it `runs`. */
const SOURCES = {
  'an SLO'(services, runs) {
    const slos = [
      { name: 'up', objective: '99.9%', errors: rate('a'), total: rate('b'), services },
    ];
    const telemetry = madeUpTelemetry((_name, at) => (runs() ? Number(at >= TROUBLE) : undefined));
    return sourceRig(sloSources, { slos }, { telemetry, workloads: services, now: TROUBLE });
  },
  'a golden signal'(services, runs) {
    const queries = [{ name: 'time', kind: 'latency', promql: rate('time'), services }];
    const telemetry = madeUpTelemetry((_name, at) =>
      runs() && at > START - 3 * HOUR ? (at >= TROUBLE ? 9 : 1) + Math.sin(at) / 99 : undefined,
    );
    const ports = { telemetry, workloads: services, now: TROUBLE };
    return sourceRig(goldenSources, { goldenSignals: { queries } }, ports);
  },
  'a log'(services, runs) {
    const origin = { namespace: 'shop', service: services[0] };
    async function read(now) {
      const texts = runs() ? Array(24).fill('INFO served') : [];
      if (runs() && now >= TROUBLE) texts.push('ERROR no disk');
      const lines = texts.map((text) => ({ text, stream: 'a', origin }));
      return { lines, upTo: now, more: false, late: 0, gaps: [], failures: [] };
    }
    const kind = (ports) => logSources(ports, () => ({ read, cursor: () => 0 }));
    const logs = [{ name: 'app', type: 'pods', services }];
    return sourceRig(kind, { logs }, { workloads: services });
  },
};

describe.each(Object.entries(SOURCES))('the signal of %s', (_, start) => {
  async function firingFor(service) {
    let runs = true;
    const rig = start([service], () => runs);
    expect(await rig.pass(`${(TROUBLE - rig.now) / MINUTE + 10}m`)).toHaveLength(1);
    runs = false;
    return rig;
  }

  it('ends once its service has been deleted for ten minutes, and not while that is in doubt', async () => {
    const rig = await firingFor('preview');
    for (const [workloads, duration] of [
      [[], '8m'],
      [['preview'], '12m'],
      [undefined, '12m'],
      [[], '9m'],
    ]) {
      rig.workloads = workloads;
      expect(await rig.pass(duration)).toEqual([]);
    }
    expect(await rig.pass('15m')).toMatchObject([{ endedAt: expect.any(Number), unwatched: true }]);
  });

  it('stays while the catalog says that the deleted service should be there', async () => {
    const rig = await firingFor('cart');
    rig.workloads = [];
    expect(await rig.pass('20m')).toEqual([]);
  });
});
