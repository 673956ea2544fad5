import { describe, expect, it } from 'vitest';
import { sendCommand } from '../../../src/commands/send-command.ts';
import {
  calm,
  CATALOG,
  engageInCluster,
  fixFiles,
  KILL_SWITCH,
  overloaded,
} from '../../support/actions.ts';
import { localWorld } from '../../support/world.ts';

const SCALE = [{ verb: 'scale', by: 2 }];
const setReplicas = (world, replicas) =>
  world.shop.cluster.edit(CATALOG, ({ spec }) => (spec.replicas = replicas));
const subjects = async (world) =>
  (await world.log()).map((message) => message.split('\n')[0].replace(/^\S+-\w{6}: /, ''));
const ask = async (world, ...words) =>
  world.noticed(await sendCommand(await world.context(), undefined, 'propose', 'catalog', words));
const killSwitch = (world, engaged) =>
  world.commit({ 'policies/kill-switch.yaml': `engaged: ${engaged}\n` });

async function running(steps = SCALE, options = {}) {
  const world = await overloaded(steps, options);
  await world.pull('catalog');
  await world.merge('catalog');
  await world.phase('catalog', 'running');
  return world;
}

/** Saturation that replicas do not relieve. */
async function contended(options) {
  const world = await localWorld({
    ...options,
    files: { ...fixFiles(SCALE, options?.action), ...options?.files },
  });
  world.shop.lockContention('catalog');
  await world.merge('catalog');
  return world;
}

describe('verification', () => {
  it('pushes the claim, with its before-state, before it writes (promise 4)', async () => {
    const world = await overloaded(SCALE);
    const { cluster } = world.shop;
    const [patch, claims] = [cluster.patch.bind(cluster), []];
    cluster.patch = async (request) => (claims.push((await world.log()).at(-1)), patch(request));
    await world.merge('catalog');
    expect(claims).toEqual([
      expect.stringMatching(/claim fix on catalog[^]*replicas 2 → 4[^]*Approvers: oncall/),
    ]);
  });

  it('undoes a fix with no effect through a revert commit, then tries another action', async () => {
    const world = await contended();
    expect(await world.record('catalog', 'undo')).toMatchObject({
      result: 'undone',
      verified: true,
    });
    expect(await world.replicas('catalog')).toBe(2);
    expect((await subjects(world)).slice(4, 8)).toEqual([
      'claim fix on catalog',
      'outcome of fix is no-effect',
      'revert fix',
      'undo fix',
    ]);
    expect((await world.record('catalog', 'diagnosis', 2)).choice.action).toBe('scale-up');
  });

  it('undoes early what made it worse', async () => {
    const world = await running([{ verb: 'scale', by: -1 }]);
    const outcome = await world.record('catalog', 'outcome');
    expect(outcome.result).toBe('made-worse');
    expect(outcome.at - (await world.attempt('catalog')).execution.at).toBe(60_000);
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('keeps what partly helped', async () => {
    const world = await running([{ verb: 'scale', by: 1 }]);
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'partly-fixed',
      verdict: 'partial',
    });
    await world.pass('5m');
    expect(await world.replicas('catalog')).toBe(3);
  });

  it('keeps a miss that is authored to stay', async () => {
    const world = await contended({ action: { onMiss: 'stay' } });
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'no-effect' });
    await world.pass('1m');
    expect([await world.replicas('catalog'), (await world.attempt('catalog')).undo]).toEqual([
      4,
      undefined,
    ]);
  });

  it.each(['noData', 'telemetryDown'])(
    'calls %s unmeasured, tells a person and does not undo (promise 9)',
    async (lever) => {
      const world = await running(SCALE, {
        settings: { notifications: { routes: [{ name: 'ops', type: 'slack' }] } },
      });
      world.shop[lever]();
      expect(await world.record('catalog', 'outcome')).toEqual(
        expect.objectContaining({ result: 'unmeasured' }),
      );
      await world.pass('1m');
      expect(await world.replicas('catalog')).toBe(4);
      expect(world.notices.at(-1).text).toContain('Unmeasured');
    },
  );

  it('neither undoes a fix whose alert is slow to clear, nor calls it fixed', async () => {
    const world = await running();
    world.shop.notifications = () => [];
    expect(await world.record('catalog', 'outcome')).toMatchObject({
      result: 'partly-fixed',
      reason: expect.stringMatching(/, but \w+ on catalog had not cleared/),
    });
    expect(await world.replicas('catalog')).toBe(4);
  });

  it('calls a value that someone put back overridden, and does not fight', async () => {
    const world = await running();
    calm(world);
    setReplicas(world, 2);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'overridden' });
    await world.pass('10m');
    expect(world.shop.cluster.writes).toHaveLength(1);
  });

  it('verifies and undoes while the forge is down, and records both afterwards', async () => {
    const world = await contended();
    const { push, fetch } = world.repository;
    const down = () => Promise.reject(new Error('503'));
    Object.assign(world.repository, { push: down, fetch: down });
    await world.pass('10m');
    expect([await world.replicas('catalog'), (await world.attempt('catalog')).outcome]).toEqual([
      2,
      undefined,
    ]);
    Object.assign(world.repository, { push, fetch });
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    expect((await world.attempt('catalog')).outcome.reason).toContain('saturation went from 97%');
    expect(world.shop.cluster.writes).toHaveLength(2);
  });

  it('carries on after a restart without writing again (promise 5)', async () => {
    const world = await running();
    await world.stop();
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
    expect(world.shop.cluster.writes).toHaveLength(1);
  });
});

describe('a revert', () => {
  it('before the claim withdraws the proposal', async () => {
    const world = await overloaded(SCALE);
    const pull = await world.pull('catalog');
    await world.stop();
    await world.forge.merge(pull);
    await world.revert('catalog');
    await world.start();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'withdrawn' });
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('during verification ends it and undoes', async () => {
    const world = await running();
    await world.revert('catalog');
    expect(await world.replicas('catalog')).toBe(2);
    await world.record('catalog', 'undo');
    expect(await world.attempt('catalog')).toMatchObject({
      outcome: { result: 'reverted', written: 1 },
      undo: { result: 'undone' },
    });
  });

  it("is refused over someone's later change, for good (promise 6)", async () => {
    const world = await running();
    await world.record('catalog', 'outcome');
    setReplicas(world, 7);
    await world.revert('catalog');
    expect(await world.record('catalog', 'undo')).toMatchObject({
      result: 'refused',
      reason: 'someone has since changed replicas in Deployment shop/catalog',
    });
    setReplicas(world, 4);
    await world.pass('5m');
    expect(await world.replicas('catalog')).toBe(4);
  });

  it('is refused over a later fix that set the same value, however long ago (promise 6)', async () => {
    const world = await running();
    const first = await world.until(async () => {
      const incident = await world.incident('catalog');
      return incident.resolution && incident;
    });
    setReplicas(world, 2);
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    expect(await world.replicas('catalog')).toBe(4);
    const pointers = (await world.app.records.latest.claims()).map(({ pointer }) => [
      pointer,
      null,
    ]);
    await world.commit(Object.fromEntries(pointers));
    await world.commit({ [`${first.path}/1/proposal.yaml`]: null });
    const undo = await world.until(async () => (await world.incidents())[0].attempts[0].undo);
    expect(undo).toMatchObject({
      result: 'refused',
      reason: expect.stringContaining('a later fix'),
    });
    expect(await world.replicas('catalog')).toBe(4);
  });

  async function stacked() {
    const world = await running();
    await world.until(async () => (await world.incident('catalog')).resolution);
    const first = await world.attempt('catalog');
    world.shop.setLoad('catalog', 4);
    await world.merge('catalog');
    await world.record('catalog', 'outcome');
    expect(await world.replicas('catalog')).toBe(6);
    calm(world);
    const paths = [first, await world.attempt('catalog')].map(({ path }) => path);
    const revertBoth = () =>
      world.commit(Object.fromEntries(paths.map((path) => [`${path}/proposal.yaml`, null])));
    return { world, revertBoth };
  }

  it('of stacked changes undoes both while their records cannot be pushed', async () => {
    const { world, revertBoth } = await stacked();
    const { push } = world.repository;
    world.repository.push = (...args) => {
      world.repository.push = () => Promise.reject(new Error('503'));
      return push(...args);
    };
    await revertBoth();
    await world.pass('2m');
    expect(await world.replicas('catalog')).toBe(2);
    world.repository.push = push;
    await world.pass('2m');
    expect((await world.incidents()).map(({ attempts }) => attempts[0].undo)).toMatchObject([
      { verified: true },
      { verified: true },
    ]);
  });

  it('of stacked changes undoes the newest first, even in a freeze', async () => {
    const { world, revertBoth } = await stacked();
    await world.setPolicy({
      freezes: [{ name: 'all', cron: '0 0 * * *', for: '24h', timeZone: 'UTC' }],
    });
    await revertBoth();
    await world.pass('2m');
    expect((await world.incidents()).map(({ attempts }) => attempts[0].undo?.result)).toEqual([
      'undone',
      'undone',
    ]);
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('is offered as a pull request when a temporary action is due, long after the incident closed', async () => {
    const world = await running(SCALE, { action: { expiresAfter: '30m' } });
    await world.pass('29m');
    calm(world);
    expect(await world.forge.openPulls()).toEqual([]);
    await world.stop();
    await world.start();
    await world.pass('2m');
    const [pull] = await world.forge.openPulls();
    expect(pull.body).toContain('- replicas: 4\n+ replicas: 2');
    await world.noticed(await world.forge.merge(pull));
    expect(await world.replicas('catalog')).toBe(2);
  });
});

describe('guards', () => {
  it('does not act on an incident that has recovered', async () => {
    const world = await overloaded(SCALE);
    await world.pull('catalog');
    calm(world);
    await world.pass('20s');
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'withdrawn' });
    expect(world.shop.cluster.writes).toEqual([]);
  });

  it('keeps a merge through a flap, and runs it when the alerts are back', async () => {
    const world = await overloaded(SCALE);
    await world.pull('catalog');
    calm(world);
    await world.pass('20s');
    await world.merge('catalog');
    expect(world.shop.cluster.writes).toEqual([]);
    world.shop.setLoad('catalog', 2.4);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'fixed' });
  });

  it('does not take alerts that ended for want of data for recovery (promise 9)', async () => {
    const world = await overloaded(SCALE);
    await world.pull('catalog');
    world.shop.noData();
    await world.pass('3m');
    await world.merge('catalog');
    expect(await world.replicas('catalog')).toBe(4);
  });

  it('refuses a proposal whose live values have moved, and proposes afresh (promise 3)', async () => {
    const world = await overloaded(SCALE);
    await world.pull('catalog');
    setReplicas(world, 1);
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'stale' });
    expect((await world.pull('catalog')).body).toContain('- replicas: 1\n+ replicas: 3');
  });

  it.each([
    ['in git', (world) => killSwitch(world, true), (world) => killSwitch(world, false)],
    ['in the cluster', engageInCluster, (world) => world.shop.cluster.remove(KILL_SWITCH)],
    [
      'that cannot be read in git',
      (world) => killSwitch(world, 'perhaps'),
      (world) => killSwitch(world, false),
    ],
    [
      'that cannot be read in the cluster',
      ({ shop: { cluster } }) =>
        (cluster.get = (ref) =>
          ref.name === KILL_SWITCH.name
            ? Promise.reject(new Error('forbidden'))
            : Object.getPrototypeOf(cluster).get.call(cluster, ref)),
      ({ shop }) => delete shop.cluster.get,
    ],
  ])('holds an undo, loudly, for a kill switch %s (promise 11)', async (_, engage, lift) => {
    const world = await contended();
    await engage(world);
    await world.pass('15m');
    expect(await world.replicas('catalog')).toBe(4);
    expect(world.app.stalled().map(({ controller }) => controller)).toContain('reconcile');
    await lift(world);
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    expect(await world.replicas('catalog')).toBe(2);
  });

  it("claims nothing while the cluster's kill switch is engaged", async () => {
    const world = await overloaded(SCALE);
    engageInCluster(world);
    await world.merge('catalog');
    await world.pass('5m');
    expect([(await world.attempt('catalog')).execution, world.shop.cluster.writes]).toEqual([
      undefined,
      [],
    ]);
  });

  it('stops after three changes for one incident, and trips the breaker for a person too', async () => {
    const more = ['third', 'fourth'].map((name) => [
      `catalogs/${name}.yaml`,
      fixFiles(SCALE, { name })['catalogs/fix.yaml'],
    ]);
    const world = await contended({
      files: Object.fromEntries(more),
      policy: { limits: { perService: { changes: 9, per: '1h' } } },
    });
    await world.merge('catalog');
    await world.merge('catalog');
    expect((await world.record('catalog', 'diagnosis', 4)).declined.code).toBe('attempts-spent');
    await ask(world, 'scale-up');
    await world.merge('catalog');
    expect(await world.record('catalog', 'outcome', 5)).toMatchObject({
      result: 'blocked',
      reason: 'The breaker for catalog has tripped: 3 changes missed in 6h',
    });
  });

  it('lets only the replica that holds the lease act, until that one stops', async () => {
    let holder;
    const lease = (name) => ({
      hold: async () => (holder ??= name) === name,
      release: async () => void (holder = holder === name ? undefined : holder),
    });
    const world = await overloaded(SCALE, { ports: { lease: lease('other') } });
    await world.stop();
    holder = 'other';
    await world.start({ lease: lease('standby') });
    await world.pass('2m');
    expect(await world.incident('catalog')).toMatchObject({ attempts: [] });
    holder = undefined;
    await world.merge('catalog');
    expect(await world.replicas('catalog')).toBe(4);
  });

  it('never runs a proposal for staging on production', async () => {
    const settings = { environments: { staging: {}, production: {} } };
    const world = await overloaded(SCALE, {
      settings,
      policy: { live: { staging: 'all', production: 'all' } },
      ports: { environment: 'staging' },
    });
    const pull = await world.pull('catalog');
    await world.stop();
    await world.start({ environment: 'production' });
    await world.noticed(await world.forge.merge(pull));
    await world.pass('5m');
    expect(world.shop.cluster.writes).toEqual([]);
  });
});
