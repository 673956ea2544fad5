import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { describeRevert, merge } from '../../src/commands/review.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { githubWorld } from '../support/github-world.ts';
import { memoryRepository } from '../support/memory-repository.ts';
import { commitFiles, localWorld, SHOP_FILES, shopFiles } from '../support/world.ts';

const route = (name, fields) => ({ name, type: 'webhook', ...fields });
const ROUTES = [
  route('team'),
  route('lead', { escalation: true }),
  route('checkout', { owners: ['team-checkout'] }),
];
const settings = {
  detection: { settle: '1m' },
  notifications: { routes: ROUTES, remindAfter: '3m', escalateAfter: '4m' },
};
const SHOP = SHOP_FILES['catalogs/shop.yaml'];
const LAG = 90 * SECOND;

/** As under Prometheus, the error rate and the alerts stay up for a while after their cause has gone. */
async function laggingWorld(files = {}) {
  const windowed = SHOP.replace(/shop_error_ratio\S+/, '$&[90s]');
  const world = await localWorld({ settings, files: { 'catalogs/shop.yaml': windowed, ...files } });
  const { shop } = world;
  const [{ range }, active] = [shop.telemetry, shop.activeAlerts.bind(shop)];
  shop.telemetry.range = async (query, span) => {
    const series = await range(query.replace('[90s]', ''), span);
    const service = /"(\w+)"/.exec(query)[1];
    for (const sample of query.endsWith(']') ? (series[0]?.samples ?? []) : [])
      for (let at = sample.at - LAG; at < sample.at; at += 10 * SECOND)
        sample.value = Math.max(sample.value, shop.errorRatio(service, at) ?? 0);
    return series;
  };
  const lastSeen = new Map();
  shop.activeAlerts = (service, now) => {
    for (const alert of active(service, now))
      lastSeen.set(JSON.stringify(alert.labels), { service, alert, now });
    return [...lastSeen.values()]
      .filter((seen) => seen.service === service && now - seen.now < LAG)
      .map(({ alert }) => alert);
  };
  return world;
}

function setImage({ shop }, version, manager = 'kubectl') {
  const image = `shop/search:${version}`;
  const edit = ({ spec }) => (spec.template.spec.containers[0].image = image);
  shop.cluster.edit(shopRef('search'), edit, manager);
}

function restart({ shop, clock }, service) {
  const annotations = { 'kubectl.kubernetes.io/restartedAt': new Date(clock.now()).toISOString() };
  const edit = ({ spec }) => (spec.template.metadata.annotations = annotations);
  shop.cluster.edit(shopRef(service), edit, 'kubectl-rollout');
}

async function badRelease(world) {
  world.shop.release('search', 'shop/search:2', { defect: 'errors' });
  const pull = await world.pull('search');
  await world.pass('20s');
  return pull;
}

const heard = ({ notices }) => notices.map((notice) => `${notice.route} ${notice.kind}`);
const closed = (world, service = 'search') =>
  world.until(async () => {
    const incident = await world.incident(service);
    return incident.resolution && incident;
  });
const say = async (world, verb, service, ...words) =>
  world.noticed(await sendCommand(await world.context(), undefined, verb, service, words));
const comments = async ({ forge }, { number }) =>
  (await forge.comments(number)).map(({ body }) => body).join('\n');

describe('a fix by hand', () => {
  it('closes the pull request at once, is waited for, and is credited everywhere', async () => {
    const world = await laggingWorld();
    const pull = await badRelease(world);
    setImage(world, '1.0.0');
    await world.pass('5s');
    expect(await world.forge.openPulls()).toEqual([]);
    const said =
      /Deployment shop\/search was edited by kubectl at .*shop\/search:2 to shop\/search:1\.0\.0, which undid the change that was blamed/;
    expect((await world.attempt('search')).outcome.reason).toMatch(said);

    const { attempts, resolution, path } = await closed(world);
    expect(attempts).toHaveLength(1);
    expect(resolution.credited).toMatchObject([{ by: 'kubectl', undoes: true }]);
    expect(heard(world)).toEqual(['team proposed', 'team resolved']);
    expect(world.notices[1].text).toMatch(said);
    expect(await comments(world, pull)).toMatch(/edited by kubectl[^]*it recovered after that/);
    const { oid } = await world.app.records.latest.entry(`${path}/postmortem.md`);
    expect(await world.repository.readBlob(oid)).toContain('It recovered after a change');
    expect((await world.log()).at(-1)).toMatch(said);
  });

  it('that goes forward is never offered for rollback while its alert lags', async () => {
    const world = await laggingWorld();
    await badRelease(world);
    setImage(world, '3', 'argocd-controller');
    const { attempts, resolution } = await closed(world);
    expect(attempts).toHaveLength(1);
    expect(resolution.credited).toMatchObject([{ by: 'argocd-controller' }]);
    expect(resolution.credited[0].undoes).toBeUndefined();
  });

  it.each([
    ['crash', 30 * SECOND],
    ['errors', 3 * MINUTE],
  ])('that does not help (%s) gets its rollback soon, and no credit', async (defect, within) => {
    const world = await laggingWorld();
    await badRelease(world);
    const shippedAt = world.clock.now();
    world.shop.release('search', 'shop/search:3', { defect });
    const { at, choice } = await world.record('search', 'diagnosis', 2);
    expect(choice.action).toBe('roll-back');
    expect(at - shippedAt).toBeLessThanOrEqual(within);

    setImage(world, '1.0.0');
    const { resolution } = await closed(world);
    expect(resolution.changed).toHaveLength(2);
    expect(resolution.credited).toMatchObject([{ fields: [{ to: 'shop/search:1.0.0' }] }]);
  });

  it('that puts a ConfigMap back is credited with the restart that it needed', async () => {
    const restore = readFileSync('demo/catalogs/settings.yaml', 'utf8').replace(
      '- log: own-errors',
      '- workload: crash-looping',
    );
    const world = await laggingWorld({ 'catalogs/settings.yaml': restore });
    const { cluster } = world.shop;
    const map = { kind: 'ConfigMap', namespace: 'shop', name: 'flags' };
    cluster.put('ConfigMap', {
      metadata: { namespace: 'shop', name: 'flags' },
      data: { MODE: 'safe' },
    });
    cluster.edit(shopRef('search'), ({ spec }) => {
      spec.template.spec.containers[0].envFrom = [{ configMapRef: { name: 'flags' } }];
    });
    cluster.crashOn('turbo');
    await world.pass('2h');
    cluster.edit(map, ({ data }) => (data.MODE = 'turbo'), 'helm');
    restart(world, 'search');
    expect((await world.pull('search')).title).toContain('restore');

    cluster.edit(map, ({ data }) => (data.MODE = 'safe'), 'kubectl-edit');
    await world.pass('10s');
    expect(await world.forge.openPulls()).toEqual([]);
    restart(world, 'search');
    const { attempts, resolution } = await closed(world);
    expect(attempts).toHaveLength(1);
    expect(resolution.credited).toMatchObject([{ target: map, undoes: true }, { restart: true }]);
  });

  it('is credited after the pull request was closed, though Pullcord was down for it', async () => {
    const world = await localWorld({ settings });
    world.shop.setLoad('search', 2.4);
    const pull = await world.pull('search');
    await world.noticed(await world.forge.update(pull.number, { state: 'closed' }));
    await world.pass('20s');
    await world.stop();
    world.shop.cluster.edit(shopRef('search'), ({ spec }) => (spec.replicas = 5), 'kubectl');
    await world.start();
    await closed(world);
    expect(await comments(world, pull)).toMatch(/recovered after.*replicas went from 2 to 5/);
    expect(heard(world)).toEqual(['team proposed', 'team resolved']);
  });

  it('in git pages nobody while it waits to be synced', async () => {
    const gitops = memoryRepository();
    const manifest = (replicas) => ({
      'app/search.yaml': `apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: search\nspec:\n  replicas: ${replicas}\n`,
    });
    await commitFiles(gitops, manifest(2));
    const world = await localWorld({
      settings,
      repositories: { gitops },
      files: {
        'catalogs/git.yaml': 'manifests: [{ service: search, repository: gitops, path: app }]',
      },
    });
    const sync = (edit) => world.shop.cluster.edit(shopRef('search'), edit, 'argocd-controller');
    sync(({ metadata }) => {
      metadata.annotations['argocd.argoproj.io/tracking-id'] = 'shop:apps/Deployment:shop/search';
    });
    world.shop.setLoad('search', 2.4);
    await world.pull('search');
    await commitFiles(gitops, manifest(6), world.clock.now());
    await world.pass('2m');
    expect(await world.forge.openPulls()).toEqual([]);
    sync(({ spec }) => (spec.replicas = 6));
    await closed(world);
    expect(heard(world)).toEqual(['team proposed', 'team resolved']);
    expect(world.notices[1].text).toContain('edited by argocd-controller');
  });

  it('is credited after a decline', async () => {
    const world = await localWorld({ settings });
    world.shop.breakOutside('search');
    await world.record('search', 'diagnosis');
    restart(world, 'search');
    await world.pass('10s');
    world.shop.mend('search');
    await closed(world);
    expect(heard(world)).toEqual(['team declined', 'team resolved']);
    expect(world.notices[1].text).toContain('shop/search was restarted by kubectl-rollout');
  });

  it('elsewhere, or that leaves the fix as good as before, closes nothing', async () => {
    const world = await localWorld({ settings });
    const pull = await badRelease(world);
    world.shop.cluster.edit(shopRef('search'), ({ spec }) => (spec.replicas = 3), 'kubectl');
    restart(world, 'cart');
    await world.pass('70s');
    await world.noticed(await world.forge.merge(pull));
    const { attempts, resolution } = await closed(world);
    expect([attempts.length, resolution.credited]).toEqual([1, undefined]);
    expect(world.notices.at(-1).text).toContain('roll-back fixed it');
  });
});

describe('those who were called', () => {
  it.each([
    ['kept', (state) => state],
    ['lost', () => stateInMemory()],
  ])('are stood down once, after a restart that %s the disk', async (_what, stateAfter) => {
    const world = await localWorld({ settings });
    await badRelease(world);
    await world.pass('4m');
    setImage(world, '1.0.0');
    await world.pass('30s');
    await world.stop();
    world.state = stateAfter(world.state);
    await world.start();
    await closed(world);
    await world.stop();
    await world.start();
    expect(
      heard(world)
        .filter((each) => each.endsWith('resolved'))
        .sort(),
    ).toEqual(['lead resolved', 'team resolved']);
  });

  it('are stood down during a mute, on the word of a person', async () => {
    const world = await localWorld({ settings });
    await badRelease(world);
    await say(world, 'mute', 'search', '1h');
    await say(world, 'resolve', 'search');
    expect(heard(world)).toEqual(['team proposed', 'team resolved']);
    expect(world.notices[1].text).toContain('Closed. oncall called it resolved.');
  });

  it('are not joined by a route that was added afterwards', async () => {
    const world = await localWorld({
      settings: { ...settings, notifications: { routes: [ROUTES[2]] } },
    });
    await badRelease(world);
    setImage(world, '1.0.0');
    await world.pass('30s');
    await world.commit({ 'pullcord.yaml': shopFiles({ settings })['pullcord.yaml'] });
    await closed(world);
    expect(heard(world)).toEqual([]);
  });

  it('are not reminded of a proposal whose alerts have cleared', async () => {
    const world = await localWorld({ settings: { ...settings, detection: { settle: '5m' } } });
    world.shop.setLoad('search', 2.4);
    await world.pull('search');
    world.shop.setLoad('search', 0.8);
    await closed(world);
    expect(heard(world)).toEqual(['team proposed', 'team resolved']);
  });

  it('on Slack read only once that the fix worked', async () => {
    const routes = [
      route('team', { type: 'slack' }),
      route('lead', { type: 'slack', escalation: true }),
    ];
    const world = await localWorld({
      settings: { ...settings, notifications: { routes, remindAfter: '1m', escalateAfter: '2m' } },
    });
    await badRelease(world);
    await world.pass('2m');
    const before = world.notices.length;
    await world.merge('search');
    await closed(world);
    expect(heard(world).slice(before)).toEqual(['team outcome', 'lead resolved']);
  });
});

describe('a revert', () => {
  const WARNING = 'This brings back the change that was blamed for HighErrorRate';

  it('says what it brings back on the local forge, and that changes nothing', async () => {
    const world = await localWorld({ settings });
    await badRelease(world);
    await world.merge('search');
    const { id } = await closed(world);
    const commits = await world.log();
    const text = await describeRevert(await world.context(), id);
    expect(text).toContain(WARNING);
    expect(text).toContain('revision 1 (shop/search:1.0.0) → revision 2 (shop/search:2)');
    expect(text).toContain('image went from shop/search:1.0.0 to shop/search:2');
    expect(await world.log()).toEqual(commits);
  });

  it("says so in GitHub's check and comment", async () => {
    const world = await githubWorld({ webhooks: false, skipIdleFetches: true });
    world.shop.release('search', 'shop/search:2', { defect: 'errors' });
    const { number } = await world.pull('search');
    await world.noticed();
    await world.approveAndMerge(number);
    await world.record('search', 'execution');
    const revert = await world.repo.revertPull(number, 'oncall');
    const { governance } = await world.checks(revert.number);
    expect(governance).toMatchObject({ state: 'success', description: WARNING });
    expect(JSON.stringify(world.repo.comments(revert.number))).toContain('What was blamed');
  });

  it('that restores a temporary action is told of, once', async () => {
    const temporary = SHOP.replace('    blast: low\n', '$&    expiresAfter: 10m\n');
    const world = await localWorld({ settings, files: { 'catalogs/shop.yaml': temporary } });
    world.shop.setLoad('search', 2.4);
    await world.merge('search');
    await world.pass('11m');
    await world.stop();
    await world.start();
    const [pull] = await world.forge.openPulls();
    expect(world.notices.filter(({ kind }) => kind === 'restore')).toMatchObject([
      { route: 'team', url: pull.url, text: expect.stringContaining('was meant to last 10m') },
    ]);
    expect(await merge(await world.context(), String(pull.number))).toMatch(
      /replicas 4 → 2[^]*made for HighSaturation, which may fire again/,
    );
  });
});
