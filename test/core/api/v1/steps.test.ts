import { expect, it } from 'vitest';
import { decodeRecord, encodeRecord } from '../../../../src/core/api/v1/codec.ts';
import { Undo } from '../../../../src/core/api/v1/execution.ts';
import { Step } from '../../../../src/core/api/v1/step.ts';

const target = { kind: 'Deployment', namespace: 'shop', name: 'cart', uid: '1' };
const swap = { path: ['spec', 'replicas'], before: 1, after: 2 };
const creation = { path: [], before: null, after: { spec: { $sealed: 'abc' } } };

it.each([
  [1, swap],
  [2, { edits: [swap] }],
  [2, { edits: [creation], anchor: target }],
  [2, { pods: 'all' }],
])('a record has format version %i for the step %j', (version, fields) => {
  const steps = [{ verb: 'restore', target, ...fields }];
  const text = encodeRecord(Undo, { at: 0, result: 'undone', reason: '', steps });
  expect(text).toMatch(new RegExp(`^version: ${version}\n`));
  expect(decodeRecord(Undo, 'It', text).steps).toEqual(steps);
});

it.each([
  ['a creation with no anchor', { edits: [creation] }],
  ['a creation beside an edit', { edits: [creation, swap], anchor: target }],
  [
    'one whole object in place of another',
    { edits: [{ ...creation, before: {} }], anchor: target },
  ],
  ['pods that it does not know', { pods: 'oldest' }],
])('no step is %s', (_, fields) => {
  expect(Step.safeParse({ verb: 'restore', target, ...fields }).success).toBe(false);
});
