import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { git, scratch } from '../support/command-line.ts';
import { startGitHub } from '../support/github/index.ts';
import { eventually, kubectl } from './support/cluster.ts';
import { ERROR_RATIO_QUERY, SATURATION_QUERY, startMonitoring } from './support/monitoring.ts';
import { ALERT_TOKEN, onGitHub, startPullcord } from './support/pullcord.ts';
import { deployShop } from './support/shop.ts';

const namespace = `loop-${Date.now().toString(36)}`;
const SOON = { window: '90s', sustain: '3s' };

const CATALOG = `
queries:
  - { name: error-rate, description: Failed requests., unit: ratio, promql: '${ERROR_RATIO_QUERY}' }
  - { name: saturation, description: Queued work., unit: ratio, promql: '${SATURATION_QUERY}' }
failureClasses:
  - name: bad-deploy
    description: A recent release broke the service.
    requires: [{ workload: recent-rollout }, { query: error-rate, above: 0.05 }]
  - name: overload
    description: There is more work than the replicas can take.
    requires: [{ query: saturation, above: 0.9 }]
actions:
  - name: roll-back
    description: Return to the previous release.
    failureClasses: [bad-deploy]
    tiers: [standard]
    blast: medium
    steps: [{ verb: rollback }]
    success: ${JSON.stringify({ query: 'error-rate', below: 0.01, ...SOON })}
    onMiss: stay
  - name: scale-up
    description: Add a replica.
    failureClasses: [overload]
    tiers: [standard]
    blast: low
    steps: [{ verb: scale, by: 1 }]
    success: ${JSON.stringify({ query: 'saturation', below: 0.85, ...SOON })}
`;

const settings = (prometheus = undefined) =>
  stringify({
    environments: { production: { namespaces: [namespace], prometheus } },
    defaultTier: 'standard',
    detection: { groupWait: '1s' },
  });

const deployment = async (name) =>
  JSON.parse(await kubectl('-n', namespace, 'get', 'deployment', name, '-o', 'json'));

/** Pullcord on the stand-in for GitHub, with real Prometheus and Alertmanager in front of it. */
async function operate() {
  const github = await startGitHub();
  onTestFinished(() => github.close());
  const repo = await github.createRepository('acme/ops', {
    collaborators: { oncall: 'write', reviewer: 'write' },
    files: {
      'pullcord.yaml': settings(),
      'catalogs/shop.yaml': CATALOG,
      'policies/default.yaml': 'live: { production: all }\ntiers: { standard: { floor: 0.6 } }\n',
      'policies/kill-switch.yaml': 'engaged: false\n',
    },
  });
  const pullcord = await startPullcord({ env: onGitHub(github, repo, scratch()) });
  github.webhookUrl = pullcord.webhookUrl;
  const { prometheusUrl, stop } = await startMonitoring({
    namespace,
    webhookUrl: pullcord.alertUrl,
    token: ALERT_TOKEN,
  });
  onTestFinished(stop);
  await repo.commit('oncall', 'monitoring', { 'pullcord.yaml': settings(prometheusUrl) });
  const { number } = await repo.openPull('oncall', 'monitoring');
  repo.review(number, 'reviewer');
  await repo.merge(number, 'oncall');

  const state = (pull, check) => repo.statuses(pull.head.sha)[`pullcord/${check}`]?.state;
  const pathOf = (pull, name) => `${pull.head.ref.replace('pullcord/', 'incidents/')}/${name}.yaml`;
  return {
    repo,
    pullcord,
    pathOf,
    async proposed() {
      const pull = await eventually(() => repo.pulls[1] ?? false);
      await eventually(() =>
        expect([state(pull, 'governance'), state(pull, 'approval')]).toEqual([
          'success',
          'pending',
        ]),
      );
      return pull;
    },
    async approve(pull) {
      repo.review(pull.number, 'reviewer');
      // Well inside the polling interval, so it is the signed webhook that does it.
      await eventually(() => expect(state(pull, 'approval')).toBe('success'), { timeout: 10_000 });
    },
    record: async (pull, name) =>
      parse(
        await eventually(async () => (await repo.read(pathOf(pull, name))) ?? false, {
          timeout: 100_000,
        }),
      ),
    async measure(query, workload) {
      const promql = query
        .replaceAll('{{namespace}}', namespace)
        .replaceAll('{{workload}}', workload);
      const response = await fetch(
        `${prometheusUrl}/api/v1/query?query=${encodeURIComponent(promql)}`,
      );
      return Number((await response.json()).data.result[0]?.value[1]);
    },
  };
}

describe('the loop, on a real cluster and the stand-in for GitHub', () => {
  let shop;
  beforeAll(async () => {
    shop = await deployShop(namespace);
  });
  afterAll(() => shop?.remove());

  it('rolls a bad release back once it is approved and merged, and not before', async () => {
    const { repo, pullcord, proposed, approve, record, measure } = await operate();
    const good = await deployment('cart');
    await shop.release('cart', { FAIL_RATE: 0.5 });
    const bad = await deployment('cart');

    const pull = await proposed();
    expect(pull.title).toContain('roll-back on cart');
    await approve(pull);
    expect(await measure(ERROR_RATIO_QUERY, 'cart')).toBeGreaterThan(0.05);
    const { generation, annotations } = bad.metadata;
    expect((await deployment('cart')).metadata).toEqual(
      expect.objectContaining({ generation, annotations }),
    );

    await repo.merge(pull.number, 'oncall');
    expect(await record(pull, 'outcome')).toMatchObject({ result: 'fixed', written: 1 });
    expect((await deployment('cart')).spec.template).toEqual(good.spec.template);
    expect(await measure(ERROR_RATIO_QUERY, 'cart')).toBeLessThan(0.01);
    expect(await record(pull, 'execution')).toMatchObject({ approvers: [{ login: 'reviewer' }] });

    expect(await pullcord.stop()).toBe(0);
    expect(pullcord.errors()).toEqual([]);
    expect(repo.pulls).toHaveLength(2);
    await git(repo.dir, 'fsck', '--strict');
  });

  it('scales, and a plain git revert and push restores the earlier count', async () => {
    const { repo, pullcord, pathOf, proposed, approve, record } = await operate();
    await shop.setLoad('inventory', 1.2);

    const pull = await proposed();
    expect(pull.title).toContain('scale-up on inventory');
    await approve(pull);
    expect((await deployment('inventory')).spec.replicas).toBe(1);
    await repo.merge(pull.number, 'oncall', { method: 'squash' });
    expect(await record(pull, 'outcome')).toMatchObject({ result: 'fixed' });
    expect((await deployment('inventory')).spec.replicas).toBe(2);

    await shop.setLoad('inventory', 0);
    const clone = scratch();
    await git(clone, 'clone', repo.cloneUrl('oncall'), '.');
    const merged = await git(clone, 'log', '-1', '--format=%H', '--', pathOf(pull, 'proposal'));
    await git(clone, 'revert', '--no-edit', merged);
    // Pullcord may be committing the recovery at the same moment.
    await eventually(() => git(clone, 'pull', '--rebase').then(() => git(clone, 'push')));

    expect(await record(pull, 'undo')).toMatchObject({ result: 'undone' });
    expect((await deployment('inventory')).spec.replicas).toBe(1);
    expect(await pullcord.stop()).toBe(0);
    expect(pullcord.errors()).toEqual([]);
    await git(repo.dir, 'fsck', '--strict');
  });
});
