import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findJson } from '../../../../src/stages/reason/model/reply.ts';

test('any JSON object is found again inside a fence, prose or thinking', () => {
  const objects = fc.dictionary(fc.string(), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
  const wrappers = fc.constantFrom(
    ['', ''],
    ['```json\n', '\n```'],
    ['Here: ', ' Done.'],
    ['<think>{ no }</think>', ''],
  );
  fc.assert(
    fc.property(objects, wrappers, (object, [before, after]) => {
      const json = JSON.stringify(object);
      expect(findJson(before + json + after)).toEqual(JSON.parse(json));
    }),
  );
});
