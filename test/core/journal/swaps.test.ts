import jsonPatch from 'fast-json-patch';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { operationsToSet } from '../../../src/core/base/path.ts';
import {
  applyEdits,
  editsBetween,
  stateBefore,
  swapEdits,
} from '../../../src/core/journal/swaps.ts';

const word = fc.constantFrom('a', 'b', 'c/d', '~');
const map = (value) => fc.dictionary(word, value, { maxKeys: 3, noNullPrototype: true });
const some = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const scalar = fc.oneof(word, fc.constantFrom('', 0, 1, false));
const list = (item) => fc.array(item, { maxLength: 3 });
// Few names, so that lists often share their items, repeat one, or differ only in order.
const named = (fields) =>
  list(
    fc.tuple(fc.constantFrom('x', 'y'), some(fields)).map(([name, rest]) => ({ name, ...rest })),
  );
const object = fc
  .tuple(
    some({ labels: map(word) }),
    some({
      data: map(scalar),
      spec: some({
        ports: list(some({ port: scalar, name: word })),
        containers: named({ args: list(scalar), env: named({ value: scalar }), labels: map(word) }),
        either: fc.oneof(scalar, map(scalar), list(scalar)),
      }),
    }),
  )
  .map(([metadata, rest]) => ({
    kind: 'ConfigMap',
    metadata: { name: 'one', namespace: 'shop', ...metadata },
    ...rest,
  }));
const state = fc.option(object, { freq: 10 });

describe('the edits between two states', () => {
  it('lead from one to the other, and restore the first when they are swapped', () => {
    const property = fc.property(state, state, (before, after) => {
      const given = structuredClone([before, after]);
      const edits = editsBetween(before, after);
      expect(applyEdits(before, edits)).toStrictEqual(after);
      expect(applyEdits(after, swapEdits(edits))).toStrictEqual(before);
      expect([before, after]).toStrictEqual(given);
    });
    fc.assert(property, { seed: 14, numRuns: 300 });
  });

  it('restore the first as the patches of a step too', () => {
    const property = fc.property(object, object, (before, after) => {
      const live = structuredClone(after);
      for (const edit of swapEdits(editsBetween(before, after)))
        jsonPatch.applyPatch(live, operationsToSet(live, edit.path, edit.after, edit.creates));
      expect(live).toStrictEqual(before);
    });
    fc.assert(property, { seed: 14, numRuns: 200 });
  });

  it('name the field in a list of the same items, and the whole list otherwise', () => {
    const [a, b] = [
      { name: 'A', value: '1' },
      { name: 'B', value: '2' },
    ];
    const paths = (env) => editsBetween({ env: [a, b] }, { env }).map(({ path }) => path);
    expect(paths([a, { ...b, value: '3' }])).toEqual([['env', { name: 'B' }, 'value']]);
    expect(paths([b, a])).toEqual([['env']]);
    expect(paths([a])).toEqual([['env']]);
  });

  it("name a ConfigMap's first key, whatever it is called", () => {
    const after = JSON.parse('{"data":{"__proto__":"x"}}');
    const edits = editsBetween({}, after);
    expect(edits).toEqual([{ path: ['data', '__proto__'], before: null, after: 'x', creates: 1 }]);
    expect(JSON.stringify(applyEdits({}, edits))).toBe(JSON.stringify(after));
  });
});

describe('the state before an entry', () => {
  const target = { kind: 'ConfigMap', namespace: 'shop', name: 'one' };
  const entriesOf = (states) =>
    states.slice(1).map((after, id) => ({ id, target, edits: editsBetween(states[id], after) }));
  const withSpec = (spec) => ({ kind: target.kind, metadata: target, spec });

  it('is found however many changes and deletions ago it was', () => {
    const property = fc.property(fc.array(state, { minLength: 2, maxLength: 5 }), (states) => {
      const entries = entriesOf(states);
      const objects = states.slice(-1).filter(Boolean);
      const found = entries.map((entry) => stateBefore(entry, entries, objects));
      expect(found).toStrictEqual(states.slice(0, -1));
    });
    fc.assert(property, { seed: 14 });
  });

  it("is unknown past a change that was missed, though not past an autoscaler's count", () => {
    const entries = entriesOf([withSpec({ a: 1, replicas: 1 }), withSpec({ a: 2, replicas: 2 })]);
    const from = (spec) => stateBefore(entries[0], entries, [withSpec(spec)]);
    expect(from({ a: 3, replicas: 2 })).toBeUndefined();
    expect(from({ a: 2, replicas: 9 })).toEqual(withSpec({ a: 1, replicas: 1 }));
  });
});
