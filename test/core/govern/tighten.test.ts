import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../../src/core/config/load.ts';
import { actionsFor } from '../../../src/core/config/services.ts';
import { newAllowances } from '../../../src/core/govern/allowances.ts';
import { judgeApproval, requiredApprovals } from '../../../src/core/govern/approval.ts';
import { policyReasons } from '../../../src/core/govern/policy.ts';
import { allowsNoMore, sameRules, tighter } from '../../../src/core/govern/tighten.ts';
import { landedAsProposed, ruleChanges } from '../../../src/store/rules/changes.ts';
import { BOT, member, reviewBy } from '../../support/cases.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles, shopFiles, START } from '../../support/world.ts';

function configOf(options) {
  const loaded = loadConfig(new Map(Object.entries(shopFiles(options))));
  expect(loaded.problems).toBeUndefined();
  return loaded.config;
}

const base = configOf();
const withPolicy = (policy) => ({ ...base, policies: new Map([['production', policy]]) });
const policyOf = ({ policies }) => policies.get('production');
const NAMES = ['payments', 'catalog', 'web'];
const [services, users] = [fc.subarray(NAMES), fc.subarray(['a', 'b', 'c'])];
const few = fc.integer({ min: 1, max: 3 });
const people = fc.record({ users, teams: fc.subarray(['acme/sre']) });
const some = fc.subarray(NAMES, { minLength: 1 });
const tiers = fc.subarray(['critical', 'standard'], { minLength: 1 });
const scope = fc.record({ services: some, tiers }, { requiredKeys: [] });
const joined = (...parts) => fc.tuple(...parts).map((all) => Object.assign({}, ...all));
const both = (limit) => fc.record({ perService: limit, overall: limit });
const ALWAYS = { name: 'sale', from: '2000-01-01T00:00', to: '2100-01-01T00:00', timeZone: 'UTC' };
const policies = fc
  .record({
    live: fc.record({ production: fc.oneof(fc.constant('all'), services) }, { requiredKeys: [] }),
    tiers: fc.dictionary(fc.constantFrom('critical', 'standard'), fc.record({ floor: few })),
    approvals: fc.record({ reversible: few, risky: few }),
    approvers: fc.array(joined(scope, people, fc.record({ count: few }, { requiredKeys: [] })), {
      maxLength: 3,
    }),
    breakGlass: people,
    singleOperator: fc.constant(false),
    autoMerge: fc.array(
      fc.record({ action: fc.constantFrom('x', 'y'), services: some, since: few }),
      { maxLength: 2 },
    ),
    expiry: few,
    limits: both(fc.record({ changes: few, per: few })),
    breaker: both(fc.record({ misses: few, per: few })),
    freezes: fc.array(
      joined(fc.constant(ALWAYS), scope, fc.record({ exempt: fc.subarray(['x']) })),
      { maxLength: 2 },
    ),
  })
  .map(withPolicy);

const workloadOf = (name) => ({ kind: 'Deployment', namespace: 'shop', name });
const fixOf = (name, fields) => ({
  ...{ environment: 'production', service: { name, workload: workloadOf(name) }, steps: [] },
  ...{ action: 'x', blast: 'low', confidence: 9, prediction: { record: [] }, ...fields },
});
const FIXES = [...NAMES, 'unlisted'].flatMap((name) => [
  fixOf(name),
  fixOf(name, { action: 'y', blast: 'high' }),
  fixOf(name, { serves: [workloadOf('payments')] }),
]);
const PEOPLE = [member('a'), member('b'), member('c', { teams: ['acme/sre'] }), member('d')];
const GROUPS = PEOPLE.reduce((all, one) => [...all, ...all.map((group) => [...group, one])], [[]]);

/** Each fix that is not frozen, and each group whose approvals are enough for a fix, as governance judges them. */
function allowedBy(config) {
  const policy = policyOf(config);
  return FIXES.flatMap((fix, index) => {
    const required = requiredApprovals(fix, config, policy);
    const isFrozen = policyReasons(fix, config, policy, [], START).some(
      ({ rule }) => rule === 'freeze',
    );
    const enough = GROUPS.filter((group) => {
      const consent = { author: BOT, reviews: group.map((by) => reviewBy(by)) };
      return judgeApproval(consent, required).check.state === 'success';
    });
    return [
      ...(isFrozen ? [] : [`${index} is not frozen`]),
      ...enough.map((group) => `${index} by ${group.map(({ login }) => login)}`),
    ];
  });
}

function beyond(config, other) {
  const allowed = new Set(allowedBy(other));
  return allowedBy(config).filter((each) => !allowed.has(each));
}

const SEEDED = { seed: 1, numRuns: 60 };

describe('the check on a change of rules', () => {
  it('lists something whenever approvers or freezes let more through', () => {
    const keys = fc.constantFrom('approvers', 'freezes');
    fc.assert(
      fc.property(policies, policies, keys, (was, other, key) => {
        const next = withPolicy({ ...policyOf(was), [key]: policyOf(other)[key] });
        if (beyond(next, was).length > 0) expect(newAllowances(was, next)).not.toEqual([]);
      }),
      SEEDED,
    );
  });

  const TWO = { tiers: ['critical'], count: 2 };
  const LEAD = { services: ['payments'], teams: ['acme/pay'] };
  const SALE = { ...ALWAYS, services: ['web'] };

  // prettier-ignore
  it.each([
    [{ approvers: [TWO] }, {}, 'fixes to tier critical no longer need 2 approvals'],
    [{ approvers: [LEAD] }, { approvers: [{ ...LEAD, users: ['a'] }] }, 'fixes to payments may be approved by a or acme/pay'],
    [{ approvers: [{ ...LEAD, services: undefined }] }, { approvers: [LEAD] }, 'fixes to tier critical, tier standard may be approved by anyone with write access'],
    [{ freezes: [ALWAYS] }, { freezes: [SALE] }, 'the freeze "sale" is changed or gone'],
  ])('names what %j loses, and nothing the other way round', (strict, loose, line) => {
    const [was, next] = [strict, loose].map((policy) => configOf({ policy }));
    expect(newAllowances(was, next)).toEqual([`production: ${line}`]);
    expect([newAllowances(next, was), allowsNoMore(was, next)]).toEqual([[], true]);
  });
});

describe('the tighter of two sets of rules', () => {
  it('allows nothing that either of them does not', () => {
    const withOperator = fc
      .tuple(policies, fc.boolean())
      .map(([config, singleOperator]) => withPolicy({ ...policyOf(config), singleOperator }));
    fc.assert(
      fc.property(withOperator, withOperator, (was, next) => {
        const config = tighter(was, next);
        for (const other of [was, next]) {
          const isAll = policyOf(other).live.production === 'all';
          const allowed = newAllowances(other, config);
          expect(allowed.filter((line) => !(isAll && /live changes/.test(line)))).toEqual([]);
        }
        expect(allowsNoMore(config, was)).toBe(true);
        expect(sameRules(tighter(was, was), was)).toBe(true);
      }),
      { seed: 1 },
    );
  });

  it('passes no fix that any of several unreviewed changes would stop', () => {
    fc.assert(
      fc.property(fc.array(policies, { minLength: 2, maxLength: 3 }), (all) => {
        const config = all.reduce((was, next) => tighter(was, next));
        for (const other of all) expect(beyond(config, other)).toEqual([]);
      }),
      SEEDED,
    );
  });

  it('keeps an action only where both allow it', () => {
    const [action] = base.actions;
    const scoped = (fields) => ({ ...base, actions: [{ ...action, ...fields }] });
    const environments = fc.subarray(['production', 'staging'], { minLength: 1 });
    const configs = joined(scope, fc.record({ environments }, { requiredKeys: [] })).map(scoped);
    const places = (config) =>
      ['production', 'staging'].flatMap((environment) =>
        [...NAMES, 'unlisted']
          .filter((name) => actionsFor(config, environment, name).length > 0)
          .map((name) => `${name} in ${environment}`),
      );
    fc.assert(
      fc.property(configs, configs, (was, next) => {
        const shared = places(was).filter((place) => places(next).includes(place));
        expect(places(tighter(was, next))).toEqual(shared);
        if (places(next).length > shared.length) expect(newAllowances(was, next)).toHaveLength(1);
      }),
      { seed: 1 },
    );
  });

  const environment = (fields) => ({
    environments: { production: { policy: 'default', ...fields } },
  });
  const model = { provider: 'gemini' };

  it.each([
    ['masks more', {}, { redact: ['CUST-\\d+'] }],
    ['watches fewer namespaces', environment({}), environment({ namespaces: ['shop'] })],
    ['stops asking a model', { models: { diagnose: model, check: model } }, {}],
    ['takes an MCP server away', { mcpServers: { wiki: { readOnlyTools: ['get'] } } }, {}],
  ])('takes a change that %s, and not its reverse', (_what, before, after) => {
    const [was, next] = [before, after].map((settings) => configOf({ settings }));
    expect([allowsNoMore(next, was), allowsNoMore(was, next)]).toEqual([true, false]);
  });

  it('keeps a setting that is not known to tighten', () => {
    const settings = environment({ prometheus: 'http://elsewhere.example' });
    expect(sameRules(tighter(base, configOf({ settings })), base)).toBe(true);
  });

  it('runs neither version of an edited action, unless only its description differs', () => {
    const [first, second, ...rest] = base.actions;
    const actions = [
      { ...first, blast: 'edited' },
      { ...second, description: 'Reworded.' },
      ...rest,
    ];
    expect(tighter(base, { ...base, actions }).actions).toEqual([second, ...rest]);
  });

  it('permits nothing in an environment that was taken out, and keeps its approvals', () => {
    const { approvals } = base.policies.get('production');
    const config = tighter(base, { ...base, policies: new Map() });
    expect(config.policies.get('production')).toMatchObject({ live: {}, tiers: {}, approvals });
  });
});

it.each([
  ['the same content', 'a\nb\n', { 'pullcord.yaml': 'a\nB\n' }, true],
  ['a merge with a later edit', 'A\nb\n', { 'pullcord.yaml': 'A\nB\n' }, true],
  ['another line', 'A\nb\n', { 'pullcord.yaml': 'A\nB\nc\n' }, false],
  ['lines in another order', 'a\nb\n', { 'pullcord.yaml': 'B\na\n' }, false],
  ['another file', 'a\nb\n', { 'pullcord.yaml': 'a\nB\n', 'policies/x.yaml': '' }, false],
])('a merge commit with %s is told apart from its pull request', async (_what, main, merge, ok) => {
  const git = memoryRepository();
  const commit = (text) => commitFiles(git, { 'pullcord.yaml': text });
  const proposed = await ruleChanges(git, await commit('a\nb\n'), await commit('a\nB\n'));
  const landed = await ruleChanges(git, await commit(main), await commitFiles(git, merge));
  expect(await landedAsProposed(git, landed, proposed)).toBe(ok);
});
