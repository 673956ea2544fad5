import { describe, expect, it } from 'vitest';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { status } from '../../../src/commands/status.ts';
import { DAY, HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { runsOf } from '../../../src/core/predict/track-record.ts';
import { judgePrediction } from '../../../src/core/predict/verdict.ts';
import { progressOf } from '../../../src/present/progress.ts';
import { markdown } from '../../../src/present/style.ts';
import { localWorld } from '../../support/world.ts';

const slow = (deployment) => ({
  alertname: 'Slow',
  severity: 'warning',
  namespace: 'shop',
  deployment,
});

async function rollingBack(before = async () => {}) {
  const routes = [{ name: 'team', type: 'webhook' }];
  const world = await localWorld({
    settings: { notifications: { routes }, detection: { settle: '10s' } },
  });
  await before(world);
  world.shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' });
  await world.merge('cart');
  await world.record('cart', 'execution');
  return world;
}

describe('the verdict', () => {
  it('is a match when alerts stay among the predicted services, or were there before', async () => {
    const world = await rollingBack(async ({ alert, pass }) => {
      await alert(slow('search'));
      await pass('5s');
    });
    await world.alert({ ...slow('search'), alertname: 'Slower' });
    await world.alert({ ...slow('payments'), severity: 'info' });
    await world.alert(slow('checkout'));
    expect(await world.record('cart', 'outcome')).toMatchObject({
      verdict: 'match',
      observed: { troubled: [{ service: 'checkout', alert: 'Slow' }] },
    });
  });

  it('is a deviation for an alert within its reach, which waits for a person while new alerts are handled', async () => {
    // Only its direct callers are predicted to notice.
    const world = await rollingBack(async ({ commit }) => {
      await commit({ 'catalogs/edges.yaml': 'edges: [{ from: search, to: frontend }]\n' });
    });
    // It is over before the fix is judged.
    const blip = await world.alert(slow('search'));
    await world.pass('5s');
    await world.alert(blip.labels, {
      ...blip,
      status: 'resolved',
      endsAt: new Date(world.clock.now()).toISOString(),
    });
    expect(await world.record('cart', 'outcome')).toMatchObject({
      result: 'fixed',
      verdict: 'deviation',
    });

    await world.pass('2m');
    const first = await world.incident('cart');
    expect([first.recovery, first.resolution]).toEqual([expect.anything(), undefined]);
    await expect(`${progressOf(first.attempts[0], markdown, first)}\n`).toMatchFileSnapshot(
      'expected/deviation.md',
    );
    const waits = /trouble began in search.*stays open until a person resolves it/;
    expect((await status(await world.context())).text).toMatch(waits);
    expect(world.notices.map(({ text }) => text).join('\n')).toMatch(waits);

    world.shop.release('cart', 'shop/cart:1.2.0', { defect: 'errors' });
    expect((await world.pull('cart')).body).toContain('worked in 1 of its last 1 run on cart.');
    await world.noticed(
      await sendCommand(await world.context(), undefined, 'resolve', first.id, []),
    );
    await world.pass('1m');
    const { latest } = world.app.records;
    expect((await latest.incident(first.path)).resolution.by.login).toBe('oncall');
    expect((await latest.open()).incidents.map(({ id }) => id)).toEqual([
      (await world.incident('cart')).id,
    ]);
    expect(await latest.list('incidents/open')).toHaveLength(1);
  });

  it('is a deviation when the fixed service raises a new critical alert', async () => {
    const world = await rollingBack();
    await world.alert(slow('cart'));
    await world.alert({ ...slow('cart'), alertname: 'DataCorrupt', severity: 'critical' });
    expect(await world.record('cart', 'outcome')).toMatchObject({
      verdict: 'deviation',
      observed: { troubled: [{ service: 'cart', alert: 'DataCorrupt' }] },
    });
  });

  it('neither waits for a mere note to clear, nor predicts that it will', async () => {
    const world = await localWorld();
    world.shop.release('cart', 'shop/cart:1.1.0', { defect: 'errors' });
    await world.until(() => world.incident('cart'));
    await world.alert({ ...slow('cart'), severity: 'info' });
    await world.merge('cart');
    const outcome = await world.record('cart', 'outcome');
    expect(outcome).toMatchObject({ result: 'fixed', verdict: 'match', observed: { firing: [] } });
    const { execution } = await world.attempt('cart');
    expect(execution.proposal.prediction.clears).toEqual(['HighErrorRate']);
  });

  const prediction = { baseline: 1, forecast: { value: 0.2, within: MINUTE }, disturbed: [] };
  const elsewhere = { troubled: [{ service: 'search' }] };
  it.each([
    [{ result: 'fixed', measured: 0.5, observed: { took: MINUTE } }, 'match'],
    [{ result: 'fixed', measured: 0.2, observed: { took: 2 * MINUTE } }, 'partial'],
    [{ result: 'fixed', measured: 0.7 }, 'partial'],
    [{ result: 'fixed', measured: 0.2, observed: { took: 0, firing: ['Slow'] } }, 'partial'],
    [{ result: 'no-effect', measured: 1 }, 'deviation'],
    [{ result: 'unmeasured' }, undefined],
    [{ result: 'unmeasured', observed: elsewhere }, 'deviation'],
  ])('of %j is %s', (ending, verdict) => {
    expect(
      judgePrediction({ proposal: { prediction, success: { sustain: MINUTE } } }, ending),
    ).toBe(verdict);
  });
});

describe('the track record', () => {
  const service = {
    name: 'cart',
    workload: { kind: 'Deployment', namespace: 'shop', name: 'cart' },
  };
  const diagnosisOf = (failureClass, declined) => ({
    ...{ eventsSeen: 0, observations: [], choice: { action: 'grow' }, declined },
    hypotheses: [{ failureClass, service, evidence: [] }],
  });
  const incident = (startedAt, attempt) => ({
    opening: { environment: 'production', service, signals: [{ startedAt, labels: {} }] },
    events: [],
    attempts: [attempt],
  });
  const fix = {
    merged: 'proposal',
    diagnosis: diagnosisOf('overload'),
    execution: { at: 0, baseline: 2, proposal: { service, success: { window: MINUTE } } },
    outcome: { at: 0, written: 1, result: 'fixed' },
  };
  const endedAs = (result) => ({ outcome: { ...fix.outcome, result } });
  const undone = { merged: undefined, undo: { steps: [{}], at: HOUR + 1 } };
  const again = diagnosisOf('overload');

  it.each([
    ['its cause is diagnosed again', again, HOUR, {}, 'returned'],
    ['that is over a day later', again, DAY + 1, {}, 'worked'],
    ['another cause is diagnosed', diagnosisOf('stuck-process'), HOUR, {}, 'worked'],
    ['no cause is named', diagnosisOf('overload', { code: 'weak-evidence' }), HOUR, {}, 'worked'],
    ['the new alert has no diagnosis', undefined, HOUR, {}, 'worked'],
    ['its undo brought the cause back', again, HOUR, undone, 'worked'],
    ['it had no effect', again, HOUR, endedAs('no-effect'), 'missed'],
    ['it was not measured', again, HOUR, endedAs('unmeasured'), undefined],
  ])('where %s', (_, diagnosis, startedAt, more, result) => {
    const subject = { environment: 'production', workload: service.workload, action: 'grow' };
    const incidents = [incident(-1, { ...fix, ...more }), incident(startedAt, { diagnosis })];
    expect(runsOf(incidents, subject, 2 * DAY)[0]?.result).toBe(result);
  });
});
