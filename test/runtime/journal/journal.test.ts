import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { journalInMemory } from '../../../src/adapters/memory/journal.ts';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { SimulatedCluster } from '../../../src/adapters/simulated/cluster.ts';
import { Refusal } from '../../../src/core/base/errors.ts';
import { DAY, MINUTE, SECOND } from '../../../src/core/base/time.ts';
import { Settings } from '../../../src/core/config/settings.ts';
import { actionOf } from '../../../src/core/journal/entry.ts';
import { stateBefore } from '../../../src/core/journal/swaps.ts';
import { Journal } from '../../../src/runtime/journal/journal.ts';
import { inPlainText } from '../../support/journal.ts';

const START = Date.parse('2026-03-10T03:00:00Z');
const refTo = (name, namespace = 'shop') => ({ kind: 'ConfigMap', namespace, name });

/** A journal whose steps are taken by hand. `refused` holds the kinds that it may not watch. */
function scene({ bounds } = {}) {
  const clock = new SimulatedClock(START);
  const cluster = new SimulatedCluster(clock);
  const [logs, told, followers, refused] = [[], [], new Map(), new Set()];
  const ports = { ...journalInMemory(cluster), bounds };
  ports.followerFor = ({ context }) => ({
    cluster: context,
    follow(kind, namespace, version, follower) {
      followers.set(kind, follower);
      if (!refused.has(kind)) return cluster.follow(kind, namespace, version, follower);
      follower.failed(new Refusal('forbidden'));
      return () => undefined;
    },
  });
  const log = (fields, message) => logs.push({ message, ...fields });
  let config, journal;
  const self = {
    ...{ clock, cluster, ports, logs, told, followers, refused },
    async configure({ journal: own, ...production } = { namespaces: ['shop'] }) {
      const settings = { environments: { production }, defaultTier: 'any', journal: own };
      config = { settings: Settings.parse(settings) };
      await journal.watches.step('');
      await self.pass(SECOND);
    },
    async start(settings) {
      const store = { latest: { snapshot: { rules: async () => ({ ok: true, config }) } } };
      const notify = (_name, entries) => told.push(...entries);
      const context = { environment: 'production', store, clock, notify, wake: () => undefined };
      journal = await Journal.open({ ...context, log: { info: log, warn: log } }, ports);
      self.reader = journal.reader;
      await self.configure(settings);
      return self;
    },
    async pass(duration) {
      clock.advanceTo(clock.now() + duration);
      await journal.saves.step('');
    },
    stop: () => journal.stop(),
    deleting: (uid) => journal.deleting(uid),
    /** What it had not saved is lost. */
    async crash() {
      const saved = [...ports.file.read()];
      await journal.stop();
      await ports.file.replace(saved);
    },
    set: (name, value, namespace = 'shop') =>
      cluster.put('ConfigMap', { metadata: { name, namespace }, data: { value } }),
    entries: () => self.reader.entries('shop', 0),
    lines: async () =>
      (await self.entries()).map((entry) => `${entry.target.name} ${actionOf(entry)}`),
    coverage: () => self.reader.coverage('shop'),
  };
  return self;
}

describe('the journal', () => {
  it('makes no entry of its first list, and tells of each change after it at once', async () => {
    const s = scene();
    s.set('flags', 'a');
    await s.start();
    s.clock.advanceTo(START + 5900);
    s.set('flags', 'b');
    s.set('flags', 'x', 'elsewhere');
    s.set('kube-root-ca.crt', 'x');
    const edits = [{ path: ['data', 'value'], before: 'a', after: 'b' }];
    expect(s.told).toMatchObject([{ target: refTo('flags'), at: START + 5000, edits }]);
    expect(await s.entries()).toEqual(s.told);
    expect(await s.coverage()).toEqual({ since: START, blind: [] });
    expect((await s.reader.coverage('elsewhere')).since).toBeUndefined();
  });

  it('gives a span of time to what changed while its watch expired', async () => {
    const s = scene();
    for (const name of ['edited', 'gone', 'remade', 'same']) s.set(name, 'a');
    await s.start();
    await s.stop();
    s.clock.advanceTo(START + MINUTE);
    s.set('edited', 'b');
    for (const name of ['gone', 'remade']) s.cluster.remove(refTo(name));
    s.set('remade', 'a');
    s.cluster.expireWatches();
    s.clock.advanceTo(START + 2 * MINUTE);
    await s.start();
    expect(await s.lines()).toEqual([
      'remade deleted',
      'remade created',
      'edited edited',
      'gone deleted',
    ]);
    expect((await s.entries()).map(({ notBefore, at }) => [notBefore, at])).toEqual([
      [START, START + MINUTE],
      [undefined, START + MINUTE],
      [START, START + 2 * MINUTE],
      [START, START + 2 * MINUTE],
    ]);
  });

  it('misses and repeats no change, wherever its file is cut by a crash', async () => {
    const change = fc.tuple(fc.constantFrom('a', 'b'), fc.boolean());
    const step = fc.oneof(change, change, fc.constant('save'), fc.nat(3));
    const property = fc.asyncProperty(fc.array(step, { minLength: 8 }), async (steps) => {
      const s = await scene().start();
      const states = { a: [null], b: [null] };
      for (const [serial, step] of steps.entries()) {
        if (step === 'save') await s.pass(SECOND);
        else if (typeof step === 'number') {
          await s.crash();
          const lines = [...s.ports.file.read()];
          const end = Math.max(
            lines.findIndex((line) => line.includes('"beat"')) + 1,
            lines.length - step,
          );
          await s.ports.file.replace([...lines.slice(0, end), (lines[end] ?? '').slice(0, 30)]);
          await s.start();
        } else {
          const [name, removes] = step;
          const value = removes && states[name].at(-1) !== null ? null : String(serial);
          if (value === null) s.cluster.remove(refTo(name));
          else s.set(name, value);
          states[name].push(value);
        }
      }
      const [entries, objects] = [await s.entries(), await s.reader.objects('shop')];
      for (const [name, values] of Object.entries(states)) {
        const own = entries.filter(({ target }) => target.name === name);
        const before = own.map((entry) => stateBefore(entry, entries, objects));
        expect(before.map((state) => state && state.data.value)).toEqual(values.slice(0, -1));
      }
      expect(s.logs).toEqual([]);
    });
    await fc.assert(property, { seed: 14, numRuns: 15 });
  });

  it('says that its file is damaged, and finds again what came after the damage', async () => {
    const s = await scene().start();
    s.set('flags', 'a');
    s.set('flags', 'b');
    await s.stop();
    const damage = (test) =>
      s.ports.file.replace(
        s.ports.file.read().map((line) => (test(line) ? line.replace('shop', 'ship') : line)),
      );
    await damage((line) => line.includes('"entry"'));
    await s.start();
    expect(s.logs).toMatchObject([{ lost: expect.stringContaining('goes on from before') }]);
    expect(await s.lines()).toEqual(['flags created', 'flags edited']);

    await s.stop();
    await damage((line) => line.includes('"object"'));
    const now = s.clock.now();
    await s.start();
    expect(s.logs[1].lost).toContain('begins again');
    expect([await s.lines(), (await s.coverage()).since]).toEqual([[], now]);
  });

  it('goes on in memory while the disk is full, and saves all of it afterwards', async () => {
    const s = await scene().start();
    const { append } = s.ports.file;
    s.ports.file.append = () => Promise.reject(new Error('no space'));
    s.set('flags', 'a');
    await expect(s.pass(SECOND)).rejects.toThrow('no space');
    s.set('flags', 'b');
    s.ports.file.append = append;
    await s.pass(SECOND);
    await s.crash();
    s.cluster.expireWatches();
    await s.start();
    expect(await s.lines()).toEqual(['flags created', 'flags edited']);
  });

  it('is blind to a kind that it may not watch, says so once, and takes its first list for no change', async () => {
    const s = scene();
    s.refused.add('ConfigMap');
    s.set('flags', 'a');
    await s.start();
    s.followers.get('ConfigMap').failed(new Refusal('forbidden'));
    await s.pass(10 * MINUTE);
    expect((await s.coverage()).blind).toEqual([
      { kind: 'ConfigMap', reason: 'Pullcord may not list and watch it' },
    ]);
    expect(s.logs).toMatchObject([{ kinds: ['ConfigMap'] }]);

    const granted = s.clock.now();
    s.cluster.follow('ConfigMap', 'shop', undefined, s.followers.get('ConfigMap'));
    const partial = [{ kind: 'ConfigMap', since: granted }];
    expect([await s.lines(), await s.coverage()]).toEqual([
      [],
      { since: START, blind: [], partial },
    ]);
  });

  it('forgets what it saw of a kind only once it has been refused for minutes', async () => {
    const s = await scene().start();
    s.set('flags', 'a');
    const refuse = () => s.followers.get('ConfigMap').failed(new Refusal('forbidden'));
    refuse();
    expect(await s.reader.objects('shop')).toHaveLength(1);
    await s.pass(5 * MINUTE);
    refuse();
    expect(await s.reader.objects('shop')).toEqual([]);
  });

  it('follows the config to other namespaces, kinds and clusters, and takes none for a change', async () => {
    const s = await scene().start();
    s.set('flags', 'a');
    s.set('flags', 'a', 'more');
    await s.configure({ namespaces: ['shop', 'more'], journal: { secrets: false } });
    s.cluster.put('Secret', { metadata: { name: 'token', namespace: 'shop' } });
    expect(await s.reader.entries('', 0)).toHaveLength(1);
    expect(await s.reader.refs('more', ['ConfigMap'])).toEqual([refTo('flags', 'more')]);
    expect((await s.coverage()).blind).toEqual([{ kind: 'Secret', reason: 'it is not watched' }]);
    await s.configure({ context: 'other' });
    expect(await s.reader.entries('', 0)).toEqual([]);
  });

  it('keeps nothing of a Secret but its name', async () => {
    const s = await scene().start();
    const secret = (version, value) => ({
      metadata: {
        ...{ name: 'token', namespace: 'shop', uid: 'u', resourceVersion: version },
        ...{ labels: { hint: value }, annotations: { copy: value } },
      },
      data: { token: value },
    });
    for (const [version, deleted] of [
      ['1', false],
      ['2', false],
      ['2', false],
      ['3', true],
    ])
      s.followers.get('Secret').changed(secret(version, `hunter${version}`), { deleted });
    await s.stop();
    expect(await s.lines()).toEqual(['token created', 'token edited', 'token deleted']);
    expect(inPlainText(s.ports.file.read())).toContain('"name":"token"');
    expect(inPlainText(s.ports.file.read())).not.toContain('hunter');
  });

  it("marks a deletion as Pullcord's own only if it has just sent it", async () => {
    const s = await scene().start();
    for (const name of ['ours', 'theirs', 'failed']) s.set(name, 'a');
    const [ours, , failed] = s.told.splice(0).map(({ target }) => target.uid);
    s.deleting(failed);
    await s.pass(MINUTE);
    s.deleting(ours);
    for (const name of ['ours', 'theirs', 'failed']) s.cluster.remove(refTo(name));
    expect(s.told.map(({ own }) => own)).toEqual([true, undefined, undefined]);
  });

  it('drops entries by age, from the disk too', async () => {
    const s = await scene().start({ journal: { keepFor: '1d' } });
    s.set('flags', 'old-password');
    s.set('flags', 'b');
    await s.pass(DAY + MINUTE);
    expect([await s.lines(), (await s.coverage()).since]).toEqual([[], s.clock.now() - DAY]);
    expect(inPlainText(s.ports.file.read())).not.toContain('old-password');
  });

  it("lets neither a flapping object nor endless new names push out the others' entries", async () => {
    const s = await scene({ bounds: { entriesOfObject: 3, bytes: 30_000 } }).start({});
    s.set('quiet', 'a');
    for (let turn = 0; turn < 10; turn++) s.set('flapping', String(turn));
    await s.pass(SECOND);
    for (let turn = 0; turn < 100; turn++) s.set(`job-${turn}`, 'a', 'ci');
    await s.stop();
    await s.start({});
    expect(await s.lines()).toEqual(['quiet created', ...Array(3).fill('flapping edited')]);
    expect((await s.coverage()).partial).toMatchObject([{ kind: 'ConfigMap', name: 'flapping' }]);
    const kept = await s.reader.entries('ci', 0);
    expect(kept.length).toBeLessThan(60);
    expect(kept.at(-1).target.name).toBe('job-99');
    expect((await s.reader.coverage('ci')).partial).toMatchObject([{ kind: 'ConfigMap' }]);
  });

  it('hashes a value alike only under the same key', async () => {
    const [one, other] = [scene(), scene()];
    const hashes = async (s) => ['a', 'b'].map((await s.start()).reader.hash);
    const first = await hashes(one);
    expect(await hashes(other)).toEqual(first);
    other.ports.key = 'another';
    expect(new Set([...first, ...(await hashes(other))]).size).toBe(4);
  });
});
