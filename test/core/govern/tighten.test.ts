import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../../src/core/config/load.ts';
import { newAllowances } from '../../../src/core/govern/allowances.ts';
import { allowsNoMore, sameRules, tighter } from '../../../src/core/govern/tighten.ts';
import { landedAsProposed, ruleChanges } from '../../../src/store/rules/changes.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles, shopFiles } from '../../support/world.ts';

function configOf(options) {
  const loaded = loadConfig(new Map(Object.entries(shopFiles(options))));
  expect(loaded.problems).toBeUndefined();
  return loaded.config;
}

const base = configOf();
const withPolicy = (policy) => ({ ...base, policies: new Map([['production', policy]]) });
const [services, users] = [fc.subarray(['cart', 'catalog', 'web']), fc.subarray(['a', 'b', 'c'])];
const few = fc.integer({ min: 1, max: 3 });
const people = fc.record({ users, teams: users });
const some = services.filter(({ length }) => length > 0);
const both = (limit) => fc.record({ perService: limit, overall: limit });
const policies = fc
  .record({
    live: fc.record({ production: fc.oneof(fc.constant('all'), services) }, { requiredKeys: [] }),
    tiers: fc.dictionary(fc.constantFrom('critical', 'standard'), fc.record({ floor: few })),
    approvals: fc.record({ reversible: few, risky: few }),
    approvers: fc.array(fc.record({ services: some, users, teams: users }), { maxLength: 2 }),
    breakGlass: people,
    singleOperator: fc.boolean(),
    autoMerge: fc.array(
      fc.record({ action: fc.constantFrom('x', 'y'), services: some, since: few }),
    ),
    expiry: few,
    limits: both(fc.record({ changes: few, per: few })),
    breaker: both(fc.record({ misses: few, per: few })),
    freezes: fc.subarray([{ name: 'sale' }, { name: 'weekend' }]),
  })
  .map(withPolicy);

function mayApprove({ policies }, service, user) {
  const only = policies
    .get('production')
    .approvers.filter((each) => each.services.includes(service));
  return only.length === 0 || only.some((each) => each.users.includes(user));
}

describe('the tighter of two sets of rules', () => {
  it('allows nothing that either of them does not', () => {
    fc.assert(
      fc.property(policies, policies, (was, next) => {
        const config = tighter(was, next);
        for (const other of [was, next]) {
          const allowed = newAllowances(other, config).filter(
            // These two say that something differs, and not that it is looser.
            (line) => !/different set of approvers/.test(line),
          );
          const isAll = other.policies.get('production').live.production === 'all';
          expect(allowed.filter((line) => !(isAll && /live changes/.test(line)))).toEqual([]);
          for (const service of ['cart', 'catalog', 'web'])
            for (const user of 'abc')
              if (mayApprove(config, service, user))
                expect(mayApprove(other, service, user)).toBe(true);
        }
        expect(allowsNoMore(config, was)).toBe(true);
        expect(sameRules(tighter(was, was), was)).toBe(true);
      }),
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
