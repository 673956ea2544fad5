import { describe, expect, it } from 'vitest';
import { MINUTE } from '../../../src/core/base/time.ts';
import { creditedIn } from '../../../src/core/incident/changes.ts';

const CART = { kind: 'Deployment', namespace: 'shop', name: 'cart' };
const at = (minutes) => Date.parse('2026-03-10T03:00:00Z') + minutes * MINUTE;

const change = (id, minute, field = 'spec.replicas', rest = {}) => ({
  ...{ id, target: CART, action: 'edited', at: at(minute), by: 'kubectl' },
  ...{ fields: [{ field, from: '1', to: '2' }], ...rest },
});

/** It fires from minute 0 to minute 30. */
function credited(changes, { attempts = [], signal } = {}) {
  const fired = { source: 'a', fingerprint: 'f', name: 'Errors', severity: 'critical', labels: {} };
  const word = { ...fired, startedAt: at(0) };
  const signals = [{ ...word, endedAt: at(30), recordedAt: at(31), ...signal }];
  const incident = { opening: { at: at(0), signals: [word] }, events: [], signals, attempts };
  return creditedIn(changes, incident).map(({ id }) => id);
}

const ran = (result, steps = []) => ({
  execution: { at: at(20), steps },
  outcome: { at: at(35), result, written: 1 },
});

describe('a recovery is credited', () => {
  it('to what others changed shortly before the alerts ended', () => {
    const changes = [change('early', 10, 'a'), change('fix', 28), change('late', 30.5, 'b')];
    expect(credited(changes)).toEqual(['fix']);
  });

  it('to a change that was made while nothing watched, and noticed only afterwards', () => {
    expect(credited([change('fix', 40, 'a', { notBefore: at(5) })])).toEqual(['fix']);
  });

  it("to the change that overrode Pullcord's, and not to the sync of Pullcord's own commit", () => {
    const inGit = [{ shows: [{ target: CART }] }];
    const changes = [change('sync', 21), change('fix', 25)];
    expect(credited(changes, { attempts: [ran('overridden', inGit)] })).toEqual(['fix']);
    expect(credited(changes, { attempts: [ran('fixed', inGit)] })).toEqual([]);
  });

  it.each([
    ["Pullcord's own", [change('own', 28, 'a', { own: true })]],
    ['a new annotation', [change('note', 28, 'metadata.annotations.owner')]],
    ['a field that a program keeps up', Array.from({ length: 29 }, (_, n) => change(`${n}`, n))],
  ])('never to %s', (_what, changes) => {
    expect(credited(changes)).toEqual([]);
  });

  it('never to the change that was blamed', () => {
    const attempts = [{ diagnosis: { hypotheses: [{ change: 'bad' }] } }];
    expect(credited([change('bad', 28)], { attempts })).toEqual([]);
  });

  it.each([{ endedAt: undefined }, { unwatched: true }])('only if it was seen (%o)', (signal) => {
    expect(credited([change('fix', 28)], { signal })).toEqual([]);
  });
});
