import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { changesByOthers } from '../../../src/core/reconcile/changes.ts';
import { COMMIT, executionOf, NOW, proposalOf, SCALE } from './attempts.ts';

const { service } = proposalOf([]);
const FLAGS = { kind: 'ConfigMap', namespace: 'shop', name: 'flags' };

const entry = (id, after, by, field, more) => ({
  ...{ id, by, target: service.workload, action: 'edited' },
  at: new Date(NOW + after).toISOString(),
  fields: [{ field, from: 'a', to: 'b' }],
  ...more,
});
const observed = (changes) => [
  {
    tool: 'changes',
    arguments: service.workload,
    result: { status: 'ok', data: { blind: [], changes } },
  },
];

/** How long after the claim each was made. */
function others(step, entries, weighed = []) {
  const views = [{ service, observations: observed(entries) }];
  const diagnosis = { observations: observed(weighed) };
  return changesByOthers(views, executionOf(proposalOf([step])), diagnosis).map(
    ({ at }) => at - NOW,
  );
}

describe("others' changes while a fix is watched", () => {
  it('leave out the sync that brought its commit, and no later one', () => {
    const entries = [
      entry('next', 5 * MINUTE, 'argocd-controller', 'spec.replicas'),
      entry('edit', MINUTE + SECOND, 'kubectl-edit', 'data.MODE', { target: FLAGS }),
      entry('fix', MINUTE, 'argocd-controller', 'spec.replicas'),
      entry('beside', MINUTE - SECOND, 'argocd-controller', 'data.SIZE', { target: FLAGS }),
    ];
    expect(others(COMMIT, entries)).toEqual([5 * MINUTE, MINUTE + SECOND]);
  });

  it('leave out a field that a program keeps up', () => {
    const beats = [1, 0, -1, -2, -3, -4, -5].map((minutes) =>
      entry(`beat ${minutes}`, minutes * MINUTE, 'agent', 'data.SEEN', { target: FLAGS }),
    );
    expect(others(SCALE, beats).filter((after) => after >= 0)).toEqual([]);
  });

  it("leave out Pullcord's own, labels, and what its diagnosis had weighed", () => {
    const guilty = entry('guilty', -MINUTE, 'helm', 'data.MODE', { target: FLAGS });
    const entries = [
      entry('edit', 3 * SECOND, 'helm', 'data.SIZE', { target: FLAGS }),
      entry('label', 2 * SECOND, 'kubectl-label', 'metadata.labels.team'),
      entry('fix', 0, 'pullcord', 'spec.replicas', { own: true }),
      guilty,
    ];
    expect(others(SCALE, entries, [guilty])).toEqual([3 * SECOND]);
  });
});
