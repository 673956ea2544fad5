import fc from 'fast-check';
import jsonPatch from 'fast-json-patch';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { valueAt } from '../../../src/core/base/path.ts';
import { applySwaps } from '../../../src/core/edit/manifests/apply.ts';
import { operationsToSwap, readField } from '../../../src/core/edit/swap.ts';
import { readText, TextError } from '../../../src/core/edit/yaml-text.ts';

/** The text after the edit, having checked that its undo gives back the very bytes. */
function edit(text, path, after, place = {}) {
  const swap = { file: 'f', ...place, ...readText(text, { path, ...place }), after };
  const edited = applySwaps(new Map([['f', text]]), [swap], 'do');
  expect(applySwaps(edited, [swap], 'undo').get('f')).toBe(text);
  return edited.get('f');
}

describe('an edit to a text', () => {
  it.each([
    ['a number, beside its comment', 'a:   2   # two\nb: 1\n', ['a'], 4, 'a:   4   # two\nb: 1\n'],
    ['double quotes', 'a: "x"\n', ['a'], 'y', 'a: "y"\n'],
    ['single quotes', "a: 'x'\n", ['a'], "it's", "a: 'it''s'\n"],
    ['a string that YAML 1.1 would read as a boolean', 'a: auto\n', ['a'], 'off', 'a: "off"\n'],
    ['a tag that would read as a number', 'tag: v1\n', ['tag'], '1.10', 'tag: "1.10"\n'],
    ['a key with no value', 'a:\nb: 1\n', ['a'], 2, 'a: 2\nb: 1\n'],
    [
      'CRLF and a byte order mark',
      '\ufeffa:\r\n  b: 1\r\n',
      ['a', 'c'],
      2,
      '\ufeffa:\r\n  b: 1\r\n  c: 2\r\n',
    ],
    ['no last newline', 'a: 1', ['b', 'c'], 2, 'a: 1\nb:\n  c: 2'],
    [
      'an empty flow mapping',
      'resources: {} # none\n',
      ['resources', 'limits', 'cpu'],
      '1',
      'resources: {"limits": { "cpu": "1" }} # none\n',
    ],
    ['JSON', '{"a": 1.0, "b": [1]}', ['a'], 'x', '{"a": "x", "b": [1]}'],
    [
      'a list that is not indented',
      'env:\n- name: A\n  value: a\n\n# next\nb: 1\n',
      ['env', { name: 'B' }, 'value'],
      'b',
      'env:\n- name: A\n  value: a\n- name: B\n  value: b\n\n# next\nb: 1\n',
    ],
    [
      'an empty key that should hold a list',
      'env:\nb: 1\n',
      ['env', { name: 'B' }, 'value'],
      'b',
      'env:\n  - name: B\n    value: b\nb: 1\n',
    ],
    [
      'a key after a block of text',
      'd:\n  a: |\n    x\n\nz: 1\n',
      ['d', 'b'],
      1,
      'd:\n  a: |\n    x\n  b: 1\n\nz: 1\n',
    ],
  ])('keeps the layout around %s', (_, text, path, after, expected) => {
    expect(edit(text, path, after)).toBe(expected);
  });

  it('changes one line of the YAML inside a block', () => {
    const text =
      'data:\n  flags.yaml: |\n    # flags\n    fancy: true  # risky\n\n    rate: 1\nother: 1\n';
    expect(edit(text, ['data', 'flags.yaml'], false, { within: ['fancy'] })).toBe(
      text.replace('true', 'false'),
    );
  });

  it('picks a document by kind and name', () => {
    const document = (kind) => `kind: ${kind}\nmetadata: { name: cart }\nspec: { replicas: 2 }\n`;
    const text = `---\n${document('Service')}---\n${document('Deployment')}`;
    expect(
      edit(text, ['spec', 'replicas'], 3, { document: { kind: 'Deployment', name: 'cart' } }),
    ).toBe(text.replace(/2 }\n$/, '3 }\n'));
  });

  it.each([
    ['a value that an anchor shares', 'a: &n 2\nb: *n\n', ['a'], 'cannot be changed alone'],
    ['a value behind an alias', 'a: &m { n: 2 }\nb: *m\n', ['b', 'n'], 'cannot be changed alone'],
    ['a template', 'a: {{ .Values.a }\n', ['a'], 'not valid YAML'],
    ['bytes that were not UTF-8', '# caf\ufffd\na: 1\n', ['a'], 'not UTF-8'],
  ])('refuses %s', (_, text, path, why) => {
    expect(() => edit(text, path, 9)).toThrow(why);
  });
});

describe('undo restores what was there (promise 6)', () => {
  const key = fc.constantFrom('a', 'b', 'c');
  const scalar = fc.oneof(
    fc.integer(),
    fc.boolean(),
    fc.string({ minLength: 1, maxLength: 8 }),
    fc.constantFrom('on', '1.10', 'a: b', '# x'),
  );
  const items = fc.uniqueArray(fc.record({ name: key, value: scalar }), {
    selector: ({ name }) => name,
    minLength: 1,
  });
  const object = fc.record(
    {
      map: fc.dictionary(key, fc.dictionary(key, scalar, { minKeys: 1, noNullPrototype: true }), {
        minKeys: 1,
        noNullPrototype: true,
      }),
      list: items,
      last: scalar,
    },
    { requiredKeys: ['last'], noNullPrototype: true },
  );
  const path = fc.oneof(
    fc.tuple(fc.constant('map'), key, key),
    fc.tuple(fc.constant('list'), fc.record({ name: key }), fc.constant('value')),
  );

  it('in an object', () => {
    fc.assert(
      fc.property(object, path, scalar, (before, path, after) => {
        const swap = { ...readField(before, { path }), after };
        const apply = (target, direction) =>
          jsonPatch.applyPatch(target, operationsToSwap(target, [swap], direction), true, false)
            .newDocument;
        const edited = apply(before, 'do');
        expect(valueAt(edited, path)).toEqual(after);
        expect(apply(edited, 'undo')).toEqual(before);
      }),
    );
  });

  it('in a text, byte for byte, however it is laid out', () => {
    const layout = fc.constantFrom(
      (value) => stringify(value),
      (value) => stringify(value, { indent: 4, indentSeq: false }).replaceAll('\n', ' # note\r\n'),
      (value) => stringify(value, { collectionStyle: 'flow' }),
      (value) => JSON.stringify(value, null, '\t'),
    );
    fc.assert(
      fc.property(object, layout, path, scalar, (value, write, path, after) => {
        expect(valueAt(parse(edit(write(value), path, after)), path)).toEqual(after);
      }),
      { numRuns: 300 },
    );
  });

  it("but never over someone's later change", () => {
    const swap = { file: 'f', path: ['a'], before: 2, after: 4 };
    expect(() => applySwaps(new Map([['f', 'a: 5\n']]), [swap], 'undo')).toThrow(TextError);
  });
});
