import fc from 'fast-check';
import { describe, expect, it, vi } from 'vitest';
import { decodeRecord, encodeRecord, RecordError } from '../../../../src/core/api/v1/codec.ts';
import { IncidentEvent, Opening } from '../../../../src/core/api/v1/incident.ts';
import { eventPath } from '../../../../src/core/api/v1/paths.ts';
import { SEVERITIES } from '../../../../src/core/base/severity.ts';
import { foldIncident } from '../../../../src/core/incident/fold.ts';
import { changeTree, diffTrees, filesIn } from '../../../../src/store/git/tree.ts';
import { memoryRepository } from '../../../support/memory-repository.ts';
import { localWorld } from '../../../support/world.ts';

const YAML_BAIT = [
  '',
  ' ',
  '\n',
  '\r',
  '\t',
  '#',
  ': ',
  '- ',
  '"',
  "'",
  '*a',
  '&a',
  '<<',
  '---',
  '~',
  'null',
  'yes',
  '1e3',
  '0x1',
  '\0',
  '\u0085',
  '\u2028',
  '\ufeff',
  '\ud800',
  '😀',
  '|',
  '\\',
  'a',
];
const text = fc
  .array(fc.constantFrom(...YAML_BAIT), { maxLength: 5 })
  .map((parts) => parts.join(''));
const time = fc.integer({ min: 0, max: Date.UTC(9999, 0) });
const signal = fc.record({
  source: text,
  fingerprint: fc.constantFrom('a', 'b', '1234'),
  name: text,
  severity: fc.constantFrom(...SEVERITIES),
  summary: fc.option(text, { nil: undefined }),
  labels: fc.dictionary(text, text, { maxKeys: 3 }),
  confidence: fc.constantFrom(0, 0.9, 1),
  startedAt: time,
  endedAt: fc.option(time, { nil: undefined }),
});
const signals = fc.array(signal, { minLength: 1, maxLength: 2 });
const opening = fc.record({ at: time, environment: text, key: fc.constant('key'), signals });
const event = fc.record({ kind: fc.constant('signals'), at: time, signals });

const PATH = 'incidents/2026/03/10/cart-3f9a1c';
const fold = (files) =>
  foldIncident(PATH, new Map(files.map(([name, text]) => [name, { oid: name, text }])));

describe('a record', () => {
  it('reads back as it was written, whatever text it holds', () => {
    fc.assert(
      fc.property(opening, (record) => {
        const stored = Buffer.from(encodeRecord(Opening, record)).toString();
        expect(decodeRecord(Opening, 'incident.yaml', stored)).toEqual(record);
      }),
    );
  });

  it.each([
    ['version: 3\nunheardOf: 1', 'has format version 3, and this Pullcord reads up to 2. Upgrade'],
    ['at: 1', 'has no format version'],
    ['', 'is not a record'],
    ['version: [', 'is not valid YAML'],
    ['version: &a 1\nat: *a', 'is not valid YAML'],
    ['version: 1\nat: today', 'is not a valid record (at: '],
  ])('says what is wrong with %j', (stored, message) => {
    const read = () => fold([['incident.yaml', stored]]);
    expect(read).toThrow(RecordError);
    expect(read).toThrow(`${PATH}/incident.yaml ${message}`);
  });
});

describe('the fold', () => {
  it('takes events by number, even past 999, and keeps the last word on each signal', () => {
    fc.assert(
      fc.property(opening, fc.array(event, { maxLength: 4 }), (first, events) => {
        const files = events.map((each, index) => [
          eventPath('', 998 + index, 'fired').slice(1),
          encodeRecord(IncidentEvent, each),
        ]);
        const incident = fold([
          ...files.reverse(),
          ['incident.yaml', encodeRecord(Opening, first)],
        ]);
        expect(incident.events).toEqual(events);
        const said = [first, ...events].flatMap((report) => report.signals);
        expect(incident.signals).toHaveLength(new Set(said.map((each) => each.fingerprint)).size);
        for (const kept of incident.signals) {
          const last = said.findLast(({ fingerprint }) => fingerprint === kept.fingerprint);
          expect(kept).toEqual({ ...last, recordedAt: expect.any(Number) });
        }
      }),
      { numRuns: 40 },
    );
  });

  it("gives a whole incident's story whatever order its files come in", async () => {
    const world = await localWorld();
    world.shop.setLoad('catalog', 2.4);
    await world.merge('catalog');
    await world.until(async () => (await world.incident('catalog')).resolution);
    await world.revert('catalog');
    const incident = await world.incident('catalog');
    expect(incident.attempts).toMatchObject([
      { outcome: { result: 'fixed' }, undo: { result: 'undone' } },
    ]);

    const { repository, app } = world;
    const files = [];
    for (const [name, { oid }] of await filesIn(
      repository,
      (await app.records.latest.entry(incident.path)).oid,
    ))
      files.push([name, { oid, text: await repository.readBlob(oid) }]);
    fc.assert(
      fc.property(fc.shuffledSubarray(files, { minLength: files.length }), (shuffled) => {
        expect(foldIncident(incident.path, new Map(shuffled))).toEqual(incident);
      }),
      { numRuns: 10 },
    );
  });
});

describe('the tree diff', () => {
  const path = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 3 });
  // A name can be a file on one side and a folder on the other, but not both on one.
  const files = fc
    .dictionary(
      path.map((names) => names.join('/')),
      fc.constantFrom('1', '2'),
    )
    .map((all) =>
      Object.fromEntries(
        Object.entries(all).filter(
          ([name]) => !Object.keys(all).some((other) => other.startsWith(`${name}/`)),
        ),
      ),
    );

  it('lists exactly the files that differ, and applying it gives the same tree', async () => {
    await fc.assert(
      fc.asyncProperty(files, files, async (before, after) => {
        const git = memoryRepository();
        const [from, to] = [
          await changeTree(git, undefined, before),
          await changeTree(git, undefined, after),
        ];
        const changes = await diffTrees(git, from, to);
        const differing = Object.keys({ ...before, ...after }).filter(
          (name) => before[name] !== after[name],
        );
        expect(changes.map((change) => change.path).sort()).toEqual(differing.sort());
        const edits = Object.fromEntries(differing.map((name) => [name, after[name] ?? null]));
        expect(await changeTree(git, from, edits)).toBe(to);
      }),
    );
  });

  it('sees a change of mode alone, and reads no folder that is unchanged', async () => {
    const git = memoryRepository();
    const from = await changeTree(git, undefined, { 'old/a': '1', file: '2' });
    const to = await changeTree(git, from, {
      file: { mode: '120000', oid: await git.writeBlob('2') },
    });
    const readTree = vi.spyOn(git, 'readTree');
    expect(await diffTrees(git, from, to)).toMatchObject([
      { path: 'file', before: { plain: true }, after: { plain: false } },
    ]);
    expect(readTree.mock.calls).toEqual([[from], [to]]);
  });
});
