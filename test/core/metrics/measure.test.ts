import { expect, it } from 'vitest';
import { describeMovement } from '../../../src/core/metrics/measure.ts';

const PODS = { unit: 'ratio' };

it.each([
  [PODS, 0, 1, 'ready pods reached 100%'],
  [PODS, 1, 0, 'no pod of a finished rollout was ready'],
  [PODS, 0.5, 1, 'ready pods went from 50% to 100%'],
  [{ unit: 'ratio', query: { name: 'errors' } }, 0, 0, 'errors went from 0% to 0%'],
])(
  'never takes an unfinished rollout for no ready pod: %j, %d to %d',
  (criterion, from, to, said) => expect(describeMovement(criterion, from, to)).toBe(said),
);
