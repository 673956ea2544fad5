import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { checkManifests } from '../../../src/commands/doctor/environment.ts';
import { recoveredAt } from '../../../src/core/incident/status.ts';
import { settle } from '../../../src/entry/demo/world.ts';
import { readOnlyManifests } from '../../../src/entry/read-only.ts';
import { calm, CATALOG, engageInCluster, overloaded } from '../../support/actions.ts';
import { git, scratch } from '../../support/command-line.ts';
import { startGitHub } from '../../support/github/index.ts';
import { manifestsOn, protectedRepository } from '../../support/manifest-repository.ts';
import { faults } from '../../support/operator.ts';
import { START } from '../../support/world.ts';

const FILE = 'app/catalog.yaml';
const manifest = (replicas) =>
  `kind: Deployment\nmetadata: { name: catalog }\nspec:\n  replicas: ${replicas}\n`;

let [github, world, repositories] = [undefined, undefined, 0];
const now = () => world?.clock.now() ?? START;
beforeAll(async () => {
  github = await startGitHub({ now });
  const { fetch } = globalThis;
  vi.stubGlobal('fetch', (url, ...rest) =>
    String(url).startsWith(`${github.url}/`)
      ? fetch(url, ...rest)
      : Promise.reject(new Error(`${url} is not the stand-in.`)),
  );
});
afterAll(() => {
  vi.unstubAllGlobals();
  return github.close();
});

const connect = () =>
  manifestsOn(github, { now, at: (...args) => world.clock.at(...args) }, scratch());

/** Flux owns the overloaded catalog, whose manifests are in `repository`. */
async function owned(repository) {
  world = undefined;
  world = await overloaded([{ verb: 'scale', by: 2 }], {
    action: { success: { query: 'saturation', below: 0.7, window: '5m', sustain: '1s' } },
    manifests: [{ service: 'catalog', repository, path: 'app' }],
    ports: { manifests: connect() },
    settings: { notifications: { routes: [{ name: 'on-call', type: 'webhook' }] } },
    prepare: (cluster) =>
      cluster.edit(CATALOG, ({ metadata }) => {
        metadata.labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
      }),
  });
}

/** The fix is merged, and its linked pull request waits for a review. */
async function waiting(prepare = undefined) {
  const name = `acme/manifests-${++repositories}`;
  const repo = await protectedRepository(github, name, { [FILE]: manifest(2) });
  prepare?.(repo);
  await owned(name);
  await world.merge('catalog');
  return { repo, pull: repo.pulls[0] };
}

/** In one step, since each look at the stand-in is real work. */
async function skip(minutes) {
  world.clock.advanceTo(now() + minutes * 60_000);
  await settle(world);
}
const outcome = () => world.record('catalog', 'outcome');
const states = (repo) => repo.pulls.map(({ state }) => state);
const setSwitch = (engaged) =>
  world.commit({ 'policies/kill-switch.yaml': `engaged: ${engaged}\n` });
const sync = (replicas) =>
  world.shop.cluster.edit(CATALOG, ({ spec }) => (spec.replicas = replicas));

describe('a linked pull request', () => {
  it("counts a person's squash that drops the trailer, and its undo closes and reopens with the kill switch", async () => {
    const { repo, pull } = await waiting();
    repo.review(pull.number, 'reviewer');
    await repo.merge(pull.number, 'developer', { method: 'squash', title: 'More', message: '' });
    expect(await git(repo.dir, 'log', 'main')).not.toContain('Pullcord-Stamp');
    sync(4);
    calm(world);
    await skip(0.5);
    expect(await outcome()).toMatchObject({ result: 'fixed', written: 1 });

    await world.revert('catalog');
    expect(repo.pulls[1].body).toMatch(/- +replicas: 4\n\+ +replicas: 2/);
    await setSwitch(true);
    await skip(0.1);
    expect(states(repo)).toEqual(['closed', 'closed']);
    await setSwitch(false);
    await skip(1);
    expect(states(repo)).toEqual(['closed', 'closed', 'open']);
    repo.review(repo.pulls[2].number, 'reviewer');
    await skip(0.5);
    sync(2);
    expect(await world.record('catalog', 'undo')).toMatchObject({
      result: 'undone',
      verified: true,
    });
    expect(await repo.read(FILE)).toBe(manifest(2));
  });

  it('is told of once, where the person who merged or reverted is looking', async () => {
    const { repo, pull } = await waiting();
    const addressOf = ({ number }) => `${github.url}/${repo.fullName}/pull/${number}`;
    const told = () => world.notices.filter(({ kind }) => kind === 'linked');
    const comment = async () => (await world.forge.comments(1)).at(-1).body;
    await skip(1);
    await world.stop();
    await world.start();
    expect(told()).toMatchObject([{ url: addressOf(pull) }]);
    expect(await comment()).toContain(`the edit went to <${told()[0].url}>`);

    repo.review(pull.number, 'reviewer');
    await skip(0.5);
    sync(4);
    calm(world);
    await skip(0.5);
    await outcome();
    expect(await comment()).not.toContain('Linked:');
    await world.revert('catalog');
    await skip(0.1);
    expect(told()[1].text).toContain('the undo waits in a linked pull request');
    expect(await comment()).toContain(`the undo went to <${addressOf(repo.pulls[1])}>`);
  });

  const push = (repo, { head }) =>
    repo.commit('developer', head.ref, { 'app/more.yaml': 'a: 1\n' });
  it.each([
    ['it expires', () => world.clock.advanceTo(now() + 2 * 3600_000), 'stale', 'expired'],
    [
      'a person closes it',
      (repo, { number }) => repo.closePull(number, 'developer'),
      'failed',
      'was closed',
    ],
    ['someone adds to its branch', push, 'stale', 'someone changed its linked pull request'],
  ])('is never merged once %s, even with an approval', async (_, happen, result, reason) => {
    const { repo, pull } = await waiting();
    await happen(repo, pull);
    if (pull.state === 'open') repo.review(pull.number, 'reviewer');
    expect(await outcome()).toMatchObject({
      result,
      written: 0,
      reason: expect.stringContaining(reason),
    });
    expect([states(repo), await repo.read(FILE)]).toEqual([['closed'], manifest(2)]);
  });

  it('is merged by a method that the ruleset allows', async () => {
    const { repo, pull } = await waiting((repo) => {
      repo.rulesets[0].rules[0].parameters.allowed_merge_methods = ['rebase'];
    });
    repo.review(pull.number, 'reviewer');
    await skip(0.5);
    expect(await repo.read(FILE)).toBe(manifest(4));
  });

  it.each(['fire', 'have paused'])(
    'is closed by the kill switch while the alerts %s (promise 11)',
    async (alerts) => {
      const { repo, pull } = await waiting();
      if (alerts === 'have paused') {
        calm(world);
        await world.until(async () => recoveredAt(await world.incident('catalog')));
      }
      engageInCluster(world);
      repo.review(pull.number, 'reviewer');
      await skip(0.1);
      expect([states(repo), await repo.read(FILE)]).toEqual([['closed'], manifest(2)]);
    },
  );

  it('is closed while the rules cannot be read, and opened again once they can (promise 11)', async () => {
    const { repo } = await waiting();
    await setSwitch('perhaps');
    expect(states(repo)).toEqual(['closed']);
    await setSwitch(false);
    expect(states(repo)).toEqual(['closed', 'open']);
  });

  it('is closed if it turns up after its claim has ended, and not before', async () => {
    const { repo, pull } = await waiting();
    await skip(6);
    expect(states(repo)).toEqual(['open']);
    const { title, body } = pull;
    await setSwitch(true);
    await setSwitch(false);
    expect(await outcome()).toMatchObject({ result: 'blocked' });
    const { forge } = await connect().open({ repository: repo.fullName });
    await forge.open({ branch: pull.head.ref, title, body });
    await skip(6);
    expect(states(repo)).toEqual(['closed', 'closed']);
  });

  it('fails at once where the rules refuse its branch too', async () => {
    await waiting((repo) => (repo.rulesets[0].conditions.ref_name.include = ['~ALL']));
    expect(await outcome()).toMatchObject({
      result: 'failed',
      reason: expect.stringContaining('let the App push neither to refs/heads/main nor to'),
    });
  });
});

describe('a manifest source that cannot be used', () => {
  beforeAll(async () => {
    const files = { [FILE]: manifest(2), 'values.yaml': 'a: [' };
    await github.createRepository('acme/closed', { files, app: false });
    await github.createRepository('acme/open', { files });
  });

  it('is a decline that names the cause, and the change to make by hand', async () => {
    await owned('acme/closed');
    expect((await world.record('catalog', 'diagnosis')).declined.reason).toMatch(
      /Flux Kustomization apps owns it, .*App \d+ is not installed on acme\/closed\. The change .* 2 → 4/,
    );
  });

  it('is found by the doctor', async () => {
    const manifests = [
      {},
      { repository: 'acme/closed' },
      // With a branch named, it is git that first needs a token.
      { branch: 'gone' },
      { path: 'apps' },
      { service: 'cart' },
      { keys: {} },
      { path: 'values.yaml', keys: {} },
      { path: 'apps', environment: 'staging' },
    ].map((fields) => ({ service: 'catalog', repository: 'acme/open', path: 'app', ...fields }));
    const findings = await checkManifests(
      readOnlyManifests(connect()),
      { manifests, services: [] },
      'production',
    );
    expect(faults(findings)).toEqual(
      [
        'is not installed on acme/closed',
        'has no refs/heads/gone',
        'there are no manifests at apps',
        'describes a workload named cart',
        'app is not a file',
        'values.yaml: it is not valid YAML',
      ].map((text) => expect.stringContaining(text)),
    );
  });
});
