import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse, stringify } from 'yaml';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { encodeRecord } from '../../../src/core/api/v1/codec.ts';
import { Proposal } from '../../../src/core/api/v1/proposal.ts';
import { HOUR, MINUTE } from '../../../src/core/base/time.ts';
import { Freeze } from '../../../src/core/config/policy.ts';
import { newAllowances } from '../../../src/core/govern/allowances.ts';
import { judgeApproval, requiredApprovals } from '../../../src/core/govern/approval.ts';
import { decide } from '../../../src/core/govern/decide.ts';
import { passes, reasonsOf } from '../../../src/core/govern/decision.ts';
import { draftProposal } from '../../../src/core/govern/draft.ts';
import { frozenUntil } from '../../../src/core/govern/freeze.ts';
import {
  BOT,
  member,
  offerFor,
  overload,
  reviewBy,
  rulesBroken,
  rulesWith,
} from '../../support/cases.ts';
import { OPERATOR, SHOP_FILES, START } from '../../support/world.ts';
import { fromKey, MOUNTED, Namespace, object, workload } from '../verbs/namespace.ts';

const { facts, pitch } = await offerFor('catalog', overload);
const { proposal, incident, diagnosis } = pitch;
const FILE = { oid: 'a'.repeat(40), plain: true };
const OTHER = { oid: 'b'.repeat(40), plain: true };
const STOPPED = { 'policies/kill-switch.yaml': 'engaged: true\nreason: drill\n' };
const NIGHT = { name: 'night', cron: '0 22 * * *', for: '8h', timeZone: 'UTC' };
const ALWAYS = { name: 'sale', from: '2000-01-01 00:00', to: '2100-01-01 00:00', timeZone: 'UTC' };
const STAGING = { settings: { environments: { production: {}, staging: { context: 'other' } } } };
const HIGH_FLOOR = { critical: { floor: 0.99 }, standard: { floor: 0.99 } };

const given = (fields, base = facts) => decide({ ...base, ...fields });
const under = (policy, rest) => ({ rules: rulesWith({ policy, ...rest }) });
const reviewed = (...reviews) => ({ consent: { author: BOT, reviews } });
const catalogWith = (from, to) => ({
  files: { 'catalogs/shop.yaml': SHOP_FILES['catalogs/shop.yaml'].replace(from, to) },
});
const attemptWith = (fields) => ({
  incidents: [{ ...incident, attempts: [{ ...incident.attempts[0], ...fields }] }],
});
const citing = (handle) => {
  const hypothesis = { ...diagnosis.hypotheses[0], evidence: [{ handle, shows: 'a sign' }] };
  return attemptWith({ diagnosis: { ...diagnosis, hypotheses: [hypothesis] } });
};
const claim = (minutesAgo, fields) => ({
  attempt: `incidents/2026/03/10/earlier-${minutesAgo}/1`,
  at: facts.now - minutesAgo * MINUTE,
  ...{ environment: 'production', service: 'catalog', targets: [], held: false, ...fields },
});
const HOLD = claim(1, { held: true, targets: ['Deployment shop/catalog'] });

function edited(edit, base = facts) {
  const document = parse(base.added.text);
  edit(document);
  return { added: { ...base.added, text: stringify(document) } };
}

/** A restore for `web`, of a ConfigMap with a password, that restarts `payments` too. */
async function restoreCase(policy = {}, fields = {}, reader = [fromKey('PASSWORD')]) {
  const action = {
    ...{ name: 'put-back', description: 'Under test.', failureClasses: [proposal.failureClass] },
    ...{ tiers: ['standard', 'critical'], blast: 'low' },
    steps: [{ verb: 'restore', kinds: ['ConfigMap'] }],
    success: { workload: 'healthy', window: '5m' },
    ...fields,
  };
  const files = { 'catalogs/put-back.yaml': stringify({ actions: [action] }) };
  const rules = rulesWith({ policy, files });
  const readers = [workload('web', fromKey('PASSWORD')), workload('payments', ...reader)];
  const shop = new Namespace(
    object('ConfigMap', 'settings', { data: { PASSWORD: 'hunter-two' } }),
    ...readers,
  );
  const { id, target } = shop.edit(
    'ConfigMap',
    'settings',
    ({ data }) => (data.PASSWORD = 'hunter-three'),
  );
  for (const name of ['web', 'payments']) shop.startPod(name);
  const { observations } = await shop.draft({ id, target }, { ...action, config: rules.config });
  const hypothesis = {
    ...diagnosis.hypotheses[0],
    service: { name: 'web', workload: { kind: 'Deployment', namespace: 'shop', name: 'web' } },
    ...{ target, change: id, confidence: 0.9 },
    evidence: [
      { handle: observations.find(({ tool }) => tool === 'workload').handle, shows: 'a sign' },
    ],
  };
  const track = diagnosis.observations.find(({ tool }) => tool === 'track');
  observations.push({ ...track, arguments: { ...track.arguments, action: action.name } });
  const choice = { action: action.name, parameters: {}, alternatives: [] };
  const { incidents } = attemptWith({
    diagnosis: { ...diagnosis, hypotheses: [hypothesis], choice, observations },
  });
  const text = encodeRecord(
    Proposal,
    draftProposal(incidents[0], incidents[0].attempts[0], rules.config),
  );
  return { ...facts, rules, incidents, added: { ...facts.added, text, basisRules: rules } };
}
const restoring = await restoreCase();

describe('a restore that restarts another service', () => {
  const PAYMENTS = 'Deployment shop/payments';
  const rules = (fields) => rulesBroken(given(fields, restoring));

  it('passes, and holds no password', () => {
    expect(rules({})).toEqual([]);
    expect(parse(restoring.added.text).steps.map(({ target }) => target.name)).toEqual([
      'settings',
      'web',
      'payments',
    ]);
    expect(restoring.added.text).not.toContain('hunter');
  });

  it.each(['ConfigMap shop/settings', PAYMENTS])('waits for a change to %s', (target) => {
    expect(rules({ claims: [claim(1, { held: true, targets: [target] })] })).toEqual(['held']);
  });

  it("is held to that service's floor, and to its limit whoever the earlier changes were for", async () => {
    const tiers = { standard: { floor: 0.5 }, critical: { floor: 0.95 } };
    expect(rulesBroken(decide(await restoreCase({ tiers })))).toEqual(['floor']);
    const once = await restoreCase({ limits: { perService: { changes: 1, per: '1h' } } });
    expect(rulesBroken(given({ claims: [claim(5)] }, once))).toEqual([]);
    expect(reasonsOf(given({ claims: [claim(5, { targets: [PAYMENTS] })] }, once))).toMatchObject([
      { message: 'payments has reached its limit of 1 in 1h' },
    ]);
  });

  it('merges by itself only where it restarts no other', async () => {
    const policy = { autoMerge: [{ action: 'put-back', services: ['web'] }] };
    expect(decide(await restoreCase(policy)).autoMerge).toBe(false);
    expect(decide(await restoreCase(policy, { tiers: ['standard'] })).autoMerge).toBe(true);
  });

  it('is stale once that service is no longer live', async () => {
    const policy = { live: { production: ['web'] } };
    expect(rules({ rules: (await restoreCase(policy)).rules })).toEqual(['stale']);
  });

  it("needs that service's approvers as well as its own", async () => {
    const approvers = [
      { tiers: ['standard'], users: ['reviewer'] },
      { tiers: ['critical'], users: ['lead'] },
    ];
    const both = await restoreCase({ approvers });
    const summary = (...logins) =>
      given(reviewed(...logins.map((login) => reviewBy(login))), both).approval.summary;
    expect([summary('reviewer'), summary('lead'), summary('reviewer', 'lead')]).toEqual([
      '0 of 1 approval from lead',
      '0 of 1 approval from reviewer',
      'Approved by reviewer, lead',
    ]);
  });

  it.each([{ services: ['payments'] }, { tiers: ['critical'] }])(
    'is held by a freeze for %j',
    async (scope) => {
      const freezes = [{ ...ALWAYS, ...scope }];
      expect(reasonsOf(decide(await restoreCase({ freezes })))).toMatchObject([
        { message: 'The freeze "sale" is in force for payments' },
      ]);
    },
  );

  it('answers to the freeze of a service that only reads the file, and is not restarted', async () => {
    const decision = decide(
      await restoreCase({ freezes: [{ ...ALWAYS, services: ['payments'] }] }, {}, MOUNTED),
    );
    expect(decision.proposal.steps.map(({ target }) => target.name)).not.toContain('payments');
    expect(rulesBroken(decision)).toEqual(['freeze']);
  });

  it('is summed up with its kinds, when a change to the rules allows it', () => {
    expect(newAllowances(rulesWith().config, restoring.rules.config)).toEqual([
      'new action put-back (restore of ConfigMap) on tiers standard, critical',
    ]);
  });
});

describe('a fix', () => {
  it('is refused once its action is only for another environment', () => {
    const scoped = catalogWith(
      '  - name: scale-up\n',
      '  - name: scale-up\n    environments: [staging]\n',
    );
    expect(reasonsOf(given(under({}, { ...scoped, ...STAGING })))).toMatchObject([
      { rule: 'catalog', message: 'scale-up is only for staging' },
    ]);
  });

  it('passes as Pullcord wrote it, once approved', () => {
    expect(decide(facts)).toMatchObject({
      kind: 'proposal',
      governance: { state: 'success', summary: 'scale-up on catalog is allowed (live)' },
      approval: { state: 'success', summary: 'Approved by reviewer' },
      autoMerge: false,
    });
  });

  // prettier-ignore
  it.each([
    ['scope', 'a second file', { changes: [...facts.changes, { path: 'README.md', after: FILE }] }, /also changes README.md/, /nothing else/],
    ['scope', 'a symlink', { changes: [{ path: proposal.path, after: { ...FILE, plain: false } }] }, /not a plain file/, /as Pullcord wrote it/],
    ['scope', 'text that is no proposal', { added: { text: '{' } }, /not valid YAML/, /as Pullcord wrote it/],
    ['scope', 'a huge file', { added: { text: '- a\n'.repeat(1e6) } }, /larger than 512 KiB/, /as Pullcord wrote it/],
    ['scope', 'a folder with no diagnosis', { incidents: [] }, /no diagnosis/, /as Pullcord wrote it/],
    ['scope', 'an attempt that has ended', attemptWith({ outcome: { result: 'rejected' } }), /ended as rejected/, /retry/],
    ['config', 'broken rules', under({ expiry: 'soon' }), /not valid/, /pullcord validate/],
    ['config', 'an environment that is gone', under({ live: {} }, { settings: { environments: { staging: {} } } }), /no environment production/, /pullcord.yaml/],
    ['catalog', 'an action that is gone', under({}, catalogWith('name: scale-up', 'name: grow')), /no action scale-up/, /propose command/],
    ['catalog', 'an action for another class', under({}, catalogWith('[overload]', '[bad-deploy]')), /not for overload/, /change the catalog/],
    ['catalog', 'an action for another tier', under({}, catalogWith('[critical, standard]\n    blast: low', '[critical]\n    blast: low')), /not for tier standard/, /change the catalog/],
    ['catalog', 'a parameter out of range', edited((p) => (p.parameters.add = 50)), /add/, /fits/],
    ['catalog', 'edited steps', edited((p) => (p.steps[0].after = 9)), /field steps/, /not edited by hand/],
    ['evidence', 'a citation of nothing', citing('events:shop/none'), /no tool returned/, /Retry/],
    ['evidence', 'only the alert as evidence', citing('alerts:shop/catalog'), /no live evidence about catalog/, /Retry/],
    ['prediction', 'an edited prediction', edited((p) => (p.prediction.baseline = 0)), /field prediction/, /not edited by hand/],
    ['prediction', 'a basis that cannot be read', { added: { text: facts.added.text } }, /cannot be recomputed/, /Retry/],
    ['stale', 'a change of mode', under({ live: {} }), /made as live.*dry-run/, /afresh/],
    ['expiry', 'its own deadline', { now: proposal.expiresAt }, /expired at 2026-03-10 05:20/, /afresh/],
    ['expiry', 'a deadline that policy has shortened', { ...under({ expiry: '5m' }), now: facts.now + 5 * MINUTE }, /expired at 2026-03-10 03:25/, /afresh/],
    ['floor', 'low confidence', under({ tiers: HIGH_FLOOR }), /below the floor of 0.99 for tier standard/, /propose command/],
    ['freeze', 'a freeze', under({ freezes: [NIGHT] }), /"night" is in force/, /lifts at 2026-03-10 06:00 UTC/],
    ['freeze', 'a freeze with no gap', under({ freezes: [{ ...NIGHT, for: '25h' }] }), /"night" is in force/, /no end in sight/],
    ['rate', "a service's limit", { claims: [claim(5), claim(50), claim(20)] }, /catalog has reached its limit of 3 in 1h/, /room again at 2026-03-10 03:30/],
    ['rate', 'the overall limit', { ...under({ limits: { overall: { changes: 1, per: '1h' } } }), claims: [claim(5, { service: 'cart' })] }, /production has reached/, /room again/],
    ['breaker', 'changes that keep missing', { claims: [70, 80, 90].map((ago) => claim(ago, { result: 'no-effect' })) }, /3 changes missed in 6h/, /resets at 2026-03-10 07:50/],
    ['held', 'another change to its target', { claims: [HOLD] }, /still being verified/, /earlier-1/],
    ['kill-switch', 'the kill switch', under({}, { files: STOPPED }), /engaged: drill/, /engaged: false/],
  ])('fails %s for %s, and says what clears it', (rule, _name, fields, message, clear) => {
    const { governance } = given(fields);
    expect(governance.state).toBe('failure');
    expect(governance.reasons).toContainEqual({
      rule,
      message: expect.stringMatching(message),
      clear: expect.stringMatching(clear),
    });
  });

  // prettier-ignore
  it.each([
    ['a freeze that exempts it', under({ freezes: [{ ...NIGHT, exempt: ['scale-up'] }] })],
    ['a floor that it just meets', under({ tiers: { ...HIGH_FLOOR, standard: { floor: proposal.confidence } } })],
    ['claims that have left the window', { claims: [claim(5), claim(20), claim(60)] }],
    ['a hold in another environment', { claims: [{ ...HOLD, environment: 'staging' }] }],
    ['a change that has its outcome', { claims: [{ ...HOLD, held: false }] }],
    ['its own claim', { claims: [{ ...HOLD, attempt: incident.attempts[0].path }] }],
  ])('is not stopped by %s', (_name, fields) => {
    expect(reasonsOf(given(fields))).toEqual([]);
  });

  it('gives every reason at once', () => {
    const decision = given({
      ...under({ tiers: HIGH_FLOOR, freezes: [NIGHT], expiry: '1m' }, { files: STOPPED }),
      ...edited((p) => (p.steps[0].after = 9)),
      ...reviewed(),
      changes: [...facts.changes, { path: 'README.md', after: FILE }],
      claims: [HOLD, claim(2), claim(3)],
      now: facts.now + MINUTE,
    });
    expect(rulesBroken(decision).join(' ')).toBe(
      'scope catalog kill-switch expiry held floor freeze rate approval',
    );
    expect(decision.governance.summary).toBe('It also changes README.md (and 7 more)');
  });
});

describe('a freeze', () => {
  it.each([
    [{ services: ['catalog'], tiers: ['standard'], environments: ['production'] }, ['freeze']],
    [{ services: ['cart'] }, []],
    [{ tiers: ['critical'] }, []],
    [{ environments: ['staging'] }, []],
  ])('for %j holds only there', (scope, broken) => {
    expect(rulesBroken(given(under({ freezes: [{ ...ALWAYS, ...scope }] }, STAGING)))).toEqual(
      broken,
    );
  });

  const WEEKEND = { cron: '0 17 * * FRI', for: '63h', timeZone: 'Europe/Berlin' };
  const NEW_YORK = { timeZone: 'America/New_York' };

  // prettier-ignore
  it.each([
    ['a one-off, on its own clock', { from: '2026-12-24 18:00', to: '2026-12-27 09:00', timeZone: 'Asia/Kolkata' }, '2026-12-24T12:30Z', '2026-12-27T03:30Z'],
    ['a one-off across a change of the clocks', { from: '2026-03-07 12:00', to: '2026-03-08 12:00', ...NEW_YORK }, '2026-03-07T17:00Z', '2026-03-08T16:00Z'],
    ['a weekend', WEEKEND, '2026-03-13T16:00Z', '2026-03-16T07:00Z'],
    ['the weekend that loses an hour', WEEKEND, '2026-03-27T16:00Z', '2026-03-30T06:00Z'],
    ['the weekend that gains an hour', WEEKEND, '2026-10-23T15:00Z', '2026-10-26T07:00Z'],
    ['a Monday that is still Sunday in UTC', { cron: '0 9 * * MON', for: '2h', timeZone: 'Pacific/Auckland' }, '2026-03-08T20:00Z', '2026-03-08T22:00Z'],
    ['a start in the hour that is skipped', { cron: '30 2 * * *', for: '1h', ...NEW_YORK }, '2026-03-08T07:00Z', '2026-03-08T08:00Z'],
    ['a start in the hour that repeats', { cron: '30 1 * * *', for: '1h', ...NEW_YORK }, '2026-11-01T05:30Z', '2026-11-01T07:30Z'],
    ['an end in the hour that repeats', { cron: '30 0 * * *', for: '1h', ...NEW_YORK }, '2026-11-01T04:30Z', '2026-11-01T05:30Z'],
    ['occurrences that touch', { cron: '0 0 * * SAT,SUN', for: '24h', timeZone: 'UTC' }, '2026-03-14T00:00Z', '2026-03-16T00:00Z'],
  ])('holds for exactly %s', (_name, fields, from, to) => {
    const freeze = Freeze.parse({ name: 'freeze', ...fields });
    const [start, end] = [Date.parse(from), Date.parse(to)];
    expect(
      [start - 1, start, (start + end) / 2, end - 1, end].map((at) => frozenUntil(freeze, at)),
    ).toEqual([undefined, end, end, end, undefined]);
  });
});

describe('approval', () => {
  const neededUnder = ({ rules: { config } }, fields) =>
    requiredApprovals({ ...proposal, ...fields }, config, config.policies.get('production'))
      .quorums[0].count;

  it('never asks less of a risky action than of a reversible one', () => {
    expect(neededUnder(under({ approvals: { reversible: 3 } }), { blast: 'high' })).toBe(3);
  });

  const TWO = under({ approvals: { reversible: 2 } });
  const NAMED = under({
    approvers: [{ services: ['catalog'], users: ['Lead'], teams: ['acme/sre'] }],
  });
  const BY_TIER = { tiers: ['standard'], count: 2 };
  const MIXED = under({
    approvers: [BY_TIER, { services: ['catalog'], users: ['lead'], count: 1 }],
  });
  const SOLO_TWO = under({ singleOperator: true, approvers: [BY_TIER] });
  const SOLO = under({ singleOperator: true });
  const AUTO = under({ autoMerge: [{ action: 'scale-up', services: ['catalog'] }] });
  const mergedBy = (by, ...reviews) => ({
    consent: { author: BOT, reviews, merge: { by, at: START } },
  });
  const lead = (state, fields) => reviewBy('lead', state, fields);

  // prettier-ignore
  it.each([
    ['two people, where two are needed', { ...TWO, ...reviewed(lead(), reviewBy('reviewer')) }],
    ['an approval and a later comment', reviewed(lead(), lead('commented'))],
    ['an approval after a request for changes', reviewed(lead('changes-requested'), lead())],
    ['a dismissed request for changes', reviewed(lead('dismissed'), reviewBy('reviewer'))],
    ["a reader's request for changes", reviewed(lead(), reviewBy(member('reader', { canWrite: false }), 'changes-requested'))],
    ['a named user, in any case', { ...NAMED, ...reviewed(lead()) }],
    ["a named team's member", { ...NAMED, ...reviewed(reviewBy(member('oncall', { teams: ['acme/sre'] }))) }],
    ['anyone, where only other services name people', under({ approvers: [{ services: ['cart'], users: ['lead'] }] })],
    ["a single operator's merge", { ...SOLO, ...mergedBy(member('oncall', { verified: false })) }],
    ['one person, where another tier needs two', under({ approvers: [{ tiers: ['critical'], count: 2 }] })],
    ['one person, where another environment needs two', under({ approvers: [{ environments: ['staging'], count: 2 }] }, STAGING)],
    ['two people, one of them the one whom it must have', { ...MIXED, ...reviewed(lead(), reviewBy('reviewer')) }],
    ["two approvals and a single operator's merge", { ...SOLO_TWO, ...mergedBy(member('oncall'), lead(), reviewBy('oncall')) }],
    ['nobody, where it may merge itself', { ...AUTO, ...reviewed() }],
  ])('is given by %s', (_name, fields) => {
    expect(reasonsOf(given(fields))).toEqual([]);
  });

  // prettier-ignore
  it.each([
    ['nobody', reviewed(), /0 of 1 approval/],
    ['one account under two names', { ...TWO, ...reviewed(lead(), reviewBy(member('renamed', { id: 'id-lead' }))) }, /1 of 2/],
    ['an approval that was dismissed', reviewed(lead(), lead('dismissed')), /0 of 1/],
    ['an approval and then a request for changes', reviewed(lead(), lead('changes-requested')), /lead requested changes/],
    ["an approval beside another's request for changes", reviewed(lead('changes-requested', { current: false }), reviewBy('reviewer')), /lead requested changes/],
    ['an approval of other content', reviewed(lead('approved', { current: false })), /0 of 1/],
    ['an approval after the merge', mergedBy(member('oncall'), lead('approved', { at: START + 1 })), /0 of 1/],
    ["the pull request's author", { consent: { author: member('lead'), reviews: [lead()] } }, /0 of 1/],
    ['a writer who is not named', NAMED, /one of Lead, acme\/sre/],
    ['one person, where its service needs two', under({ approvers: [{ services: ['catalog'], count: 2 }] }), /1 of 2 approvals/],
    ['one person, where its environment needs two', under({ approvers: [{ environments: ['production'], count: 2 }] }, STAGING), /1 of 2 approvals/],
    ['a count below what any fix needs', under({ approvals: { reversible: 2 }, approvers: [{ count: 1 }] }), /1 of 2 approvals/],
    ['two people, without the one whom it must have', { ...MIXED, ...reviewed(reviewBy('other'), reviewBy('reviewer')) }, /0 of 1 approval from lead/],
    ["a single operator's merge, where its tier needs two", { ...SOLO_TWO, ...mergedBy(member('oncall'), reviewBy('oncall')) }, /1 of 2 approvals/],
    ['auto-merge, where its tier needs two', { ...under({ autoMerge: [{ action: 'scale-up', services: ['catalog'] }], approvers: [BY_TIER] }), ...reviewed() }, /0 of 2/],
    ['a self-asserted name', reviewed(reviewBy(member('lead', { verified: false }))), /self-asserted/],
    ["a bot's merge, for a single operator", { ...SOLO, ...mergedBy(member('helper', { bot: true })) }, /not merged by a person/],
    ['auto-merge for another service', { ...under({ autoMerge: [{ action: 'scale-up', services: ['cart'] }] }), ...reviewed() }, /0 of 1/],
    ['auto-merge over a request for changes', { ...AUTO, ...reviewed(lead('changes-requested')) }, /requested changes/],
  ])('stays pending with %s', (_name, fields, why) => {
    const { approval, governance } = given(fields);
    expect([governance.state, approval.state]).toEqual(['success', 'pending']);
    expect(approval.reasons.map(({ message, clear }) => `${message} ${clear}`).join()).toMatch(why);
  });

  it('needs two for a high blast, and lets nothing but an unrequested low blast merge itself', () => {
    const needed = (fields) => neededUnder(AUTO, fields);
    expect(
      [{}, { blast: 'medium' }, { blast: 'high' }, { requestedBy: OPERATOR }].map(needed),
    ).toEqual([0, 1, 2, 1]);
  });

  it('never comes from more bots, readers, requesters or repeats', () => {
    const requester = member('oncall');
    const idle = fc.oneof(
      fc.string().map((login) => member(login, { bot: true })),
      fc.string().map((login) => member(`reader${login}`, { canWrite: false })),
      fc.string().map((login) => member(login, { id: 'id-lead' })),
      fc.constant(requester),
    );
    const state = fc.constantFrom('approved', 'approved', 'commented', 'dismissed');
    fc.assert(
      fc.property(fc.array(fc.tuple(idle, state), { maxLength: 20 }), (words) => {
        const reviews = [lead(), ...words.map(([by, said]) => reviewBy(by, said))];
        const requirement = { quorums: [{ count: 2 }], singleOperator: false, requester };
        expect(judgeApproval({ author: BOT, reviews }, requirement).check.state).toBe('pending');
      }),
    );
  });
});

describe('break-glass', async () => {
  const { facts: forced } = await offerFor(
    'catalog',
    async (world) => {
      overload(world);
      await world.pull('catalog');
      const words = ['scale-up', '--force', 'the', 'sale'];
      await world.noticed(
        await sendCommand(await world.context(), undefined, 'propose', 'catalog', words),
      );
    },
    { policy: { breakGlass: { users: ['lead'] } } },
  );
  const policy = {
    ...{ freezes: [NIGHT], approvals: { reversible: 3 } },
    breakGlass: { users: ['lead', 'oncall'] },
  };
  const broken = { ...forced, ...under(policy), ...reviewed(reviewBy('lead')) };

  it('passes freezes and the count, and says so', () => {
    expect(decide(broken)).toMatchObject({
      governance: { state: 'success', summary: expect.stringMatching(/^Forced: /) },
      approval: { state: 'success', summary: 'Forced, and approved by lead' },
      notes: [expect.stringMatching(/by force.*freeze/)],
    });
  });

  it.each([
    ['any number of unlisted people', reviewed(...['a', 'b', 'c'].map((name) => reviewBy(name)))],
    ['whoever asked for it', reviewed(reviewBy(member('oncall', OPERATOR)))],
    [
      'a proposal that is not marked forced',
      { added: facts.added, incidents: facts.incidents, changes: facts.changes },
    ],
  ])('is not open to %s', (_name, fields) => {
    expect(rulesBroken(given(fields, broken))).toEqual(['freeze', 'approval']);
  });

  it.each([
    ['scope', { changes: [...forced.changes, { path: 'README.md', after: FILE }] }],
    ['catalog', edited((p) => (p.steps[0].after = 9), forced)],
    ['kill-switch', under(policy, { files: STOPPED })],
    ['held', { claims: [HOLD] }],
    ['rate', { claims: [claim(1), claim(2), claim(3)] }],
    ['expiry', { now: forced.now + 2 * HOUR }],
  ])('never passes %s', (rule, fields) => {
    expect(rulesBroken(given(fields, broken))).toEqual([rule]);
  });
});

describe('other pull requests', () => {
  const removal = { path: proposal.path, before: FILE };
  const changed = (path) => ({ path, before: FILE, after: OTHER });
  const ran = { execution: { proposal, steps: proposal.steps }, outcome: { written: 1 } };
  const newRules = (policy, rest, path = 'policies/default.yaml') => ({
    changes: [changed(path)],
    nextRules: rulesWith({ policy, ...rest }),
  });

  it.each([
    [ran, /scale-up on catalog is undone/],
    [{}, /has not run, and is withdrawn/],
    [{ ...ran, undo: {} }, /nothing left/],
  ])('passes a revert unapproved in a freeze, and says what it does (%#)', (attempt, effect) => {
    const decision = given({
      ...{ changes: [removal], ...attemptWith(attempt), ...reviewed() },
      ...under({ freezes: [NIGHT] }),
    });
    expect([decision.kind, passes(decision)]).toEqual(['revert', true]);
    expect(decision.governance.summary).toMatch(effect);
  });

  it('warns that the kill switch holds an undo', () => {
    const { notes } = given({ changes: [removal], ...under({}, { files: STOPPED }) });
    expect(notes.at(-1)).toMatch(/waits until the kill switch/);
  });

  it('refuses a revert that changes anything else', () => {
    const changes = [removal, changed('policies/default.yaml')];
    expect(rulesBroken(given({ changes }))).toEqual(['scope']);
  });

  it.each([
    changed(proposal.path),
    { path: `${incident.path}/incident.yaml`, before: FILE },
    { path: `${incident.path}/1/execution.yaml`, after: FILE },
    { path: proposal.path.replace('incidents', 'Incidents'), after: FILE },
    { path: 'incidents', after: { ...FILE, plain: false } },
  ])('refuses a change to $path', (change) => {
    expect(given({ changes: [change] })).toMatchObject({
      kind: 'records',
      governance: { state: 'failure' },
    });
  });

  it('passes what it does not govern', () => {
    const changes = [changed('runbooks/cart.md'), changed('incidents/README.md')];
    const decision = given({ changes, ...reviewed() });
    expect([decision.kind, passes(decision)]).toEqual(['unrelated', true]);
  });

  it('lists what new rules allow, and has them approved under the old', () => {
    const decision = given({
      ...under({ freezes: [NIGHT], approvals: { reversible: 2 }, live: {} }),
      ...newRules({
        singleOperator: true,
        breakGlass: { users: ['lead'] },
        breaker: { overall: { misses: 9, per: '6h' } },
      }),
    });
    expect(decision.approval.summary).toBe('1 of 2 approvals');
    expect(decision.notes.map((note) => note.replace('Newly allows: production: ', ''))).toEqual([
      'live changes to every service',
      'reversible actions with 1 approving',
      '9 misses in 6h before the breaker trips (overall)',
      'a merge with no review',
      'the freeze "night" is changed or gone',
      'lead may break glass',
    ]);
  });

  it('refuses a mistake that a change adds, and none that is there already or has been merged', () => {
    const policy = { approvers: [{ users: ['lead'], count: 2 }] };
    const merged = { ...facts.consent, merge: { by: member('oncall'), at: START } };
    const states = [{}, under(policy), { consent: merged }, under({ expiry: 'soon' })].map(
      (fields) => given({ ...newRules({ ...policy, expiry: '1h' }), ...fields }).governance.state,
    );
    expect(states).toEqual(['failure', 'success', 'success', 'success']);
  });

  it('names a new service that is neither declared nor running, and the one that was meant', () => {
    const change = newRules({ live: { production: ['ledger', 'ledgre'] } });
    const running = new Map([
      ['production', [{ kind: 'Deployment', namespace: 'shop', name: 'ledger' }]],
    ]);
    const named = (fields) =>
      given({ ...change, ...fields }).notes.flatMap(
        (note) => note.split(': the service ')[1] ?? [],
      );
    expect(named({ running })).toEqual([
      '"ledgre" is neither declared nor in the cluster of production. Did you mean "ledger"?',
    ]);
    expect(named({})[0]).toBe(
      '"ledger" is not declared. pullcord doctor looks for it in production.',
    );
  });

  it('refuses rules that are not valid, with the file and line', () => {
    expect(given(newRules({ expiry: 'soon' })).governance).toMatchObject({
      state: 'failure',
      summary: expect.stringMatching(/^policies\/default.yaml:\d+: /),
    });
  });

  it('needs no approval to engage the kill switch, and one for anything else', () => {
    const stopped = under({}, { files: STOPPED });
    const unapproved = (fields) => given({ ...reviewed(), ...fields }).approval.state;
    expect([
      unapproved(newRules({}, { files: STOPPED }, 'policies/kill-switch.yaml')),
      unapproved({ ...stopped, ...newRules({}, {}, 'policies/kill-switch.yaml') }),
      unapproved({
        ...stopped,
        ...newRules({}, { files: STOPPED }, 'policies/kill-switch.b.yaml'),
      }),
    ]).toEqual(['success', 'pending', 'pending']);
  });
});

describe('whatever is in the pull request', () => {
  const version = fc.constantFrom(undefined, FILE, { ...OTHER, plain: false });
  const change = fc.record({
    path: fc.oneof(
      fc.string(),
      fc.constantFrom(
        ...['pullcord.yaml', 'policies', 'policies/default.yaml', '.github/workflows/check.yml'],
        ...[proposal.path, proposal.path.replace('/1/', '/2/'), `${incident.path}/1/outcome.yaml`],
      ),
    ),
    before: version,
    after: version,
  });
  const placesIn = (value, path = []) =>
    Object.entries(value).flatMap(([key, child]) => [
      [...path, key],
      ...(child && typeof child === 'object' ? placesIn(child, [...path, key]) : []),
    ]);
  const places = placesIn(parse(facts.added.text));

  it('a fix with any other change fails', () => {
    fc.assert(
      fc.property(change, fc.boolean(), (other, first) => {
        const changes = first ? [other, ...facts.changes] : [...facts.changes, other];
        expect(given({ changes }).governance.state).toBe('failure');
      }),
    );
  });

  it('a proposal with any one value nudged or removed fails', () => {
    const nudge = (value) =>
      typeof value === 'number'
        ? value + 1
        : String(value).replace(/\d(?=\D*$)|$/, (d) => (d === '1' ? '2' : '1'));
    for (const place of places) {
      for (const mutate of [nudge, () => undefined]) {
        const fields = edited((document) => {
          const parent = place.slice(0, -1).reduce((node, key) => node[key], document);
          parent[place.at(-1)] = mutate(parent[place.at(-1)]);
        });
        expect(given(fields).governance.state, place.join('.')).toBe('failure');
      }
    }
  });

  it("a restore with any one of its steps' values changed or removed fails", () => {
    const inSteps = placesIn(parse(restoring.added.text).steps);
    fc.assert(
      fc.property(
        fc.constantFrom(...inSteps),
        fc.constantFrom('[redacted]', undefined),
        (place, value) => {
          const fields = edited(({ steps }) => {
            place.slice(0, -1).reduce((node, key) => node[key], steps)[place.at(-1)] = value;
          }, restoring);
          expect(given(fields, restoring).governance.state).toBe('failure');
        },
      ),
      { numRuns: 40 },
    );
  });

  it('a proposal with anything put anywhere fails', () => {
    fc.assert(
      fc.property(fc.constantFrom(...places), fc.jsonValue(), (place, value) => {
        const fields = edited((document) => {
          const parent = place.slice(0, -1).reduce((node, key) => node[key], document);
          fc.pre(JSON.stringify(parent[place.at(-1)]) !== JSON.stringify(value));
          parent[place.at(-1)] = value;
        });
        expect(given(fields).governance.state).toBe('failure');
      }),
    );
  });

  it('it is decided, and a failure always has a reason', () => {
    const nested = (depth) =>
      facts.added.text.replace('before: 2', `before: ${'['.repeat(depth)}${']'.repeat(depth)}`);
    const text = fc.oneof(
      { weight: 10, arbitrary: fc.string({ unit: 'binary' }) },
      {
        weight: 10,
        arbitrary: fc.nat(facts.added.text.length).map((n) => facts.added.text.slice(0, n)),
      },
      { weight: 1, arbitrary: fc.constantFrom(600, 5000).map(nested) },
    );
    const rules = fc.constantFrom(facts.rules, rulesWith({ policy: { expiry: 'soon' } }));
    fc.assert(
      fc.property(
        fc.array(change, { maxLength: 3 }),
        fc.boolean(),
        text,
        rules,
        (others, isFix, text, rules) => {
          const changes = isFix ? [...facts.changes, ...others] : others;
          const { governance } = given({
            changes,
            rules,
            nextRules: rules,
            added: { ...facts.added, text },
          });
          expect(governance.reasons.length > 0).toBe(governance.state === 'failure');
        },
      ),
    );
  });
});
