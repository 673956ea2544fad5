import { describe, expect, it, onTestFinished } from 'vitest';
import { localForge } from '../../../src/adapters/local/forge.ts';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { Refusal } from '../../../src/core/base/errors.ts';
import { operationsToStamp, stampName, stampsOn } from '../../../src/core/edit/stamp.ts';
import { drafter } from '../../../src/core/govern/drafter.ts';
import { calm, CATALOG, overloaded } from '../../support/actions.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles } from '../../support/world.ts';

const SCALE = { verb: 'scale', by: 2 };
const SET_ENV = { verb: 'setEnv', name: 'MODE', value: 'lean' };
const DRAIN = { verb: 'exec', argv: ['drain'], reverse: ['undrain'] };
const BRIEF = { success: { query: 'saturation', below: 0.7, window: '30s', sustain: '10s' } };
const UNREACHABLE = { success: { ...BRIEF.success, below: 0.01 } };
const manifest = (replicas) =>
  `kind: Deployment\nmetadata: { name: catalog }\nspec:\n  replicas: ${replicas}\n`;

/** The process dies just after the first such call has taken effect. Returns whether it has. */
function dieAfter(world, port, method, when = () => true) {
  const real = port[method];
  port[method] = async (...args) => {
    const answer = await real.apply(port, args);
    if (!(await when(...args))) return answer;
    port[method] = real;
    void world.stop();
    Object.assign(world.app, { busy: () => false, stop: async () => undefined });
    return new Promise(() => undefined);
  };
  return () => port[method] === real;
}

const stamps = (kind) => (patch) => JSON.stringify(patch.operations).includes(`.${kind}=`);
function upgrade() {
  drafter.version++;
  onTestFinished(() => void drafter.version--);
}
const takeOver = (world) => world.start({ state: stateInMemory() });

/** As `kubectl replace` does with a manifest: the server keeps its own part of the metadata. */
const replace = ({ shop }, { spec, metadata: { labels } }) =>
  shop.cluster.edit(CATALOG, (object) =>
    Object.assign(object, { spec, metadata: { ...object.metadata, labels } }),
  );

async function inGit(isProtected, action) {
  const repository = memoryRepository();
  await commitFiles(repository, { 'app/catalog.yaml': manifest(2) });
  const push = (ref, ...rest) =>
    isProtected && ref === repository.main
      ? Promise.reject(new Refusal('it is protected'))
      : repository.push(ref, ...rest);
  const target = { repository: { ...repository, push } };
  const world = await overloaded([SCALE], {
    action,
    ports: { manifests: { open: async () => target } },
    manifests: [{ service: 'catalog', repository: 'gitops', path: 'app', syncWithin: '20s' }],
    prepare: (cluster) =>
      cluster.edit(CATALOG, ({ metadata }) => {
        metadata.labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
      }),
  });
  if (isProtected) target.forge = localForge(repository, world.clock);
  return { world, repository: target.repository };
}

describe('a step is made once (promise 5)', () => {
  it.each([
    ['an edit', SCALE, 'overridden'],
    ['a command', DRAIN, 'no-effect'],
  ])('when %s is followed by a crash and a replace', async (_, step, result) => {
    const world = await overloaded([step], { action: BRIEF });
    const { cluster } = world.shop;
    const before = await cluster.get(CATALOG);
    dieAfter(world, cluster, 'patch', stamps('do'));
    await world.merge('catalog');
    const made = () => [cluster.writes.length, cluster.commands.length];
    const once = made();
    replace(world, before);
    await takeOver(world);
    expect(made()).toEqual(once);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result, written: 1 });
  });

  it('when an older copy of the whole object is put back while Pullcord is stopped', async () => {
    const world = await overloaded([SCALE]);
    const before = await world.shop.cluster.get(CATALOG);
    await world.merge('catalog');
    await world.stop();
    world.shop.cluster.edit(CATALOG, (object) => Object.assign(object, before));
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'overridden' });
    expect(world.shop.cluster.writes).toHaveLength(1);
  });

  it('when a force push drops its commit from the manifests', async () => {
    const { world, repository } = await inGit(false);
    const before = await repository.fetch(repository.main);
    await world.merge('catalog');
    await world.stop();
    await repository.push(repository.main, await repository.fetch(repository.main), before);
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'overridden' });
    expect(await repository.fetch(repository.main)).toBe(before);
  });
});

it.each([
  ['an edit', SCALE],
  ['a command', DRAIN],
  ["an earlier version's edit", SCALE, upgrade],
])(
  'knows %s by its stamp when a force push has dropped the claim unseen',
  async (_, step, meanwhile) => {
    const world = await overloaded([step]);
    const { repository, shop } = world;
    const pull = await world.pull('catalog');
    await world.stop();
    await world.forge.merge(pull);
    const merged = await repository.fetch(repository.main);
    await world.start();
    await world.stop();
    const once = shop.cluster.writes.length;
    await repository.push(repository.main, await repository.fetch(repository.main), merged);
    meanwhile?.();
    await takeOver(world);
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'unknown',
      reason: expect.stringContaining('has probably run'),
    });
    expect(shop.cluster.writes).toHaveLength(once);
  },
);

it("writes and undoes an earlier version's claim that had left no stamp", async () => {
  const world = await overloaded([SCALE], { action: BRIEF });
  const { cluster } = world.shop;
  cluster.patch = () => Promise.reject(new Error('the connection was lost'));
  await world.merge('catalog');
  await world.stop();
  delete cluster.patch;
  upgrade();
  await world.start();
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
  await world.revert('catalog');
  expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
});

it("takes no other operations repository's stamp in the manifests for a lost claim", async () => {
  const { world, repository } = await inGit(false, BRIEF);
  await world.pull('catalog');
  const head = await repository.fetch(repository.main);
  const message = 'Scale web\n\nIncident: web-123456\nPullcord-Stamp: 0123456789abcdef.1.do\n';
  const theirs = { ...(await repository.readCommit(head)), parents: [head], message };
  const commit = await repository.writeCommit({ ...theirs, at: world.clock.now() });
  await repository.push(repository.main, head, commit);
  await world.merge('catalog');
  expect(await world.record('catalog', 'outcome')).toMatchObject({ written: 1 });
});

it('takes back no fix that ended well elsewhere, on coming back a day later without the forge', async () => {
  const world = await overloaded([SCALE]);
  await world.merge('catalog');
  await world.stop();
  await takeOver(world);
  expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
  await world.stop();
  world.clock.advanceTo(world.clock.now() + 24 * 3600_000);
  world.shop.setLoad('catalog', 6);
  const down = () => Promise.reject(new Error('HTTP 503'));
  await world.start({ repository: { ...world.repository, fetch: down, push: down } });
  await world.pass('7m');
  expect(await world.replicas('catalog')).toBe(4);
});

it('judges a miss in time though its stamp lies an hour ahead of the clock', async () => {
  const world = await overloaded([SCALE], { action: UNREACHABLE });
  await world.merge('catalog');
  await world.stop();
  world.shop.cluster.edit(CATALOG, ({ metadata }) => {
    const [name] = stampsOn(metadata).keys();
    metadata.labels[`stamp.pullcord/${name}`] = String(world.clock.now() / 1000 + 3600);
    delete metadata.managedFields;
  });
  const { cluster } = world.shop;
  // While it rolls out, its deadline goes by the time of the write alone.
  const get = cluster.get.bind(cluster);
  cluster.get = async (ref) => get(ref).then((found) => found && { ...found, status: {} });
  await takeOver(world);
  await world.pass('2m');
  expect((await world.attempt('catalog')).outcome).toMatchObject({ result: 'no-effect' });
});

describe('the reason for an automatic undo reaches the replica that records it', () => {
  async function crashes(world, died) {
    await world.merge('catalog');
    await world.until(async () => died());
    await takeOver(world);
    return world.record('catalog', 'outcome');
  }

  it.each([
    ['an edit', SCALE, 'undo'],
    ['a command', DRAIN, 'undo-begun'],
  ])('from the stamp of %s', async (_, step, mark) => {
    const world = await overloaded([step], { action: BRIEF });
    world.shop.lockContention('catalog');
    const died = dieAfter(world, world.shop.cluster, 'patch', stamps(mark));
    expect(await crashes(world, died)).toMatchObject({
      result: 'no-effect',
      reason: expect.stringContaining('saturation went from'),
      measured: expect.any(Number),
      verdict: expect.any(String),
    });
  });

  it('from the stamp of a command that failed, without its secrets', async () => {
    const world = await overloaded([SCALE, DRAIN]);
    const { cluster } = world.shop;
    cluster.onCommand = () => ({ exitCode: 3, output: 'no queue at amqp://app:Sw0rdf1sh77@mq' });
    const { reason } = await crashes(world, dieAfter(world, cluster, 'patch', stamps('undo')));
    expect(reason).toContain('step 2 failed: its command exited with 3');
    const notes = [...stampsOn((await cluster.get(CATALOG)).metadata).values()];
    const text = notes.map(({ note = '' }) => atob(note)).join();
    expect(text).toContain('no queue at');
    expect(text).not.toContain('Sw0rdf1sh77');
  });

  it.each([
    ['a commit', false],
    ['the branch of a linked pull request', true],
  ])('from %s', async (_, isProtected) => {
    const { world, repository } = await inGit(isProtected, BRIEF);
    const isUndo = async (_ref, _from, to) =>
      (await repository.readCommit(to)).message.startsWith('Undo');
    expect(await crashes(world, dieAfter(world, repository, 'push', isUndo))).toMatchObject({
      result: 'failed',
      reason: 'its commit had not reached the cluster after 20s',
    });
  });

  it('from the stamp that called off a step, though the revert behind that is reverted', async () => {
    const world = await overloaded([SET_ENV, SCALE]);
    const { cluster } = world.shop;
    dieAfter(world, cluster, 'patch');
    await world.merge('catalog');
    const path = `${(await world.attempt('catalog')).path}/proposal.yaml`;
    const text = await world.app.records.latest.read(path);
    await commitFiles(world.repository, { [path]: null });
    const died = dieAfter(world, cluster, 'patch', stamps('undo'));
    await takeOver(world);
    expect(died()).toBe(true);
    await commitFiles(world.repository, { [path]: text });
    await takeOver(world);
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'reverted',
      written: 1,
    });
  });

  it('though a person reverts meanwhile', async () => {
    const world = await overloaded([SET_ENV], { action: UNREACHABLE });
    const died = dieAfter(world, world.shop.cluster, 'patch', stamps('undo'));
    await world.merge('catalog');
    await world.until(async () => died());
    await world.revert('catalog');
    await takeOver(world);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'no-effect' });
  });
});

describe('an undo (promise 6)', () => {
  async function fixed(steps) {
    const world = await overloaded(steps, { action: BRIEF });
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    calm(world);
    return world;
  }

  async function crowd({ shop: { cluster }, clock }) {
    for (let claim = 0; claim < 70; claim++) {
      const object = await cluster.get(CATALOG);
      const name = stampName(`later-${claim}`, 0, 'do');
      const operations = operationsToStamp(object, name, { at: clock.now() });
      await cluster.patch({ target: CATALOG, expect: object.metadata, operations });
    }
    const { metadata } = await cluster.get(CATALOG);
    expect([stampsOn(metadata).size, Object.keys(metadata.labels).length]).toEqual([64, 65]);
  }

  it('is recorded with its steps when the object is deleted afterwards, across a restart', async () => {
    const world = await fixed([SET_ENV, SCALE]);
    await world.revert('catalog');
    await world.stop();
    world.shop.cluster.remove(CATALOG);
    await world.start();
    expect(await world.record('catalog', 'undo')).toMatchObject({
      result: 'undone',
      verified: false,
      reason: expect.stringContaining('has been deleted or replaced since'),
      steps: [{ verb: 'scale' }, { verb: 'setEnv' }],
    });
  });

  it('owns up to what it cannot know of a deleted object', async () => {
    const world = await fixed([SET_ENV, SCALE]);
    await world.revert('catalog');
    await world.stop();
    world.shop.cluster.remove(CATALOG);
    await takeOver(world);
    expect((await world.record('catalog', 'undo')).reason).toMatch(/deleted.*is not counted/);
  });

  it('goes ahead after a replace that kept the value', async () => {
    const world = await fixed([SCALE]);
    await world.stop();
    replace(world, { ...(await world.shop.cluster.get(CATALOG)), metadata: {} });
    await takeOver(world);
    await world.revert('catalog');
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('goes ahead when later stamps have crowded its own out', async () => {
    const world = await fixed([SCALE]);
    await world.stop();
    await crowd(world);
    await takeOver(world);
    await world.revert('catalog');
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('takes no forged record for a stamp that was crowded out', async () => {
    const world = await fixed([SCALE]);
    await world.stop();
    await crowd(world);
    const path = `${(await world.attempt('catalog')).path}/execution.yaml`;
    const text = await world.app.records.latest.read(path);
    await commitFiles(world.repository, { [path]: text.replace('before: 2', 'before: 0') });
    await takeOver(world);
    await world.revert('catalog');
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'refused' });
    expect(await world.replicas('catalog')).toBe(4);
  });
});
