import { describe, expect, it } from 'vitest';
import { DAY, MINUTE } from '../../../src/core/base/time.ts';
import { toolNamed } from '../../../src/core/evidence/list.ts';
import { observationOf } from '../../../src/core/evidence/observe.ts';
import { lastWell } from '../../../src/core/reason/last-well.ts';

const NOW = Date.parse('2026-03-10T03:00:00Z');
const ago = (minutes) => NOW - minutes * MINUTE;
const LONG_AGO = (10 * DAY) / MINUTE;
const workload = { kind: 'Deployment', namespace: 'shop', name: 'cart' };

/** Each revision is its release and how many minutes ago it was made, oldest first. */
function wellOf(made, { past = [], changes = [], ...view } = {}) {
  const revisions = made.map(([release, minutes], index) => ({
    ...{ number: index + 1, digest: `${release}${index + 1}`, release, shape: '' },
    ...{ images: {}, changed: [], createdAt: ago(minutes), rolledOutAt: ago(minutes) },
  }));
  const history = past.map(([from, to]) => ({
    ...{ incident: 'cart-1', alerts: [], attempts: [] },
    ...{ at: ago(from), until: ago(to) },
  }));
  const found = { rollouts: revisions.reverse(), history, changes: { blind: [], changes } };
  const observations = Object.entries(found).map(([tool, read]) => {
    const data = toolNamed(tool).result.encode(read);
    return observationOf(tool, workload, { at: NOW, result: { status: 'ok', data } });
  });
  return lastWell({ observations, ...view }).well?.release;
}

const [A, B, C] = [
  ['a', LONG_AGO],
  ['b', 30],
  ['c', 10],
];

describe('the last release that was well', () => {
  it('is the previous one where nothing speaks against that', () => {
    expect(wellOf([A, B, C])).toBe('b');
    expect(wellOf([A, B, C], { alertedAt: ago(8) })).toBe('b');
  });

  it('is the previous one where the trouble is dated a moment before the latest rollout', () => {
    expect(wellOf([A, B, C], { alertedAt: ago(10) - 1000 })).toBe('b');
  });

  it('is not one that was new when the trouble began, even after a restart', () => {
    expect(wellOf([A, B, C], { alertedAt: ago(25) })).toBe('a');
    expect(wellOf([A, B, ['b', 20], C], { alertedAt: ago(25) })).toBe('a');
    expect(wellOf([A, B, C], { past: [[25, 9]] })).toBe('a');
  });

  it('may be one that had long run when trouble began, or that outlasted it', () => {
    expect(wellOf([['z', 2 * LONG_AGO], A, C], { alertedAt: ago(25) })).toBe('a');
    expect(wellOf([A, B, C], { past: [[25, 20]] })).toBe('b');
  });

  it('takes no notice of an alert that had fired for days', () => {
    expect(wellOf([A, B, C], { alertedAt: NOW - 3 * DAY })).toBe('b');
  });

  it('is not one that an earlier diagnosis blamed', () => {
    const template = { before: 'a1', after: 'b2' };
    const changes = [
      { id: 'x', target: workload, action: 'edited', at: ago(30), fields: [], template },
    ];
    expect(wellOf([A, B, C], { changes })).toBe('b');
    expect(wellOf([A, B, C], { changes, guilty: [{ change: 'x' }] })).toBe('a');
  });

  it('is none where all were bad, or where the running one was itself a way back', () => {
    expect(wellOf([B, C], { alertedAt: ago(25) })).toBeUndefined();
    expect(wellOf([B, A])).toBeUndefined();
  });
});
