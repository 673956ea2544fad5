import { expect, it } from 'vitest';
import { countsPods } from '../../../src/core/kinds/definitions/quota.ts';

const SIZED = { containers: [{ resources: { limits: { memory: '1Gi' } } }] };
const BARE = { containers: [{}] };
const HIGH = { ...SIZED, priorityClassName: 'high' };
const ELSEWHERE = { podAffinityTerm: { namespaces: ['data'] } };
const NEAR = { ...BARE, affinity: { podAffinity: { preferred: [ELSEWHERE] } } };
const priority = (operator, values) => ({
  scopeSelector: { matchExpressions: [{ scopeName: 'PriorityClass', operator, values }] },
});

it.each([
  [{ scopes: ['NotTerminating'] }, BARE, { ...BARE, activeDeadlineSeconds: 60 }],
  [{ scopes: ['BestEffort'] }, BARE, SIZED],
  [{ scopes: ['NotBestEffort', 'PriorityClass'] }, HIGH, SIZED],
  [{ scopes: ['CrossNamespacePodAffinity'] }, NEAR, BARE],
  [priority('In', ['high']), HIGH, SIZED],
  [priority('NotIn', ['high']), SIZED, HIGH],
  [priority('DoesNotExist'), SIZED, HIGH],
])('a quota with %j counts only the pods in its scope', (spec, inside, outside) => {
  expect([inside, outside].map((pod) => countsPods({ spec }, pod))).toEqual([true, false]);
});
