import { describe, expect, it } from 'vitest';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { Refusal, Throttled } from '../../../src/core/base/errors.ts';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { RESTART_PATH } from '../../../src/core/edit/edit.ts';
import {
  authored,
  claimOf,
  edit,
  identified,
  journalWith,
  sealed,
  whole,
} from '../../support/claim.ts';
import { TestCluster } from '../../support/cluster.ts';

const CART = { kind: 'Deployment', namespace: 'shop', name: 'cart' };
const SETTINGS = { kind: 'ConfigMap', namespace: 'shop', name: 'settings' };
const CONTAINER = ['spec', 'template', 'spec', 'containers', { name: 'cart' }];
const WRITTEN = { kind: 'written' };

const changed = (reason) => ({ kind: 'changed', reason: expect.stringContaining(reason) });
const key = (name, before, after) => ({ path: ['data', name], before, after });

async function scene(data = { mode: 'lean' }) {
  const clock = new SimulatedClock(Date.parse('2026-03-10T03:00:00Z'));
  const cluster = new TestCluster(clock);
  cluster.deploy({ ...CART, image: 'cart:2', replicas: 1 });
  const put = (data) =>
    cluster.put('ConfigMap', { metadata: { namespace: 'shop', name: 'settings' }, data });
  put(data);
  const [cart, settings] = [await identified(cluster, CART), await identified(cluster, SETTINGS)];
  const object = await authored(cluster, SETTINGS);
  return {
    ...{ clock, cluster, cart, settings, object, put },
    creation: whole(settings, cart, null, object),
    deletion: whole(settings, cart, object, null),
    claim: (...steps) => claimOf(steps, { cluster, clock }),
    data: async () => (await cluster.get(SETTINGS))?.data,
    pass: (duration) => clock.advanceTo(clock.now() + duration),
    /** The cluster, with one of its methods replaced. */
    faulty: (method, replacement) =>
      new Proxy(cluster, {
        get: (real, name) => (name === method ? replacement : real[name].bind(real)),
      }),
  };
}

describe('several fields of one object', () => {
  it('are written in one patch, roll out once, and are undone together', async () => {
    const { cluster, cart, claim } = await scene();
    const before = await authored(cluster, CART);
    const step = edit(
      cart,
      { path: [...CONTAINER, 'image'], before: 'cart:2', after: 'cart:1' },
      { path: [...CONTAINER, 'env', { name: 'A' }, 'value'], before: null, after: '1', creates: 2 },
      { path: [...CONTAINER, 'env', { name: 'B' }, 'value'], before: null, after: '2', creates: 2 },
    );
    const [executor] = claim(step)();
    expect(await executor.write('do')).toEqual(WRITTEN);
    expect(cluster.writes).toHaveLength(1);
    expect(await cluster.list('ReplicaSet', 'shop')).toHaveLength(2);
    expect((await cluster.get(CART)).spec.template.spec.containers[0].env).toHaveLength(2);
    expect(await executor.readBack('do')).toBe('holds');
    expect(await executor.write('undo')).toEqual(WRITTEN);
    expect(await authored(cluster, CART)).toEqual(before);
  });

  it('are all left alone if someone has changed one (promises 3 and 6)', async () => {
    const { cluster, settings, claim, data } = await scene({ a: '1', b: '2' });
    const [executor] = claim(edit(settings, key('a', '1', 'x'), key('b', '2', null)))();
    await executor.write('do');
    cluster.edit(SETTINGS, ({ data }) => (data.b = 'theirs'));
    expect(await executor.readBack('do')).toBe('lost');
    expect(await executor.write('undo')).toEqual(changed('since changed b'));
    expect(await data()).toEqual({ a: 'x', b: 'theirs' });
  });

  it("may include the object's first label, beside the stamp", async () => {
    const { cluster, settings, claim } = await scene();
    const label = { path: ['metadata', 'labels', 'team'], before: null, after: 'a', creates: 1 };
    await claim(edit(settings, label))()[0].write('do');
    expect(Object.keys((await cluster.get(SETTINGS)).metadata.labels)).toEqual([
      'team',
      expect.stringMatching(/^stamp/),
    ]);
  });

  it('do not bring back a piece of a list item that is gone', async () => {
    const { cart, claim } = await scene();
    const path = [...CONTAINER, 'env', { name: 'GONE' }, 'value'];
    const [executor] = claim(edit(cart, { path, before: null, after: '1' }))();
    expect(await executor.write('do')).toEqual(changed('since changed'));
  });
});

describe('a sealed value (promise 13)', () => {
  const swap = key('password', sealed('wrong'), sealed('right'));

  it('is found in the journal or the live object, and written as it was', async () => {
    const { cluster, settings, claim, data } = await scene({ password: 'wrong' });
    const start = claim(edit(settings, swap));
    await start({ journal: journalWith(SETTINGS, ['right']) })[0].write('do');
    expect(await data()).toEqual({ password: 'right' });
    expect(cluster.writes).toMatchObject([{ sealed: true }]);
    await start({ journal: journalWith(SETTINGS, ['wrong']) })[0].write('undo');
    expect(await data()).toEqual({ password: 'wrong' });
  });

  it('is found inside a text too, whose other values stay', async () => {
    const { settings, claim, data } = await scene({ app: 'password: wrong\nmode: new\n' });
    const journal = journalWith(SETTINGS, ['password: right\nmode: old\n', '{ not YAML']);
    const inside = { ...swap, path: ['data', 'app'], within: ['password'] };
    await claim(edit(settings, inside))({ journal })[0].write('do');
    expect(await data()).toEqual({ app: 'password: right\nmode: new\n' });
  });

  it.each([
    ['has another key', journalWith(SETTINGS, ['right'], 'other')],
    ['has lost the entry', journalWith(SETTINGS, [])],
    ['has it only for another object', journalWith(CART, ['right'])],
    ['is not there', undefined],
  ])('is refused where the journal %s', async (_, journal) => {
    const { cluster, settings, claim } = await scene({ password: 'wrong' });
    const [executor] = claim(edit(settings, swap))({ journal });
    expect(await executor.write('do')).toEqual(changed('Put it back by hand'));
    expect(cluster.writes).toEqual([]);
  });

  it('is not taken for overridden by a replica that cannot read it', async () => {
    const { settings, claim } = await scene({ password: 'wrong' });
    const start = claim(edit(settings, swap));
    await start({ journal: journalWith(SETTINGS, ['right']) })[0].write('do');
    const [other] = start({ journal: journalWith(SETTINGS, [], 'other') });
    expect(await other.readBack('do')).toBe('holds');
  });

  it('keeps an object from being deleted if its successor cannot be created', async () => {
    const { settings, cart, object, deletion, claim } = await scene();
    const creation = whole(settings, cart, null, { ...object, data: { password: sealed('x') } });
    const [, second] = claim(deletion, creation)({ journal: journalWith(SETTINGS, []) });
    expect(await second.obstacle('do')).toContain('Put it back by hand');
  });
});

it.each([
  ['a mask', ({ settings }) => edit(settings, key('mode', 'lean', 'url: [redacted]')), 'a mask'],
  [
    'a hash in an edit of one field',
    ({ settings }) => ({
      verb: 'setConfig',
      target: settings,
      ...key('mode', 'lean', sealed('x')),
    }),
    'a hash',
  ],
  [
    'a Secret',
    ({ settings }) => edit({ ...settings, kind: 'Secret' }, key('a', null, 'b')),
    'never writes a Secret',
  ],
  [
    'an owner',
    ({ settings }) =>
      edit(settings, { path: ['metadata', 'ownerReferences'], before: null, after: [] }),
    'never edits metadata.ownerReferences',
  ],
  ...['PersistentVolumeClaim', 'StatefulSet', 'Namespace'].map((kind) => [
    `the end of a ${kind}`,
    ({ deletion }) => ({ ...deletion, target: { ...deletion.target, kind } }),
    'holds data',
  ]),
  [
    'the end of its own anchor',
    ({ deletion, settings }) => ({ ...deletion, anchor: settings }),
    'stamps',
  ],
])('never writes %s, whatever a record says', async (_, stepFor, reason) => {
  const world = await scene();
  const [executor] = world.claim(stepFor(world))();
  expect(await executor.obstacle('do')).toContain(reason);
  expect(await executor.write('do')).toMatchObject({ kind: 'denied' });
  expect(world.cluster.writes).toEqual([]);
});

describe('a creation', () => {
  async function deleted() {
    const world = await scene();
    world.cluster.remove(SETTINGS);
    return { ...world, start: world.claim(world.creation) };
  }

  it('is not repeated by another replica once someone has deleted the object again', async () => {
    const { cluster, start, data } = await deleted();
    await start()[0].write('do');
    expect(await data()).toEqual({ mode: 'lean' });
    cluster.remove(SETTINGS);
    const [other] = start();
    expect(await other.write('do')).toEqual(WRITTEN);
    expect([await data(), await other.readBack('do')]).toEqual([undefined, 'lost']);
    expect((await cluster.get(CART)).metadata.labels).toEqual({ app: 'cart' });
  });

  it('is known by its stamp when its answer was lost', async () => {
    const { cluster, start, faulty } = await deleted();
    const create = (creation) => cluster.create(creation).then(() => Promise.reject(new Error()));
    await expect(start({ cluster: faulty('create', create) })[0].write('do')).rejects.toThrow();
    const [other] = start();
    expect(await other.write('do')).toEqual(WRITTEN);
    expect(await other.progress()).toMatchObject({ doneAt: expect.any(Number) });
  });

  it('is waited for, and then unknown, when it was begun and does not show', async () => {
    const { start, faulty, pass, data } = await deleted();
    const cluster = faulty('create', () => Promise.reject(new Error('it timed out')));
    await expect(start({ cluster })[0].write('do')).rejects.toThrow('it timed out');
    expect(await start()[0].write('do')).toMatchObject({ kind: 'pending' });
    pass(2 * MINUTE);
    expect(await start()[0].write('do')).toMatchObject({ kind: 'unknown' });
    expect(await data()).toBeUndefined();
  });

  it.each([Refusal, Throttled])(
    'is known to every replica to have met a $name',
    async (Failure) => {
      const { start, faulty } = await deleted();
      const cluster = faulty('create', () => Promise.reject(new Failure('over quota')));
      expect(await start({ cluster })[0].write('do')).toEqual({
        kind: 'denied',
        reason: 'over quota',
      });
      expect(await start()[0].write('do')).toEqual(changed('called off'));
    },
  );

  it('is not made once it has been called off, or over a namesake', async () => {
    const { start, claim, creation, put, data } = await deleted();
    await start()[0].cancel('do');
    expect(await start()[0].write('do')).toEqual(changed('called off'));
    put({ mode: 'theirs' });
    expect(await claim(creation)()[0].write('do')).toEqual(changed('since created'));
    expect(await data()).toEqual({ mode: 'theirs' });
  });

  it.each([
    ['is undone', () => undefined, WRITTEN],
    [
      'is not undone once someone has added to it',
      ({ cluster }) => cluster.edit(SETTINGS, ({ data }) => (data.more = '1')),
      changed('since changed'),
    ],
    [
      'is not undone on a namesake that looks the same',
      ({ cluster, put }) => (cluster.remove(SETTINGS), put({ mode: 'lean' })),
      changed('deleted or replaced'),
    ],
  ])('%s (promise 6)', async (_, meddle, result) => {
    const world = await deleted();
    await world.start()[0].write('do');
    meddle(world);
    expect(await world.start()[0].write('undo')).toEqual(result);
    expect((await world.data()) === undefined).toBe(result === WRITTEN);
  });

  it('gives later steps their target, and a dry run passes over them', async () => {
    const { cluster, claim, creation, settings, data } = await deleted();
    const executors = claim(creation, edit(settings, key('mode', 'lean', 'full')))();
    for (const executor of executors) {
      expect(await executor.obstacle('do')).toBeUndefined();
      expect(await executor.write('do', { dryRun: true })).toEqual(WRITTEN);
    }
    expect(cluster.writes).toEqual([]);
    for (const executor of executors) await executor.write('do');
    expect(await data()).toEqual({ mode: 'full' });
    for (const executor of executors)
      expect([await executor.readBack('do'), await executor.obstacle('undo')]).toEqual([
        'holds',
        undefined,
      ]);
    for (const executor of executors.reverse()) await executor.write('undo');
    expect(await data()).toBeUndefined();
  });
});

describe('a deletion', () => {
  it('is undone once, by any replica, and never over a namesake', async () => {
    const { cluster, claim, deletion, put, data } = await scene();
    const start = claim(deletion);
    await start()[0].write('do');
    expect(await data()).toBeUndefined();
    put({ mode: 'theirs' });
    expect(await start()[0].obstacle('undo')).toContain('since created');
    cluster.remove(SETTINGS);
    await start()[0].write('undo');
    expect(await data()).toEqual({ mode: 'lean' });
    cluster.remove(SETTINGS);
    expect([await start()[0].write('undo'), await data()]).toEqual([WRITTEN, undefined]);
  });

  it.each([
    ['has changed', ({ data }) => (data.mode = 'theirs'), 'since changed'],
    ['has a finalizer', ({ metadata }) => (metadata.finalizers = ['a.example/b']), 'finalizer'],
  ])('spares an object that %s, even at the last moment', async (_, mutate, reason) => {
    const { cluster, claim, deletion, faulty, data } = await scene();
    const late = (write) => (cluster.edit(SETTINGS, mutate), cluster.delete(write));
    const [executor] = claim(deletion)({ cluster: faulty('delete', late) });
    expect(await executor.write('do')).toEqual({ ...changed(reason), kind: 'denied' });
    expect(await data()).toBeDefined();
  });

  it('makes way for a creation, where a field is immutable', async () => {
    const { cluster, claim, settings, cart, data } = await scene();
    cluster.edit(SETTINGS, (object) => (object.immutable = true));
    const bad = await authored(cluster, SETTINGS);
    const good = { ...bad, data: { mode: 'full' } };
    const executors = claim(whole(settings, cart, bad, null), whole(settings, cart, null, good))();
    for (const [direction, mode] of [
      ['do', 'full'],
      ['undo', 'lean'],
    ]) {
      for (const executor of executors) expect(await executor.obstacle(direction)).toBeUndefined();
      for (const executor of executors) expect(await executor.write(direction)).toEqual(WRITTEN);
      for (const executor of executors) expect(await executor.readBack(direction)).toBe('holds');
      expect(await data()).toEqual({ mode });
      executors.reverse();
    }
  });
});

it.each([
  ['after a restore', { verb: 'restore', pods: 'all' }],
  [
    'by itself',
    { verb: 'restart', path: RESTART_PATH, before: null, after: '2026-03-10T03:00:00Z' },
  ],
])('a restart %s adds no label, and is not repeated when its stamp is lost', async (_, fields) => {
  const { cluster, cart, claim, pass } = await scene();
  const start = claim({ target: cart, ...fields });
  await start()[0].write('do');
  expect((await cluster.get(CART)).metadata.labels).toEqual({ app: 'cart' });
  expect(await start()[0].progress()).toMatchObject({ doneAt: expect.any(Number) });
  cluster.edit(CART, ({ metadata }) => delete metadata.managedFields);
  pass(HOUR);
  expect(await start()[0].write('do')).toEqual(WRITTEN);
  expect(await cluster.list('ReplicaSet', 'shop')).toHaveLength(2);
});
