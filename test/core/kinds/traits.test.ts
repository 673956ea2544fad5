import { expect, it } from 'vitest';
import { definitionOf, KINDS } from '../../../src/core/kinds/kinds.ts';

const hard = (memory) => ({ hard: { memory } });
const most = (cpu, min = '10m') => ({
  limits: [{ type: 'Container', max: { cpu }, min: { cpu: min } }],
});
const allowing = (...ports) => ({
  podSelector: {},
  ingress: ports.map((port) => ({ ports: [{ port }] })),
});

it.each([
  ['ResourceQuota', hard('900Mi'), hard('1Gi')],
  ['ResourceQuota', hard('1Gi'), { hard: {} }],
  ['ResourceQuota', hard('1Gi'), undefined],
  ['LimitRange', most('500m'), most('1')],
  ['LimitRange', most('1', '20m'), most('1')],
  ['LimitRange', most('1'), undefined],
  ['PodDisruptionBudget', { minAvailable: 2 }, { minAvailable: 1 }],
  ['PodDisruptionBudget', { maxUnavailable: '10%' }, { maxUnavailable: '50%' }],
  ['PodDisruptionBudget', { maxUnavailable: 0 }, undefined],
  ['NetworkPolicy', allowing(80), allowing(80, 443)],
  ['NetworkPolicy', allowing(), undefined],
])('a %s is loosened from %j to %j, and not the other way', (kind, ...specs) => {
  const [tight, loose] = specs.map((spec) => spec && { spec });
  const { loosens } = definitionOf(kind).restore;
  expect([loosens(tight, loose), loosens(loose, tight)]).toEqual([true, false]);
});

it("guards a namespace's security labels, and no others", () => {
  const { guarded } = definitionOf('Namespace').restore;
  const isGuarded = (...path) => guarded(['metadata', 'labels', ...path]) !== undefined;
  expect([isGuarded('pod-security.kubernetes.io/enforce'), isGuarded(), isGuarded('team')]).toEqual(
    [true, true, false],
  );
});

it('asks for no permission to read or change a kind that holds secrets', () => {
  const secret = KINDS.filter(({ journal }) => journal?.notes === 'nothing');
  expect(
    secret.map(({ kind, reads, editable, discovery }) => [kind, reads, editable, discovery]),
  ).toEqual([['Secret', [], undefined, undefined]]);
});
