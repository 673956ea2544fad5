import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND, toInstant } from '../../../src/core/base/time.ts';
import { observationOf } from '../../../src/core/evidence/observe.ts';
import { awaitedUntil } from '../../../src/core/reason/taking-effect.ts';
import { rulesWith } from '../../support/cases.ts';
import { START } from '../../support/world.ts';

const { config } = rulesWith();
const CART = { kind: 'Deployment', namespace: 'shop', name: 'cart' };
const service = { name: 'cart', workload: CART };
const CHANGED = START + 5 * MINUTE;
const CRASHING = [{ problem: 'crash-looping', pods: 1, example: 'cart-1' }];

/** Whether a diagnosis waits, some seconds after a change to cart. */
function waits(seconds, { state, change, earlier = [], promql, source = 'alertmanager' } = {}) {
  const now = CHANGED + seconds * SECOND;
  const see = (tool, data, args = CART) =>
    observationOf(tool, args, { at: now, query: promql, result: { status: 'ok', data } });
  const edit = { id: 'fix', target: CART, action: 'edited', at: toInstant(CHANGED), fields: [] };
  const changes = [{ ...edit, ...change }, ...earlier.map((each) => ({ ...edit, ...each }))];
  const measure = see(
    'query',
    { unit: 'ratio', step: '1m', values: [0.4] },
    { ...CART, query: 'errors' },
  );
  const observations = [
    see('changes', { blind: [], changes }),
    see('workload', {
      ...{ uid: 'u', replicas: { wanted: 2, ready: 2, rolledOut: true }, problems: [] },
      ...{ troubledNodes: [], containers: ['cart'], template: 't', restartedAt: null, ...state },
    }),
    measure,
  ];
  const evidence = promql ? [{ handle: measure.handle, shows: 'errors is 40%' }] : [];
  const signal = { source, fingerprint: 'f', name: 'Errors', severity: 'critical', labels: {} };
  const signals = [{ ...signal, service, startedAt: START }];
  const incident = {
    opening: { environment: 'production', signals },
    signals,
    events: [],
    attempts: [],
  };
  const found = { observations, hypotheses: [{ service, evidence }] };
  return awaitedUntil(found, incident, config, now) !== undefined;
}

describe("after someone's change, a diagnosis", () => {
  it('waits ten minutes at most for an alert that nothing else bears out', () => {
    expect([waits(599), waits(600)]).toEqual([true, false]);
  });

  it("waits less for a signal of Pullcord's own, which does not lag", () => {
    const source = 'changes';
    expect([waits(119, { source }), waits(120, { source })]).toEqual([true, false]);
  });

  it.each([
    ['errors', 30],
    ['sum(rate(errors[5m]))', 330],
    ['job:errors:rate2m', 150],
  ])('believes %s after %d s', (promql, seconds) => {
    expect([waits(seconds - 1, { promql }), waits(seconds, { promql })]).toEqual([true, false]);
  });

  it('counts from the end of the rollout', () => {
    const promql = 'errors';
    const lastReady = toInstant(CHANGED + 100 * SECOND);
    expect(waits(200, { promql, state: { starting: 1 } })).toBe(true);
    expect(waits(129, { promql, state: { lastReady } })).toBe(true);
    expect(waits(130, { promql, state: { lastReady } })).toBe(false);
  });

  it('does not wait once a new pod has failed', () => {
    const state = { problems: CRASHING, newestTroubledPod: toInstant(CHANGED) };
    expect(waits(5, { state })).toBe(false);
  });

  it('gives old pods their next try, if the guilty change was put back', () => {
    const state = { problems: CRASHING, newestTroubledPod: toInstant(START) };
    const earlier = [{ id: 'bad', at: toInstant(START - MINUTE), undoneAt: toInstant(CHANGED) }];
    expect([waits(200, { state, earlier }), waits(200, { state })]).toEqual([true, false]);
  });

  it.each([{ own: true }, { notBefore: toInstant(START - MINUTE) }])(
    'does not wait for what is no answer to the trouble (%o)',
    (change) => {
      expect(waits(5, { change })).toBe(false);
    },
  );
});
