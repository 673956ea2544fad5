import { describe, expect, it } from 'vitest';
import { describeValidity } from '../../../src/commands/validate.ts';
import { flawOfQuery } from '../../../src/core/config/promql.ts';
import { ACTION, FILES, loadWith, problemsWith } from '../../support/config-files.ts';

const CART = {
  'catalogs/cart.yaml': `apiVersion: backstage.io/v1alpha1
kind: Component
metadata:
  name: cart
  labels: { pullcord/tier: critical }
  annotations: { pullcord/workload: cart-api, backstage.io/kubernetes-namespace: shop }
spec: { owner: group:default/checkout }
`,
};
const TIERS = 'tiers: { standard: { floor: 0.6 }, critical: { floor: 0.8 } }\n';
const policy = (text) => ({ 'policies/default.yaml': `${TIERS}${text}\n` });
const action = (text) => ({ 'catalogs/actions.yaml': `${ACTION}    ${text}\n` });
const settings = (environments, more = '') => ({
  'pullcord.yaml': `environments: { ${environments} }\ndefaultTier: standard\n${more}\n`,
});
const route = (owner) =>
  settings(
    'production: {}',
    `notifications: { routes: [{ name: a, type: slack, owners: [${owner}] }] }`,
  );
const HIGH = { 'catalogs/actions.yaml': ACTION.replace('low', 'high') };
const FREEZE = 'name: sale, cron: 0 0 * * *, for: 1h, timeZone: UTC';

function validated(changes) {
  const rules = loadWith({ ...CART, ...policy(''), ...changes });
  expect(rules.problems).toBeUndefined();
  return describeValidity(rules);
}

describe('rules that load', () => {
  // prettier-ignore
  it.each([
    ['a misspelt owner', route('chekout'), /no service has the owner "chekout".*\n.*Did you mean "checkout"/],
    ['two approvals from one person', policy('approvals: { reversible: 2 }\napprovers: [{ services: [cart], users: [a, A] }]'), /default.yaml:3: a fix on cart needs 2 approvals, and only a/],
    ['a count above its list', policy('approvers: [{ tiers: [critical], users: [a, b], count: 3 }]'), /needs 3 approvals, and only a, b may/],
    ["a count above another entry's list", policy('approvers: [{ tiers: [critical], count: 2 }, { services: [cart], users: [a] }]'), /a fix on cart needs 2/],
    ['a risky action that one person cannot approve', { ...HIGH, ...policy('approvers: [{ users: [a] }]') }, /grow on tier standard needs 2/],
    ['approvers who are nobody', policy('approvers: [{ services: [cart] }]'), /nobody may approve/],
    ['tiers that leave out the target', action('target: cart'), /leave out cart's tier, critical/],
    ["tiers that leave out a freeze's service", policy(`freezes: [{ ${FREEZE}, services: [ads], tiers: [critical] }]`), /write two entries/],
    ['an unbalanced query', { 'catalogs/queries.yaml': FILES['catalogs/queries.yaml'].replace('errors{', 'sum(errors{') }, /queries.yaml:4: the query has a \( that is never closed/],
    ['two environments in one place', settings('production: { context: a }, staging: { context: a, namespaces: [shop] }'), /both watch the namespace shop in "a"/],
    ['a rule in the file of another environment', { ...settings('production: {}, staging: { policy: lax, context: b }'), 'policies/lax.yaml': TIERS, ...policy('live: { staging: all }') }, /does not govern staging\n.*policies.lax.yaml/],
    ['a live service that is not watched', { ...settings('production: { namespaces: [web] }'), ...policy('live: { production: [cart] }') }, /which production does not watch/],
    ['a grant of an action that is not for the service', policy('autoMerge: [{ action: grow, services: [cart] }]'), /no effect: grow is not for tier critical/],
    ['a grant that a count overrules', policy('autoMerge: [{ action: grow, services: [ads] }]\napprovers: [{ count: 2 }]'), /has a "count" for ads/],
  ])('are refused for %s', (_name, changes, text) => {
    expect(validated(changes)).toMatchObject({ failed: true, text: expect.stringMatching(text) });
  });

  // prettier-ignore
  it.each([
    ['a name that is nearly a service', policy('live: { production: [crat] }'), /"crat" is not declared\n.*Did you mean "cart"/],
    ["a workload's name", action('services: [cart-api]'), /Did you mean "cart"/],
    ['a route that came before any owner', { ...route('checkout'), 'catalogs/cart.yaml': undefined }, /no service has the owner/],
    ['two environments with no context', settings('production: {}, staging: {}'), /name no context/],
    ['approvals that a single operator ignores', policy('singleOperator: true\napprovals: { reversible: 2 }'), /a "count"/],
  ])('pass with a warning for %s', (_name, changes, text) => {
    expect(validated(changes)).toMatchObject({ failed: false, text: expect.stringMatching(text) });
  });

  // prettier-ignore
  it.each([
    ['an undeclared service', policy(`live: { production: [ledger] }\nfreezes: [{ ${FREEZE}, services: [ledger] }]`)],
    ['an owner in another form', route('Checkout')],
    ['a team, whose size is unknown', policy('approvers: [{ teams: [acme/sre], count: 3 }]')],
    ['one person, where no action is risky', policy('approvers: [{ services: [cart], users: [a] }]')],
    ['two lists that are enough together', policy('approvals: { reversible: 2 }\napprovers: [{ services: [cart], users: [a] }, { tiers: [critical], users: [b] }]')],
    ['two environments in one cluster', settings('production: { context: a, namespaces: [shop] }, staging: { context: a, namespaces: [test] }')],
  ])('pass in silence with %s', (_name, changes) => {
    expect(validated(changes).data).toEqual({ valid: true, problems: [], warnings: [] });
  });
});

// prettier-ignore
it.each([
  [policy(`freezes: [{ ${FREEZE}, tiers: [critcal] }]`), /unknown tier "critcal". Did you mean "critical"/],
  [policy('approvers: [{ environments: [prodution], count: 2 }]'), /Did you mean "production"/],
  [action('environments: [prodution]'), /Did you mean "production"/],
  [action('target: a\n    services: [b]'), /"services" and "target" cannot be used together/],
  [policy('approvals: { critical: 2 }'), /write "approvers: \[\{ tiers/],
])('refuses to load a scope that cannot be understood (%#)', (changes, problem) => {
  expect(problemsWith(changes)).toEqual([expect.stringMatching(problem)]);
});

it.each([
  ['rate(a{b="("}[5m]) # (\n / b', undefined],
  ['with (f = a{b=~`\\`}) rate(f) default 0', undefined],
  ['a{b="\\""}[{{window}}]', undefined],
  ['sum(a))', 'has a ) that closes nothing'],
  ['rate(a[5m)', 'has a [ that is closed by )'],
  ['a{b="c}', 'has a " that is never closed'],
  ['sum(a) /', 'ends with an operator'],
])('finds in the query %s: %s', (query, flaw) => {
  expect(flawOfQuery(query)).toBe(flaw);
});
