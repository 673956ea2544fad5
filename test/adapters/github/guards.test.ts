import { createHmac } from 'node:crypto';
import { beforeAll, describe, expect, it } from 'vitest';
import { sharedWorld } from '../../support/github-world.ts';

// The cases that any forge shows alike are in test/stages/reconcile/guards.test.ts.

const CHECKS = ['pullcord/governance', 'pullcord/approval'];

describe('on GitHub, none of these reaches the cluster', () => {
  const shared = sharedWorld({
    webhooks: false,
    policy: { approvals: { reversible: 2 } },
    settings: { notifications: { routes: [{ name: 'team', type: 'webhook' }] } },
  });

  beforeAll(() => {
    const { repo, github } = shared.world;
    repo.addRuleset({
      bypass_actors: [
        { actor_type: 'Integration', actor_id: github.app.id, bypass_mode: 'always' },
      ],
      rules: [
        {
          type: 'required_status_checks',
          parameters: {
            required_status_checks: CHECKS.map((context) => ({ context })),
            strict_required_status_checks_policy: false,
          },
        },
      ],
    });
  });

  /** A blocked proposal is made afresh, so each case has a pull request of its own. */
  async function offered() {
    const pull = await shared.world.overload();
    const attempt = (await shared.world.incident('catalog')).attempts.at(-1);
    return { ...shared.world, number: pull.number, pull, attempt };
  }

  async function expectBlocked({ attempt }, why) {
    const { world } = shared;
    await world.noticed();
    expect(await world.record('catalog', 'outcome', attempt.number)).toMatchObject({
      result: 'blocked',
      reason: expect.stringMatching(why),
    });
    expect(world.shop.cluster.writes).toEqual([]);
    expect(world.notices).toContainEqual(
      expect.objectContaining({ id: expect.stringContaining(`/${attempt.number}/outcome`) }),
    );
  }

  it('a webhook with a bad signature', async () => {
    const { repo, github, number, heard, noticed, shop } = await offered();
    await noticed();
    const body = JSON.stringify(repo.eventPayload(number, { action: 'closed' }));
    const deliver = async (secret) => {
      const signature = createHmac('sha256', secret).update(body).digest('hex');
      const headers = {
        ...{ 'content-type': 'application/json', 'x-github-event': 'pull_request' },
        ...{ 'x-github-delivery': '1', 'x-hub-signature-256': `sha256=${signature}` },
      };
      return (await fetch(shared.world.webhookUrl, { method: 'POST', headers, body })).status;
    };
    const before = heard.count;
    expect([await deliver('development'), heard.count]).toEqual([400, before]);
    expect([await deliver(github.app.webhookSecret), heard.count]).toEqual([200, before + 1]);
    await noticed();
    expect(shop.cluster.writes).toEqual([]);
  });

  it('a delivery that is larger than any which GitHub sends', async () => {
    const body = Buffer.alloc(25 * 2 ** 20 + 1);
    const response = await fetch(shared.world.webhookUrl, { method: 'POST', body });
    expect(await response.text()).toContain('larger than 25 MiB');
  });

  it('a forged green status', async () => {
    const offer = await offered();
    const { repo, pull, number, checks } = offer;
    const forge = () =>
      repo.setStatus(pull.head.sha, 'oncall', { context: CHECKS[1], state: 'success' });
    forge();
    await shared.world.pass('2m');
    expect((await checks(number)).approval.state).toBe('pending');
    forge();
    await repo.merge(number, 'oncall');
    await expectBlocked(offer, /0 of 2 approvals/);
  });

  it('a merge past red checks', async () => {
    const offer = await offered();
    const { repo, pull, number, checks } = offer;
    await repo.commit('oncall', pull.head.ref, { 'NOTES.md': 'While I am here.\n' });
    for (const login of ['reviewer', 'lead']) repo.review(number, login);
    expect(await checks(number)).toMatchObject({
      governance: { state: 'failure' },
      approval: { state: 'success' },
    });
    await expect(repo.merge(number, 'oncall')).rejects.toThrow(/is failing/);
    await repo.merge(number, 'admin', { bypass: true });
    await expectBlocked(offer, /also changes NOTES.md/);
  });

  // One pull request, asked for by lead, gathers each worthless approval in turn.
  describe('beside one real approval of the two needed', () => {
    let offer;
    beforeAll(async () => {
      const { world } = shared;
      const { number } = await world.overload();
      await world.noticed(world.repo.comment(number, 'lead', '/pullcord propose scale-up add=3'));
      await world.until(async () =>
        world.repo.pulls.at(-1).body.includes('`lead` asked for this change'),
      );
      offer = await offered();
      world.repo.review(offer.number, 'reviewer');
      world.repo.setRole('helper[bot]', 'write');
    });

    async function expectOneApproval() {
      const { repo, number, checks, shop } = offer;
      expect(await checks(number)).toMatchObject({
        governance: { state: 'success' },
        approval: { state: 'pending', description: '1 of 2 approvals' },
      });
      await expect(repo.merge(number, 'oncall')).rejects.toThrow(/pullcord\/approval" is pending/);
      expect(shop.cluster.writes).toEqual([]);
    }

    it.each([
      ['an approval from a reader', 'reader'],
      ['an approval from a bot', 'helper[bot]'],
      ['an approval from the requester', 'lead'],
      ['one person twice', 'reviewer'],
    ])('%s', async (_name, login) => {
      offer.repo.review(offer.number, login);
      await expectOneApproval();
    });

    it('an approval that was dismissed', async () => {
      const { repo, number, checks } = offer;
      repo.review(number, 'admin');
      repo.review(number, 'admin', 'COMMENTED');
      expect((await checks(number)).approval.description).toBe('Approved by reviewer, admin');
      repo.dismiss(number, 'admin');
      await expectOneApproval();
    });

    it('an approval for older content', async () => {
      const { repo, pull, number } = offer;
      await repo.commit('oncall', pull.head.ref, { 'TERMS.md': 'Only with this.\n' });
      repo.review(number, 'admin');
      // The real approval is of another commit too, but of the same content.
      await repo.commit('oncall', pull.head.ref, { 'TERMS.md': null });
      await expectOneApproval();
    });

    it("all of those, and an admin's merge past the ruleset", async () => {
      await offer.repo.merge(offer.number, 'admin', { bypass: true });
      await expectBlocked(offer, /^1 of 2 approvals$/);
    });
  });
});
