import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { parseAddress } from '../../../src/adapters/github/address.ts';
import { tokenClient } from '../../../src/adapters/github/client.ts';
import { remoteObjects } from '../../../src/adapters/github/objects.ts';
import { pullReader } from '../../../src/adapters/github/pulls.ts';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { audit } from '../../../src/commands/audit/audit.ts';
import { judgeConfig } from '../../../src/commands/doctor/config.ts';
import { environmentToRun } from '../../../src/commands/shared/environment.ts';
import { status } from '../../../src/commands/status.ts';
import { encodeRecord } from '../../../src/core/api/v1/codec.ts';
import {
  RulesReview,
  rulesReviewPath,
  takenAsWritten,
} from '../../../src/core/api/v1/rules-review.ts';
import { DAY } from '../../../src/core/base/time.ts';
import { changeTree } from '../../../src/store/git/tree.ts';
import { Snapshot } from '../../../src/store/snapshot.ts';
import { sharedWorld } from '../../support/github-world.ts';
import { commitFiles, localWorld, shopFiles } from '../../support/world.ts';

const settings = { notifications: { routes: [{ name: 'team', type: 'webhook' }] } };
const TEAM = { singleOperator: false };
const POLICY = 'policies/default.yaml';
const SWITCH = 'policies/kill-switch.yaml';
const policyWith = (fields) => ({
  [POLICY]: shopFiles({ policy: { ...TEAM, ...fields } })[POLICY],
});
const told = ({ notices }) =>
  notices.splice(0).flatMap(({ kind, text }) => (kind === 'trouble' ? text : []));
const inForce = async ({ app }) => (await app.records.latest.rules()).config;
const policyOf = async (world) => (await inForce(world)).policies.get('production');
const hours = async (world) => (await policyOf(world)).expiry / 3_600_000;
const audited = ({ app: { records } }, options) =>
  audit(records.repository, records.latest.commit, options);
const recordsOf = async ({ app }) => (await app.records.latest.list('incidents/rules')).length;

const forged = (commit) => encodeRecord(RulesReview, { at: 0, ...takenAsWritten(commit) });

async function restart(world, after = 0, overrides = {}) {
  await world.stop();
  world.clock.advanceTo(world.clock.now() + after);
  await world.start(overrides);
  await world.pass('1m');
}

async function push(world, files) {
  const commit = await world.commit(files);
  await world.pass('1m');
  return commit;
}

describe('a change of rules that is pushed with no pull request', () => {
  it('loosens nothing, and shows in the log, the status and the audit with no route', async () => {
    const world = await localWorld({ policy: { ...TEAM, live: {} } });
    const commit = (await push(world, policyWith({ live: { production: 'all' } }))).slice(0, 12);
    world.shop.setLoad('catalog', 2.4);
    expect((await world.pull('catalog')).title).toMatch(/dry run/i);

    expect(world.logs).toContainEqual(
      expect.objectContaining({ level: 'warn', reason: expect.stringContaining(commit) }),
    );
    expect((await status(await world.context())).text).toMatch(
      /not in force.*live changes to every/,
    );
    expect(judgeConfig(await world.app.records.latest.rules(), '')).toMatchObject([
      {},
      { message: 'A change of rules skipped review.' },
    ]);
    const { findings, notes } = await audited(world);
    expect(findings).toMatchObject([{ kind: 'unreviewed', record: POLICY }]);
    expect(notes).toMatchObject([{ message: expect.stringContaining(commit) }]);
  });

  it('tightens at once, beside what it would loosen', async () => {
    const world = await localWorld({ policy: TEAM });
    await world.commit(policyWith({ live: {}, expiry: '9h' }));
    expect(await policyOf(world)).toMatchObject({ live: {} });
    expect(await hours(world)).toBe(2);
  });

  it('cannot make its author the single operator, even in two steps during a stop', async () => {
    const world = await localWorld({ policy: TEAM, settings });
    await world.stop();
    for (const expiry of ['2h', '9h'])
      await commitFiles(world.repository, policyWith({ singleOperator: true, expiry }));
    await restart(world, 2 * DAY);
    expect(await policyOf(world)).toMatchObject(TEAM);
    expect(await hours(world)).toBe(2);
    expect(told(world)).toHaveLength(2);
    await restart(world, 2 * DAY, { state: stateInMemory() });
    expect([await hours(world), told(world)]).toEqual([2, []]);
  });

  it('cannot take away the routes that hear of it', async () => {
    const world = await localWorld({ policy: TEAM, settings });
    await push(world, shopFiles({ policy: TEAM }));
    expect(told(world)).toEqual([
      expect.stringMatching(/no pull request: pullcord.yaml.*not in force/),
    ]);
  });

  it('engages the kill switch with no notice, and cannot lift it', async () => {
    const world = await localWorld({ policy: TEAM, settings });
    await push(world, { [SWITCH]: 'engaged: true\n' });
    expect([told(world), (await audited(world)).findings]).toEqual([[], []]);
    await push(world, { [SWITCH]: 'engaged: false\n' });
    expect((await inForce(world)).killSwitch.engaged).toBe(true);
  });

  it('leaves nothing waiting once it is reverted, and stays in the audit', async () => {
    const world = await localWorld({ policy: TEAM });
    await push(world, policyWith({ expiry: '9h' }));
    await push(world, policyWith({}));
    expect((await world.app.records.latest.rules()).waiting).toBeUndefined();
    expect(await audited(world)).toMatchObject({ findings: [], notes: { length: 2 } });
  });

  it('gains nothing by breaking the rules first', async () => {
    const world = await localWorld({ policy: TEAM });
    await push(world, { [POLICY]: 'tiers: [' });
    await push(world, policyWith({ expiry: '9h' }));
    expect(await hours(world)).toBe(2);
  });

  it.each([
    ['removed', () => ({ 'incidents/rules/000001.yaml': null })],
    ['damaged', () => ({ 'incidents/rules/000002.yaml': 'nonsense' })],
    ['forged', (commit) => ({ 'incidents/rules/000002.yaml': forged(commit) })],
  ])('gains nothing when the record of reviews is %s with it', async (_how, tamper) => {
    const world = await localWorld({ policy: TEAM });
    world.shop.setLoad('catalog', 2.4);
    const pull = await world.pull('catalog');
    await world.stop();
    const commit = await commitFiles(world.repository, policyWith({ singleOperator: true }));
    await commitFiles(world.repository, tamper(commit));
    await world.forge.merge(pull);
    await restart(world);
    expect(await world.record('catalog', 'outcome')).toMatchObject({ result: 'blocked' });
    expect(await policyOf(world)).toMatchObject(TEAM);
    expect((await audited(world)).findings.map(({ record }) => record)).toContainEqual(
      expect.stringContaining('incidents/rules/'),
    );
  });

  it('is put in force by whoever runs Pullcord naming its commit, which the audit reports', async () => {
    const world = await localWorld({ policy: TEAM });
    const commit = await push(world, policyWith({ singleOperator: true }));
    await restart(world, 0, { acceptRules: 'f'.repeat(12) });
    expect(await policyOf(world)).toMatchObject(TEAM);
    await restart(world, 0, { acceptRules: commit.slice(0, 12) });
    expect(await policyOf(world)).toMatchObject({ singleOperator: true });
    expect((await audited(world)).findings).toMatchObject([
      { kind: 'unreviewed', message: expect.stringContaining('Whoever runs Pullcord') },
    ]);
  });

  it("is a single operator's own business, until they make it a team's", async () => {
    const world = await localWorld({ settings });
    await world.commit(policyWith({ singleOperator: true, expiry: '9h' }));
    expect([await hours(world), await recordsOf(world), told(world)]).toEqual([9, 0, []]);
    await push(world, policyWith({ expiry: '9h' }));
    await push(world, policyWith({ expiry: '10h' }));
    expect(await hours(world)).toBe(9);
  });
});

describe("a team's rules", () => {
  const author = { name: 'oncall', email: 'oncall@shop.example' };

  /** Approved pull requests, on a history that the test is free to rewrite. */
  async function teamWorld() {
    const world = await localWorld({ policy: TEAM });
    const { repository: git, clock } = world;
    const tip = () => git.fetch(git.main);
    const write = async (from, files, parents) => {
      const tree = await changeTree(git, (await git.readCommit(from)).tree, files);
      return git.writeCommit({ tree, parents, message: 'Change\n', author, at: clock.now() });
    };
    const moveTo = async (commit) => {
      await git.push(git.main, await tip(), commit);
      await world.noticed();
      await world.pass('1m');
    };
    const pulls = [];
    const person = (login) => ({ id: login, login, bot: false });
    const forge = {
      ...world.forge,
      pullsThatMerged: async (commit) =>
        pulls.flatMap(({ head, number }) => (head === commit ? number : [])),
      pull: async (number) => pulls[number - 1],
      mergeBase: async ({ base }) => base,
      reviews: async (number) => [
        { by: person('reviewer'), state: 'approved', at: 0, commit: pulls[number - 1].head },
      ],
      member: async (account) => ({ ...account, canWrite: true, verified: true, teams: [] }),
    };
    await restart(world, 0, { forge });
    const approved = async (files) => {
      const [base, by] = [await tip(), person('oncall')];
      const head = await write(base, files, [base]);
      const merge = { by, at: clock.now() };
      pulls.push({ number: pulls.length + 1, base, head, author: by, merge });
      await moveTo(head);
      return head;
    };
    return { world, forge, tip, write, moveTo, approved };
  }

  it.each([
    ['a force push', async (_team, loosened) => loosened],
    [
      'a merge from a stale clone',
      async ({ tip, write }, loosened) =>
        write(await tip(), policyWith({ expiry: '9h' }), [loosened, await tip()]),
    ],
  ])('do not get a reverted pull request back from %s', async (_how, bringBack) => {
    const team = await teamWorld();
    const loosened = await team.approved(policyWith({ expiry: '9h' }));
    expect(await hours(team.world)).toBe(9);
    await team.approved(policyWith({}));
    await team.moveTo(await bringBack(team, loosened));
    expect(await hours(team.world)).toBe(2);
    expect((await team.world.app.records.latest.rules()).waiting).toHaveLength(1);
  });

  it('keep an approved change that a pull into a stale clone brings along', async () => {
    const { world, tip, write, moveTo, approved, forge } = await teamWorld();
    const stale = await tip();
    await world.stop();
    await approved(policyWith({ expiry: '9h' }));
    const notes = { 'notes.md': 'Notes' };
    await moveTo(
      await write(await tip(), notes, [await write(stale, notes, [stale]), await tip()]),
    );
    await restart(world, 0, { forge });
    expect(await hours(world)).toBe(9);
  });

  it('can be read from a new clone after history is squashed', async () => {
    const { world, tip, write, moveTo } = await teamWorld();
    const root = await write(await tip(), {}, []);
    await moveTo(root);
    const { number, review } = await world.app.records.latest.lastReview();
    expect([number, review]).toMatchObject([2, { commit: root, reviewed: root, skipped: [] }]);
  });

  it('let a process start for an environment that was named while none ran', async () => {
    const world = await localWorld({ policy: TEAM });
    await world.stop();
    const environments = { eu: { namespaces: ['shop'] } };
    const files = shopFiles({ policy: { ...TEAM, live: {} }, settings: { environments } });
    const commit = await commitFiles(world.repository, files);
    const head = new Snapshot(world.repository, commit);
    expect(await environmentToRun(head, undefined)).toBe('production');
    await expect(environmentToRun(head, 'us')).rejects.toThrow('Name an environment');
    await restart(world, 0, {
      environment: await environmentToRun(head, 'eu'),
      acceptRules: commit,
    });
    world.shop.setLoad('catalog', 2.4);
    await world.pull('catalog');
    expect((await world.incident('catalog')).opening.environment).toBe('eu');
  });
});

it('never loosens, over any run of pushes, tampering and restarts', async () => {
  const change = fc.record({
    expiry: fc.integer({ min: 1, max: 8 }),
    singleOperator: fc.boolean(),
    tamper: fc.constantFrom('no', 'remove', 'forge'),
    stopped: fc.boolean(),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(change, { minLength: 2, maxLength: 5 }), async (changes) => {
      const world = await localWorld({ policy: { ...TEAM, expiry: '6h' } });
      const commit = (files) => commitFiles(world.repository, files, world.clock.now());
      let least = 6;
      for (const { expiry, singleOperator, tamper, stopped } of changes) {
        const number = (await world.app.records.latest.lastReview()).number;
        if (stopped) await world.stop();
        const pushed = await commit(policyWith({ singleOperator, expiry: `${expiry}h` }));
        if (tamper === 'remove') await commit({ [rulesReviewPath(number)]: null });
        if (tamper === 'forge') await commit({ [rulesReviewPath(number + 1)]: forged(pushed) });
        await (stopped ? world.start() : world.noticed());
        await world.pass(tamper === 'no' ? '40s' : '12m');
        least = Math.min(least, expiry);
        expect([await hours(world), (await policyOf(world)).singleOperator]).toEqual([
          least,
          false,
        ]);
      }
      await world.stop();
    }),
    { numRuns: 10 },
  );
});

describe('on GitHub', () => {
  const shared = sharedWorld({
    webhooks: false,
    settings: { ...settings, learning: { winsForAutoMerge: 1, draftRunbooks: false } },
  });
  const PAST = [expect.stringMatching(/^oncall merged a change to the rules past its checks/)];
  let branches = 0;

  async function open(files) {
    const { repo } = shared.world;
    await repo.commit('oncall', `rules-${++branches}`, files);
    return (await repo.openPull('oncall', `rules-${branches}`)).number;
  }

  async function pushToMain(files) {
    const { world } = shared;
    await world.noticed(await world.repo.commit('oncall', 'main', files));
    await world.pass('1m');
    told(world);
  }

  it.each([
    ['merge', 3],
    ['squash', 4],
    ['rebase', 5],
  ])('an approved change is in force at once after a %s', async (method, expiry) => {
    const { world } = shared;
    const number = await open(policyWith({ expiry: '99h' }));
    await world.repo.commit('oncall', `rules-${branches}`, policyWith({ expiry: `${expiry}h` }));
    await world.approveAndMerge(number, { method });
    expect([await hours(world), told(world)]).toEqual([expiry, []]);
    const record = await world.repo.read(`incidents/rules/00000${await recordsOf(world)}.yaml`);
    expect(parse(record).passed).toMatchObject({ approvers: [{ login: 'reviewer' }] });
  });

  it('a change that is merged past its checks waits, and the dashboard says so', async () => {
    const { world } = shared;
    await world.noticed(await world.repo.merge(await open(policyWith({ expiry: '6h' })), 'oncall'));
    await world.pass('1m');
    expect([await hours(world), told(world)]).toEqual([5, PAST]);
    expect(world.repo.issues.map(({ body }) => body).join()).toContain('proposals up to 6h old');
  });

  it('engaging the kill switch by pull request accepts nothing else', async () => {
    const { world } = shared;
    await world.noticed(
      await world.repo.merge(await open({ [SWITCH]: 'engaged: true\n' }), 'oncall'),
    );
    expect([await hours(world), (await inForce(world)).killSwitch.engaged]).toEqual([5, true]);
  });

  it('the next pull request lists what waits, and accepts it on an approval given since', async () => {
    const { world } = shared;
    const number = await open({ [SWITCH]: 'engaged: false\n' });
    world.repo.review(number, 'reviewer');
    await world.pass('5s');
    await pushToMain(policyWith({ expiry: '7h' }));
    expect((await world.checks(number)).approval.state).toBe('pending');
    expect(
      world.repo
        .comments(number)
        .map(({ body }) => body)
        .join(),
    ).toMatch(/also accepts what has skipped review.*proposals up to 7h old/s);
    await world.approveAndMerge(number);
    expect([await hours(world), (await inForce(world)).killSwitch.engaged]).toEqual([7, false]);
    expect((await audited(world)).findings).toEqual([]);
  });

  it('a push just before an approved merge does not ride in with it', async () => {
    const { world } = shared;
    const number = await open({ [SWITCH]: '# Off.\nengaged: false\n' });
    world.repo.review(number, 'reviewer');
    await world.repo.commit('oncall', 'main', policyWith({ expiry: '8h' }));
    await world.noticed(await world.repo.merge(number, 'oncall'));
    await world.pass('1m');
    expect(await hours(world)).toBe(7);
    expect(told(world).join()).toContain('its reviewers were not told');
    await world.approveAndMerge(await open({ [SWITCH]: 'engaged: false\n' }));
    expect(await hours(world)).toBe(8);
  });

  it('the online audit confirms each review, and exposes one that was made up', async () => {
    const { world } = shared;
    const client = tokenClient(parseAddress(world.repo.url), world.github.tokenFor('reader'), {
      clock: world.clock,
    });
    const forge = pullReader({ client, branch: 'main', fetchHead: async () => undefined });
    const online = { forge, git: remoteObjects(client), title: 'GitHub' };
    expect((await audited(world, { online })).findings).toEqual([]);

    const path = `incidents/rules/${String(await recordsOf(world)).padStart(6, '0')}.yaml`;
    const record = parse(await world.repo.read(path));
    record.passed.approvers = [{ id: '999', login: 'nobody', bot: false }];
    await pushToMain({ 'incidents/rules/000100.yaml': stringify(record) });
    expect((await audited(world, { online })).findings).toMatchObject([
      { kind: 'unconfirmed', message: expect.stringContaining("nobody's approval") },
    ]);
  });

  it("Pullcord's own grant, renewed after a change of policy and merged past its checks, waits", async () => {
    const { world } = shared;
    const offer = () =>
      world.repo.pulls.find(({ title, state }) => state === 'open' && title.startsWith('Let'));
    await world.approveAndMerge((await world.overload()).number);
    await world.until(async () => (await world.incident('catalog')).resolution);
    await restart(world, DAY);
    const first = offer().number;
    await pushToMain(policyWith({ expiry: '4h' }));
    await world.pass('2m');
    expect(offer().number).toBeGreaterThan(first);
    await world.noticed(await world.repo.merge(offer().number, 'oncall'));
    expect([told(world), (await policyOf(world)).autoMerge]).toEqual([PAST, []]);
  });
});
