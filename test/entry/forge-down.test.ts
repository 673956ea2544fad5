import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { github as definition } from '../../src/adapters/github/definition.ts';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { systemClock } from '../../src/adapters/system/clock.ts';
import { UserError } from '../../src/core/base/errors.ts';
import { SECOND } from '../../src/core/base/time.ts';
import { openRecords } from '../../src/entry/app.ts';
import { fixFiles, overloaded } from '../support/actions.ts';
import { scratch } from '../support/command-line.ts';
import { startGitHub } from '../support/github/index.ts';
import { localWorld } from '../support/world.ts';

const SCALE = [{ verb: 'scale', by: 2 }];

/** The local forge reads its pull requests through the same two calls. Gives a way to bring it back. */
function takeDown({ repository }, answer = () => Promise.reject(new Error('HTTP 503'))) {
  const spies = ['fetch', 'push'].map((name) =>
    vi.spyOn(repository, name).mockImplementation(answer),
  );
  return () => spies.forEach((spy) => spy.mockRestore());
}

async function withMissRunning() {
  const world = await localWorld({ files: fixFiles(SCALE) });
  world.shop.lockContention('catalog');
  await world.merge('catalog');
  expect(await world.replicas('catalog')).toBe(4);
  await world.stop();
  return world;
}

describe('a restart while the forge is down', () => {
  it('verifies, takes back a miss, and records why once the forge is back', async () => {
    const world = await withMissRunning();
    const bringBack = takeDown(world);
    await world.start();
    await world.pass('6m');
    expect(await world.replicas('catalog')).toBe(2);

    bringBack();
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'no-effect' });
    expect(await world.record('catalog', 'undo')).toMatchObject({ result: 'undone' });
    expect(world.shop.cluster.writes).toHaveLength(2);
  });

  it('takes back a miss on standby too, since the leader may never have fetched its claim', async () => {
    const world = await withMissRunning();
    takeDown(world);
    await world.start({ lease: { hold: async () => false, release: async () => undefined } });
    await world.pass('6m');
    expect(await world.replicas('catalog')).toBe(2);
  });

  it('claims nothing that it had seen merged (promise 4)', async () => {
    const world = await overloaded(SCALE);
    const pull = await world.pull('catalog');
    await world.stop();
    await world.forge.merge(pull);
    await world.start({
      cluster: { ...world.shop.cluster, get: () => Promise.reject(new Error('down')) },
    });
    await world.stop();
    expect((await world.attempt('catalog')).merged).toBeDefined();

    const bringBack = takeDown(world);
    await world.start();
    await world.pass('2m');
    expect(world.shop.cluster.writes).toEqual([]);
    bringBack();
    await world.record('catalog', 'execution');
  });

  it('heeds the kill switch that it last fetched (promise 11)', async () => {
    const world = await withMissRunning();
    await world.start();
    await world.commit({ 'policies/kill-switch.yaml': 'engaged: true' });
    await world.stop();
    takeDown(world);
    await world.start();
    await world.pass('7m');
    expect(await world.replicas('catalog')).toBe(4);
  });

  it('does not wait for a forge that never answers, and still ends on a mistake in its set-up', async () => {
    const world = await withMissRunning();
    const ports = { ...world, pushes: { perMinute: 6, burst: 1, reserve: 0 } };
    const bringBack = takeDown(world, () => new Promise(() => undefined));
    const opening = openRecords(ports);
    await new Promise(setImmediate);
    world.clock.advanceTo(world.clock.now() + 15 * SECOND);
    expect((await opening).latest.commit).toBe(world.app.records.latest.commit);

    bringBack();
    takeDown(world, () => Promise.reject(new UserError('The App is not installed.')));
    await expect(openRecords(ports)).rejects.toThrow('not installed');
  });

  it('opens its clone of GitHub with no answer from it, and connects when there is one', async () => {
    const github = await startGitHub();
    onTestFinished(() => (vi.unstubAllEnvs(), github.close()));
    const repo = await github.createRepository('acme/ops', {
      files: { 'README.md': 'first' },
      collaborators: { oncall: 'write' },
    });
    vi.stubEnv('PULLCORD_APP_ID', String(github.app.id));
    vi.stubEnv('PULLCORD_PRIVATE_KEY', github.app.privateKey);
    const [home, state, log] = [scratch(), stateInMemory(), { warn: vi.fn() }];
    async function start() {
      const workspace = { dir: home, state: home, remote: repo.url };
      const access = await definition.forServer(workspace, { clones: home, log, changed: vi.fn() });
      const ports = await access.connect(state);
      return { ...ports, records: await openRecords({ ...ports, state, clock: systemClock, log }) };
    }
    await start();
    await repo.commit('oncall', 'main', { 'README.md': 'second' });

    github.outage = true;
    const { records, forge } = await start();
    expect(await records.latest.read('README.md')).toBe('first');
    await expect(forge.openPulls()).rejects.toThrow('Unavailable');

    github.outage = false;
    expect(await forge.openPulls()).toEqual([]);
    await records.write('urgent', async () => [{ message: { subject: 'Add' }, files: { a: 'b' } }]);
    expect([await repo.read('README.md'), await repo.read('a')]).toEqual(['second', 'b']);
  });
});
