import { execFileSync } from 'node:child_process';
import { describe, expect, it } from 'vitest';
import { MINUTE, toTime } from '../../src/core/base/time.ts';
import { fieldChanges } from '../../src/core/evidence/changes/fields.ts';
import { toolsOver } from '../../src/core/evidence/observe.ts';
import { sealSwap } from '../../src/core/redact/seal.ts';
import { adviceOf, describeByHand } from '../../src/present/by-hand.ts';
import {
  blamed,
  causeSentence,
  describeDecline,
  mostTellingSign,
  unseenChanges,
} from '../../src/present/cause.ts';
import { evidenceBlocks } from '../../src/present/evidence.ts';
import { diffOf } from '../../src/present/steps.ts';
import { markdown, terminal } from '../../src/present/style.ts';
import { hash, journalOver, object, shopObjects } from '../support/changed-objects.ts';

const NOW = toTime('2026-03-10T03:00:00Z');
const workload = { kind: 'Deployment', namespace: 'shop', name: 'cart' };
const { settings, binding, secret } = shopObjects;
const namespace = object('Namespace', 'shop', {}, '');

/** A decline that blames the change that `make` makes. */
async function blaming(make, { field, code = 'cannot-apply', coverage } = {}) {
  const journal = journalOver([...Object.values(shopObjects), namespace], coverage);
  const change = make(journal);
  const readers = { journal, cluster: { get: async () => undefined }, config: { redact: [] } };
  return {
    observations: [await toolsOver(readers, { now: () => NOW }).call('changes', workload)],
    hypotheses: [{ service: { name: 'cart', workload }, change, target: { field }, evidence: [] }],
    declined: { code, reason: 'there is no fix' },
  };
}

const twoKeys = (rest) => (journal) =>
  journal.edit(settings, NOW, ({ data }) => Object.assign(data, { MODE: 'slow', SIZE: 'x' }), rest);

describe('the first sentence', () => {
  it('names the object, the guilty field, who and when', async () => {
    expect(describeDecline(await blaming(twoKeys({ by: 'helm' }), { field: 'data.SIZE' }))).toBe(
      'ConfigMap shop/settings was edited by helm at 2026-03-10 03:00 UTC: data.SIZE was set to x, and data.MODE went from fast to slow. There is no fix',
    );
  });

  it('gives a span, and no author, where that is all that is known', async () => {
    const diagnosis = await blaming((journal) =>
      journal.remove(binding, NOW, { notBefore: NOW - 9 * MINUTE }),
    );
    expect(causeSentence(diagnosis)).toBe(
      'RoleBinding shop/cart-reads was deleted between 2026-03-10 02:51 UTC and 2026-03-10 03:00 UTC.',
    );
  });

  it('blames nothing, and gives no command, when the evidence is weak', async () => {
    const diagnosis = await blaming(twoKeys(), { code: 'weak-evidence' });
    expect([describeDecline(diagnosis), adviceOf(diagnosis)]).toEqual([
      'there is no fix',
      undefined,
    ]);
  });

  it('is the broken reference where there is no entry', () => {
    const evidence = [{ handle: 'references:shop/cart', shows: 'Service cart selects no pods' }];
    expect(causeSentence({ hypotheses: [{ evidence }], observations: [] })).toBe(
      'Service cart selects no pods.',
    );
  });
});

it('the reason given is the first evidence that is neither an alert nor the change itself', async () => {
  const diagnosis = await blaming(twoKeys());
  const evidence = ['alerts', 'changes', 'logs', 'workload'].map((tool) => ({
    handle: `${tool}:shop/cart`,
    shows: `what ${tool} shows`,
  }));
  const hypotheses = [{ ...diagnosis.hypotheses[0], evidence }];
  expect(mostTellingSign({ ...diagnosis, hypotheses })).toBe(evidence[2]);
});

it('a rollback shows the fields that go back, where the journal leads from one revision to the other', async () => {
  const diagnosis = await blaming((journal) =>
    journal.edit(
      shopObjects.cart,
      NOW,
      ({ spec }) => (spec.template.spec.nodeSelector = { pool: 'big' }),
    ),
  );
  const { change } = blamed(diagnosis);
  const revision = (digest) => ({ revision: 1, digest, images: [] });
  const back = (digest) => {
    const ends = { before: revision(change.template.after), after: revision(digest) };
    return diffOf(
      [{ verb: 'rollback', target: workload, path: ['spec', 'template'], ...ends }],
      diagnosis.observations,
    ).slice(3);
  };
  expect(back(change.template.before)).toEqual([{ sign: '-', text: 'nodeSelector.pool: big' }]);
  expect(back('older')).toEqual([]);
});

it('the evidence lists the changes that were cleared', async () => {
  const cleared = [{ handle: 'changes:shop/cart', shows: 'its errors came *before* it' }];
  const diagnosis = { ...(await blaming(twoKeys())), cleared, reasoner: 'built-in' };
  expect(evidenceBlocks(diagnosis, markdown)).toContain(
    '**Cleared**\n- its errors came \\*before\\* it',
  );
});

it('a diagnosis says what the journal could not see', async () => {
  const blind = ['Role', 'Ingress'].map((kind) => ({ kind, reason: 'listing is forbidden' }));
  const { observations } = await blaming(twoKeys(), { coverage: { since: NOW - MINUTE, blind } });
  expect(unseenChanges(observations)).toEqual([
    'Changes before 2026-03-10 02:59 UTC, when the journal began.',
    'Changes to any Role, Ingress: listing is forbidden.',
  ]);
});

/** The arguments and the input that a shell gives kubectl. */
function pasted(command) {
  const script = `kubectl() { printf '%s\\n' "$@"; cat; }; ${command}`;
  return execFileSync('sh', ['-c', script], { input: '', encoding: 'utf8' }).split('\n');
}

describe('the command for a person', () => {
  it('creates again what was deleted, whatever is in its names, as Markdown shows it', async () => {
    const name = "it's $(x) `y`  @all #1 https://a.b/é\n\\";
    const odd = {
      ...binding,
      metadata: { ...binding.metadata, name: 'odd' },
      subjects: [...binding.subjects, { kind: 'User', name }],
    };
    const diagnosis = await blaming(
      (journal) => (journal.create(odd, 1), journal.remove(odd, NOW)),
    );
    const [, command] = /\n {2}`(.*)`$/.exec(describeByHand(diagnosis, markdown));
    const words = pasted(command);
    expect([words.slice(0, 3), JSON.parse(words[3])]).toEqual([['create', '-f', '-'], odd]);
  });

  it('takes off a security label, and says why Pullcord does not', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    const diagnosis = await blaming((journal) =>
      journal.edit(namespace, NOW, ({ metadata }) => (metadata.labels = labels)),
    );
    expect(describeByHand(diagnosis, terminal(false))).toMatchInlineSnapshot(`
      "By hand. It is left to a person, since that label decides what the namespace's pods are allowed to do. If it was a mistake, this undoes it:
        kubectl patch namespace/shop --type merge -p '{"metadata":{"labels":{"pod-security.kubernetes.io/enforce":null}}}'
        kubectl -n shop rollout restart deployment/cart"
    `);
  });

  it('opens a Secret for editing, and restarts the pods that read it at start', async () => {
    const diagnosis = await blaming((journal) => journal.edit(secret, NOW, () => undefined));
    expect(adviceOf(diagnosis).commands).toEqual([
      'kubectl -n shop edit secret/login',
      'kubectl -n shop rollout restart deployment/cart',
    ]);
  });

  it.each([
    [
      'show a password',
      (journal) => journal.edit(settings, NOW, ({ data }) => (data.DB_PASSWORD = 'x')),
    ],
    ['be put back by an owner', twoKeys({ owner: { kind: 'flux', name: 'shop' } })],
    [
      'write over a later change',
      (journal) =>
        [twoKeys()(journal), journal.edit(settings, NOW, ({ data }) => (data.MODE = 'b'))][0],
    ],
  ])('is left out where it would %s', async (_why, make) => {
    expect(adviceOf(await blaming(make))).toBeUndefined();
  });
});

it("a restore's diff shows fields, sealed values, whole objects, and why pods restart", async () => {
  const sealer = { hash, patterns: [] };
  const stepOn = async ({ kind, metadata }, swap) => ({
    verb: 'restore',
    target: { kind, ...metadata },
    edits: [await sealSwap(swap, sealer)],
    fields: await fieldChanges([swap], sealer),
  });
  const text = (mode) => JSON.stringify({ password: 'hunter2', mode });
  const quota = object('ResourceQuota', 'budget', { spec: { hard: { pods: '1' } } });
  const steps = [
    await stepOn(settings, { path: ['data', 'a.json'], before: text('bad'), after: text('good') }),
    await stepOn(quota, { path: [], before: quota, after: null }),
    {
      ...(await stepOn(shopObjects.flags, { path: ['data', 'TOKEN'], before: null, after: 'x' })),
      fields: undefined,
    },
    { verb: 'restore', target: workload, pods: 'all' },
  ];
  expect(terminal(false).diff(diffOf(steps))).toMatchInlineSnapshot(`
    "    ConfigMap shop/settings
      - data[a.json].mode: bad
      + data[a.json].mode: good
        What could be a secret is sealed: git has only its hash. See pullcord changes --reveal.
        DELETE ResourceQuota shop/budget
      - spec.hard.pods: 1
        ConfigMap shop/flags
      + data.TOKEN: a sealed value, 4fc3b7ea
        What could be a secret is sealed: git has only its hash. See pullcord changes --reveal.
        RESTART the pods of Deployment shop/cart,
        since they read ConfigMap settings, flags only when they start."
  `);
});
