import { expect, test } from 'vitest';
import { faultOf } from '../../../src/core/reason/citations.ts';

test('a quote may drop the escapes of JSON, and must be long enough to mean something', () => {
  const result = JSON.stringify({ sample: 'said "no"\nthen left', ready: 20 });
  const fault = (quote) => faultOf(quote, result);
  expect(['said "no" then left', '"ready": 20'].map(fault)).toEqual([undefined, undefined]);
  expect(['"ready": 2', ' "" ', 'no'].map(fault)).not.toContain(undefined);
});
