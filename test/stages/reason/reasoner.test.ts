import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { starterConfig } from '../../../bench/cases.ts';
import { Scenario, scoreScenario } from '../../../bench/triage.ts';
import { MINUTE, toInstant } from '../../../src/core/base/time.ts';
import { gate } from '../../../src/core/reason/gate.ts';
import { gist, GOLDEN, refOf, stack } from '../../support/reasoning.ts';
import { START } from '../../support/world.ts';

const METRICS = { 'catalogs/queries.yaml': GOLDEN };
const twice = (line) => [line, line];
const REFUSED = twice('ERROR dial tcp 10.0.0.7:5432: connection refused');
const BUG = twice('ERROR TypeError: price is undefined');

/** Each step is a duration to let pass, or a method of the stack with its arguments. */
async function after(steps, files) {
  const world = await stack(files);
  for (const step of steps)
    await (typeof step === 'string' ? world.pass(step) : world[step[0]](...step.slice(1)));
  return world;
}

describe('the built-in reasoner, with the starter catalog', () => {
  const release = ['release', 'api'];
  // prettier-ignore
  it.each([
    ['a bad image', [[...release, 'bad-image'], '3m'], 'api KubePodNotReady', 'bad-deploy in api: roll-back'],
    ['a crashing release, whatever its alert is called', [[...release, 'crash'], '3m'], 'api Ouch', 'bad-deploy in api: roll-back'],
    ['a release that logs errors', [release, '2m', ['print', 'api', ...BUG]], 'api HighErrorRate', 'bad-deploy in api: roll-back'],
    ['a release with no symptom', [release, '5m'], 'api HighErrorRate', 'weak-evidence'],
    ['a noisy release beside an unrelated alert', [release, '1m', ['print', 'api', ...BUG], '4m'], 'api CertificateExpiresSoon', 'weak-evidence'],
    ['a release beside one stray error', [release, '2m', ['print', 'api', BUG[0]]], 'api HighErrorRate', 'weak-evidence'],
    ['a release beside a dependency at zero', [release, '3m', ['scale', 'db', 0], '1m', ['print', 'api', ...REFUSED]], 'api HighErrorRate', 'scaled-to-zero in db: scale-up'],
    ['a release beside an undeclared dependency that is down', [release, '3m', ['print', 'api', ...REFUSED]], 'api HighErrorRate', 'unreachable-dependency in api: no action'],
    ['a bad image beside a dependency at zero', [['scale', 'mail', 0], [...release, 'bad-image'], '3m'], 'api KubePodNotReady', 'bad-deploy in api: roll-back'],
    ['a dependency at zero that nobody misses', [['scale', 'mail', 0], ['print', 'api', 'INFO served'], '3m'], 'api HighErrorRate', 'weak-evidence'],
    ["a dependency's crashing release", [['scale', 'db', 0], ['release', 'db', 'crash'], ['scale', 'db', 1], '3m', ['print', 'api', ...REFUSED]], 'api HighErrorRate', 'bad-deploy in db: roll-back'],
    ['an old release that crashes', [[...release, 'crash'], '3h'], 'api KubePodCrashLooping', 'crash-loop in api: no action'],
    ['a bad flag, after an innocent release', [['mount', 'api', 'flags'], release, '9m', ['editKey', 'flags', 'new-pricing'], '1m', ['print', 'api', ...twice('ERROR new-pricing has no table')]], 'api HighErrorRate', 'config-error in api: no action'],
    ['a flag and a release that nothing tells apart', [['mount', 'api', 'flags'], release, '1m', ['editKey', 'flags', 'banner'], '1m', ['print', 'api', ...BUG]], 'api HighErrorRate', 'ambiguous'],
    ['a flag that was set once the errors had begun', [['mount', 'api', 'flags'], ['print', 'api', ...BUG], '3m', ['editKey', 'flags', 'banner'], '3m'], 'api HighErrorRate', 'weak-evidence'],
    ['a false alarm', [['print', 'api', ...twice('INFO done with 0 errors')], '1m'], 'api HighErrorRate', 'weak-evidence'],
  ])('answers %s', async (_name, steps, alert, expected) => {
    const { ask } = await (await after(steps)).on(...alert.split(' '));
    expect(gist(await ask())).toBe(expected);
  });

  const sidecar = [
    'edit',
    'api',
    (pod) => pod.containers.push({ name: 'proxy', image: 'proxy:1' }),
  ];
  const newProxy = ['edit', 'api', (pod) => (pod.containers[1].image = 'proxy:2')];
  // prettier-ignore
  it.each([
    ['the container whose image changed', [sidecar, '3h', newProxy, '2m', ['print', 'api', ...BUG]], 'bad-deploy', { ...refOf('api'), container: 'proxy' }],
    ['the container that is killed for its memory', [sidecar, '3h', ['oomKill', 'api', 'proxy']], 'out-of-memory', { ...refOf('api'), container: 'proxy' }],
    ['the ConfigMap that was edited', [['mount', 'api', 'flags'], ['editKey', 'flags', 'banner'], '1m', ['print', 'api', ...BUG]], 'config-error', { ...refOf('flags'), kind: 'ConfigMap' }],
    ['the container that keeps crashing', [[...release, 'crash'], '3h'], 'crash-loop', { ...refOf('api'), container: 'api' }],
    ['the dependency, and not the caller that alerted', [['scale', 'db', 0], '1m', ['print', 'api', ...REFUSED]], 'scaled-to-zero', refOf('db')],
    ['the workload, when nothing points further', [['scale', 'api', 0], '3m'], 'scaled-to-zero', refOf('api')],
  ])('targets %s', async (_name, steps, failureClass, target) => {
    const [best] = (await (await (await after(steps)).on('api')).ask()).hypotheses;
    expect([best.failureClass, best.target]).toEqual([failureClass, target]);
  });

  const slow = (name, seconds) => ['shift', `latency ${name}`, seconds];
  // prettier-ignore
  it.each([
    ['the end of a slow chain', [slow('web', 0.9), slow('api', 0.9), slow('db', 0.9), '5m'], 'web HighLatency', 'dependency-failure in db: no action'],
    ['past a dependency too slight to account for it', [slow('web', 0.9), slow('api', 0.9), slow('db', 0.16), '5m'], 'web HighLatency', 'dependency-failure in api: no action'],
    ['past one that was slow long before', [slow('mail', 3), '29m', slow('web', 0.9), slow('api', 0.9), slow('db', 0.8), '5m'], 'web HighLatency', 'dependency-failure in db: no action'],
    ['past one that is seldom called', [['shift', 'traffic mail', 1, 0], slow('mail', 3), slow('api', 0.9), slow('db', 0.8), '5m'], 'api HighLatency', 'dependency-failure in db: no action'],
    ['nowhere, when two fit alike', [slow('api', 0.9), slow('db', 0.9), slow('mail', 0.9), '5m'], 'api HighLatency', 'ambiguous'],
    ['nowhere, when the caller is well', [slow('db', 0.9), '5m'], 'web HighLatency', 'weak-evidence'],
    ['a release that they rose after', [release, '1m', ['shift', 'errors api', 0.3], '5m'], 'api HighErrorRate', 'bad-deploy in api: roll-back'],
    ['no release that they rose before', [['shift', 'errors api', 0.3], '5m', release, '5m'], 'api HighErrorRate', 'weak-evidence'],
    ['overload, when traffic rose', [release, '2m', ['shift', 'traffic api', 400], slow('api', 0.9), '5m'], 'api CPUThrottlingHigh', 'overload in api: scale-up'],
  ])('follows golden signals to %s', async (_name, steps, alert, expected) => {
    const { ask } = await (await after(steps, METRICS)).on(...alert.split(' '));
    expect(gist(await ask())).toBe(expected);
  });

  it('counts a predicted sign against a cause when it is absent, and not when it is unmeasured', async () => {
    const ask = async (files) => (await (await stack(files)).on('api', 'CPUThrottlingHigh')).ask();
    expect(gist(await ask())).toBe('overload in api: scale-up');
    expect((await ask(METRICS)).declined.reason).toBe(
      'it could be overload in api, but traffic and saturation did not rise',
    );
  });

  it('takes a log phrase from a class written in YAML', async () => {
    const files = {
      'catalogs/mail.yaml': `failureClasses:
  - { name: blocklisted, description: Refused., requires: [{ logged: [SPAMHAUS] }] }`,
    };
    const world = await after([['print', 'mail', '554 listed at spamhaus']], files);
    expect(gist(await (await world.on('mail')).ask())).toBe('blocklisted in mail: no action');
  });
});

describe("a refiner's candidates (promise 7)", () => {
  const crashing = async () => (await after([['release', 'api', 'crash'], '3m'])).on('api');
  const innocent = async () => (await after([['release', 'api'], '3m'])).on('api');
  const handles = ['rollouts:shop/api', 'workload:shop/api'];
  const candidate = { failureClass: 'bad-deploy', service: 'api', handles };
  const saying = (changes, action) => async () => ({
    claims: [{ ...candidate, ...changes }],
    action,
  });

  it.each([
    [{ handles: [...handles, 'logs:shop/invented'] }, 'no tool returned'],
    [{ handles: ['rollouts:shop/api#9'] }, 'no tool returned'],
    [{ handles: ['rollouts:shop/api#1'] }, 'blames a change'],
    [{ handles: ['history:shop/api', 'alerts:shop/api'] }, 'nothing live'],
    [{ handles: ['workload:shop/db'] }, 'nothing live'],
    [{ handles: [] }, 'nothing live'],
    [{ failureClass: 'gremlins' }, 'the catalog does not have'],
    [{ service: 'payroll' }, 'not a suspect'],
    [{ service: 'db' }, 'does not lead to db'],
    [{ failureClass: 'out-of-memory' }, 'ruled out'],
  ])('are rejected for %j, and the built-in diagnosis stands', async (changes, why) => {
    const answer = await (await crashing()).ask(saying(changes, 'restart'));
    expect(answer.rejected).toEqual([expect.stringContaining(why)]);
    expect(gist(answer)).toBe('bad-deploy in api: roll-back');
  });

  it('can lower the confidence or abstain, and cannot raise it or pick an action that does not fit', async () => {
    const { ask } = await crashing();
    const answers = [undefined, saying({ confidence: 1 }, 'scale-up'), saying({ confidence: 0.3 })];
    const [own, sure, unsure] = await Promise.all(answers.map(ask));
    expect([own, sure, unsure].map(({ hypotheses }) => hypotheses[0].confidence)).toEqual([
      0.84, 0.84, 0.3,
    ]);
    expect(sure.choice).toEqual(own.choice);
    expect(gist(await ask(async () => ({ claims: [] })))).toBe('weak-evidence');
  });

  it('have their target set by the gate, whatever the refiner says', async () => {
    const answer = await (await crashing()).ask(saying({ target: refOf('payroll') }));
    expect(answer.hypotheses[0].target).toEqual({ ...refOf('api'), container: 'api' });
  });

  it('keeps what a refiner calls, once each and up to a limit', async () => {
    const { ask } = await crashing();
    const { observations } = await ask(async ({ tools }) => {
      for (let n = 0; n < 60; n++)
        await tools.call('runbooks', { ...refOf('api'), search: `word ${n >> 1}` });
    });
    expect(observations).toHaveLength((await ask()).observations.length + 24);
  });

  it('never convict a release that did no harm, whatever they are', async () => {
    let investigation;
    await (await innocent()).ask(async (given) => void ({ investigation } = given));
    const { config } = investigation;
    const anyCandidate = fc.record({
      failureClass: fc.constantFrom(...config.failureClasses.map(({ name }) => name)),
      service: fc.constantFrom('api', 'db'),
      handles: fc.subarray(investigation.observations.map(({ handle }) => handle)),
      confidence: fc.double(),
    });
    let upheld = 0;
    fc.assert(
      fc.property(fc.array(anyCandidate, { minLength: 1 }), (candidates) => {
        const { abstention, hypotheses, rejected } = gate(investigation, candidates);
        // Only the first six rejections are kept.
        if (rejected.length < Math.min(6, candidates.length)) upheld++;
        expect(abstention.code).toBe('weak-evidence');
        for (const { confidence } of hypotheses) expect(confidence).toBeLessThan(0.5);
      }),
      { seed: 6, numRuns: 80 },
    );
    expect(upheld).toBeGreaterThan(0);
  });
});

describe('among commits, the reasoner blames', () => {
  const ts = (minute) => toInstant(START + minute * MINUTE);
  const commit = (sha, minute, msg, ...files) => ({ sha, ts: ts(minute), msg, files });
  const errors = (msg, from = 11) =>
    [from, 13, 14].map((at) => ({ ts: ts(at), level: 'ERROR', msg }));
  const calm = [0, 5, 9, 15].map((at) => ({ ts: ts(at), level: 'INFO', msg: 'served' }));
  const guilty = commit('guilty', 8, 'Round the tax by line', 'src/invoice.go');
  const before = commit('before', 10, 'Add a dark theme', 'src/theme.go');
  const later = commit('later', 12, 'Guard invoice.Total against nil', 'src/invoice.go');
  const docs = commit(
    'docs',
    10,
    'Explain invoice.Total',
    'docs/invoice.md',
    'test/invoice_test.go',
  );
  const panic = errors('nil pointer dereference in invoice.Total');

  // prettier-ignore
  it.each([
    ['the one that the errors name, not a later or nearer one', [guilty, before, later, docs], panic, 'guilty'],
    ['the setting that a refused connection names', [before, commit('host', 9, 'Move CACHE_HOST', 'deploy/prod.env')], errors('CACHE_HOST: connection refused'), 'host'],
    ['the one about what ran out', [before, commit('pool', 9, 'Shrink the pool', 'src/store.go')], errors('too many open files'), 'pool'],
    ['the culprit, through louder errors that were always there', [guilty, before], [...panic, ...[0, 1, 2, 3, 12].flatMap((at) => errors('cannot load avatar', at))], 'guilty'],
    ['the one behind most errors, over a later one behind a few', [guilty, commit('few', 12, 'Log retries in billing.Charge', 'src/billing.go')], [...panic, ...errors('billing.Charge failed', 13).slice(1)], 'guilty'],
    ['the rewrite, over a typo in the same file', [guilty, commit('typo', 9, 'Fix a typo about invoice.Total', 'src/invoice.go')], panic, 'guilty'],
    ['the module, over a file named for one of its words', [guilty, commit('word', 9, 'Show the total', 'src/total.go')], errors('nil pointer in invoice.sum_total'), 'guilty'],
    ['the library that was upgraded', [before, commit('bump', 9, 'Bump chi to v6', 'go.mod')], errors('cannot find chi/middleware'), 'bump'],
    ['the config that speaks of a missing setting', [commit('mail', 9, 'Drop unused smtp lines', 'config/prod.toml')], errors('SMTP_HOST is not set'), 'mail'],
    ['the culprit, though the same error came once long before', [guilty], [...panic, ...panic, { ...panic[0], ts: ts(-40) }], 'guilty'],
    ['the file in a Java trace, past the library', [guilty, before], errors('NullPointerException\n\tat java.util.Map.of(theme.java:1)\n\tat a.B.c(invoice.java:8)'), 'guilty'],
    ["the file in a Python trace's last frame", [guilty, before], errors('KeyError\nTraceback (most recent call last):\n  File "theme.py", line 1\n  File "invoice.py", line 8'), 'guilty'],
    ['the file that is named, over any number of words', [guilty, commit('words', 9, 'Add an option for worker threads', 'src/runtime.go')], errors('worker thread panic at src/invoice.go:3: option is empty in runtime'), 'guilty'],
    ['the setting whose server cannot be found', [commit('url', 9, 'Point REDIS_URL elsewhere', 'prod.env')], errors('cannot connect to redis-new'), 'url'],
    ['none, for two words in common', [commit('words', 9, 'Show the client when calling', 'src/help.go')], errors('client broke when calling PutObject'), undefined],
    ['none, for many words in common, scattered', [commit('words', 9, 'Show the customer a link to their order in the payment email', 'src/mail.go')], errors('payment declined: order has no customer address'), undefined],
    ['none, for words that a change of config shares', [commit('words', 9, 'Reword the checkout banner on the home page', 'config/copy.toml')], errors('page render broke during checkout'), undefined],
    ['none, for a phrase that the service logs every day', [commit('words', 9, 'Show the customer order status in the footer', 'src/footer.go')], [...errors('customer order status lookup hit a deadlock'), ...[0, 5].map((at) => ({ ts: ts(at), level: 'INFO', msg: 'sent customer order status' }))], undefined],
    ['none, for an everyday word with a hyphen', [commit('words', 9, 'Make the admin view read-only', 'src/admin.go')], errors('cannot save: read-only file system'), undefined],
    ['the one whose phrase the errors repeat', [before, commit('phrase', 9, 'Enforce the strict coupon schema', 'src/rules.go')], errors('strict coupon schema rejects this input'), 'phrase'],
    ['none, for a change to another setting', [commit('port', 9, 'Move SMTP_PORT', 'config/prod.toml')], errors('SMTP_HOST is not set'), undefined],
    ['none, for a file whose name is only a word of the error', [commit('db', 9, 'Tidy up', 'src/database.go')], errors('the database is locked'), undefined],
    ['none, for an image', [commit('logo', 9, 'New logo', 'web/invoice.svg')], panic, undefined],
    ['none, for one word that could mean a resource', [commit('forum', 9, 'Sort forum threads', 'src/forum.go')], errors('out of memory'), undefined],
    ['none, for a resource that did not run out', [commit('pool', 9, 'Shrink the pool', 'src/store.go')], errors('no space left on device'), undefined],
    ['none, for errors that are over', [{ ...guilty, ts: ts(-12) }], [-11, -10].map((at) => ({ ...panic[0], ts: ts(at) })), undefined],
    ['none, for a few errors that followed a commit made after the fault began', [commit('few', 12, 'Log retries in billing.Charge', 'src/billing.go')], [...panic, ...errors('billing.Charge failed', 13).slice(1)], undefined],
    ['none, when only a fix came after', [before, later, docs], panic, undefined],
    ['none, when the errors came first', [guilty], errors('nil pointer in invoice.Total', 2), undefined],
    ['none, when the culprit is a day old', [{ ...guilty, ts: ts(-1440) }, before], panic, undefined],
    ['none, for an outage elsewhere', [guilty], errors('invoice upstream returned 503'), undefined],
    ['none, when nothing is wrong', [guilty, before], [], undefined],
  ])('%s', async (_name, commits, logs, sha) => {
    const scenario = { now: ts(16), commits, logs: [...calm, ...logs], gold_evidence_refs: sha ? [{ sha }] : [] };
    const score = await scoreScenario(Scenario.parse(scenario), await starterConfig());
    expect(score).toMatchObject({ top1: true, abstained: !sha, fabricated: false });
  });
});
