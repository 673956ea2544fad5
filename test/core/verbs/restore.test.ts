import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { stringify } from 'yaml';
import { audit } from '../../../src/commands/audit/audit.ts';
import { sendCommand } from '../../../src/commands/send-command.ts';
import { digest } from '../../../src/core/base/json.ts';
import { MINUTE } from '../../../src/core/base/time.ts';
import { describePermission } from '../../../src/core/config/permissions.ts';
import { reverse } from '../../../src/core/edit/edit.ts';
import { rewind } from '../../../src/core/evidence/restoration/rewind.ts';
import { drafter } from '../../../src/core/govern/drafter.ts';
import { applyEdits, editsBetween } from '../../../src/core/journal/swaps.ts';
import { RESTARTED_AT } from '../../../src/core/kinds/pod-template.ts';
import { restore } from '../../../src/core/verbs/restore.ts';
import { fixFiles } from '../../support/actions.ts';
import { rulesWith } from '../../support/cases.ts';
import { ACTION, problemsWith } from '../../support/config-files.ts';
import { localWorld, OPERATOR } from '../../support/world.ts';
import { fromKey, MOUNTED, Namespace, object, RULES, workload } from './namespace.ts';

const settings = (data, rest) => object('ConfigMap', 'settings', { data, ...rest });
const PORT = { name: 'http', port: 80, targetPort: 8080 };
const service = (name = 'web') =>
  object('Service', name, { spec: { selector: { app: name }, ports: [PORT] } });
const quota = (pods) =>
  object('ResourceQuota', 'share', {
    spec: { hard: { pods } },
    status: { hard: { pods }, used: { pods: '1' } },
  });
const set = (shop, data) =>
  shop.edit('ConfigMap', 'settings', (it) => Object.assign(it.data, data));
const release = (shop, tag, kind = 'Deployment') =>
  shop.edit(kind, 'web', ({ spec }) => (spec.template.spec.containers[0].image = `web:${tag}`));
const HIGH = { blast: 'high' };
const RESTARTS = (name) => `Deployment shop/${name}: restart its pods`;

/** `web` and `other` take SIZE from one ConfigMap, and have both started since it was spoilt. */
function sharedSettings(other = 'other') {
  const readers = ['web', other].map((name) => workload(name, fromKey('SIZE')));
  const shop = new Namespace(settings({ SIZE: '5', TITLE: 'a' }), ...readers);
  const blamed = set(shop, { SIZE: 'five' });
  for (const name of ['web', other]) shop.startPod(name);
  return [shop, blamed];
}

describe('restore', () => {
  it('goes back past a hotfix, and leaves a later count and a restart alone', async () => {
    const shop = new Namespace(workload('web'));
    const blamed = release(shop, 2);
    shop.edit('Deployment', 'web', ({ spec }) => {
      spec.template.spec.containers[0].args = ['--careful'];
      spec.template.metadata.annotations = { [RESTARTED_AT]: 'then' };
      spec.replicas = 4;
    });
    expect((await shop.draft(blamed)).said).toEqual([
      'Deployment shop/web: containers[app].image web:2 → web:1, containers[app].args[0] --careful → unset',
    ]);
  });

  it("keeps a ConfigMap's other keys, and the other values inside a text", async () => {
    const flags = (fields) => JSON.stringify({ mode: 'a', banner: 'x', ...fields }, null, 2);
    const shop = new Namespace(
      settings({ flags: flags(), TITLE: 'a' }),
      workload('web', ...MOUNTED),
    );
    const blamed = set(shop, { flags: flags({ mode: 'b' }) });
    set(shop, { flags: flags({ mode: 'c', banner: 'y' }), TITLE: 'b' });
    expect((await shop.draft(blamed)).said).toEqual([
      'ConfigMap shop/settings: data.flags.mode c → a',
    ]);
  });

  it('puts back the whole of a port that a hotfix changed, and keeps a port added since', async () => {
    const shop = new Namespace(workload('web'), service());
    const blamed = shop.edit('Service', 'web', ({ spec }) => (spec.ports[0].targetPort = 1));
    const metrics = { name: 'metrics', port: 9090 };
    shop.edit(
      'Service',
      'web',
      ({ spec }) => (spec.ports = [{ ...spec.ports[0], port: 1 }, metrics]),
    );
    const { steps } = await shop.draft(blamed);
    expect(steps).toHaveLength(1);
    expect(applyEdits(shop.seen.get('Service/web'), steps[0].edits).spec.ports).toEqual([
      PORT,
      metrics,
    ]);
  });

  it('leaves the count to an autoscaler, except at zero', async () => {
    const scaleTargetRef = { kind: 'Deployment', name: 'web' };
    const autoscaler = object('HorizontalPodAutoscaler', 'web', {
      spec: { scaleTargetRef, maxReplicas: 9 },
    });
    const scaledTo = (replicas) => {
      const shop = new Namespace(workload('web'), autoscaler);
      return shop.draft(shop.edit('Deployment', 'web', ({ spec }) => (spec.replicas = replicas)));
    };
    expect((await scaledTo(0)).said).toEqual(['Deployment shop/web: spec.replicas 0 → 1']);
    expect((await scaledTo(3)).cannot).toContain('already as it was');
  });

  it('creates what was deleted, the workload itself too', async () => {
    const shop = new Namespace(workload('web'), service());
    shop.objects.push(object('ConfigMap', 'kube-root-ca.crt', { metadata: { uid: 'root' } }));
    const lost = await shop.draft(shop.remove('Service', 'web'));
    expect(lost.steps).toMatchObject([
      { anchor: { kind: 'Deployment' }, edits: [{ after: service() }] },
    ]);
    const gone = await shop.draft(shop.remove('Deployment', 'web'));
    expect(gone.steps).toMatchObject([
      { anchor: { uid: 'root' }, edits: [{ after: workload('web') }] },
    ]);
    expect(gone.prediction.pods).toMatchObject({ before: 0, after: 1 });
  });

  it.each([0, 1])('edits an object that was made anew, when half %i is blamed', async (half) => {
    const shop = new Namespace(settings({ SIZE: '5' }), workload('web', ...MOUNTED));
    const halves = [shop.remove('ConfigMap', 'settings'), shop.put(settings({ SIZE: '0' }))];
    const { said, steps } = await shop.draft(halves[half]);
    expect(said).toEqual(['ConfigMap shop/settings: data.SIZE 0 → 5']);
    expect(steps[0].target.uid).toBe(halves[1].target.uid);
  });

  it('makes an immutable ConfigMap anew', async () => {
    const frozen = (SIZE) => settings({ SIZE }, { immutable: true });
    const shop = new Namespace(frozen('5'), workload('web', ...MOUNTED));
    const [blamed] = [shop.remove('ConfigMap', 'settings'), shop.put(frozen('0'))];
    expect((await shop.draft(blamed, HIGH)).said).toEqual([
      'ConfigMap shop/settings: delete it',
      'ConfigMap shop/settings: create it',
    ]);
  });

  it('leaves later work alone once a person has undone the change', async () => {
    const shop = new Namespace(workload('web'));
    shop.keepRevision('web', 1);
    const blamed = release(shop, 2);
    shop.keepRevision('web', 2);
    release(shop, 1);
    shop.keepRevision('web', 3);
    shop.edit('Deployment', 'web', ({ spec }) => (spec.template.spec.containers[0].args = ['-v']));
    shop.keepRevision('web', 4);
    expect((await shop.draft(blamed)).cannot).toContain('already as it was');
    expect((await shop.draft(blamed, { step: { verb: 'rollback' } })).cannot).toContain(
      'already been undone',
    );
  });

  it('deletes again what it had deleted, and does not go back to that', async () => {
    const shop = new Namespace(workload('web'));
    shop.put(quota('0'));
    shop.remove('ResourceQuota', 'share').own = true;
    expect((await shop.draft(shop.put(quota('1')), HIGH)).said).toEqual([
      'ResourceQuota shop/share: delete it',
    ]);
  });

  it('puts back an empty selector, past a hotfix', () => {
    const selectors = [{}, { matchLabels: { app: 'a' } }, { matchLabels: { app: 'b' } }];
    const versions = selectors.map((selector) =>
      object('PodDisruptionBudget', 'all', { spec: { selector, minAvailable: 1 } }),
    );
    expect(rewind(versions)).toEqual(versions[0]);
  });

  it('declines with no blamed change, when it is already so, and when the journal is behind', async () => {
    const [shop, blamed] = sharedSettings();
    expect((await shop.draft()).cannot).toContain('blames no change');
    shop.find('ConfigMap', 'settings').data.SIZE = 'six';
    expect(await shop.draft(blamed)).toMatchObject({
      cannot: expect.stringContaining('is not as the journal last saw it'),
      sourceFailed: true,
    });
    set(shop, { SIZE: '5' });
    expect((await shop.draft(blamed)).cannot).toBe(
      'cannot restore ConfigMap shop/settings: it is already as it was before that change',
    );
    shop.entries.pop();
    expect((await shop.draft(blamed)).cannot).toContain('the journal has missed a change');
  });

  it('undoes any edit exactly, and is itself undone by swapping its values', () => {
    const leaf = fc.constantFrom('a', 'b', 1, true);
    const keyed = (value) =>
      fc.dictionary(fc.constantFrom('name', 'x', 'y'), value, {
        minKeys: 1,
        noNullPrototype: true,
      });
    const list = fc.array(keyed(leaf), { minLength: 1, maxLength: 3 });
    const spec = keyed(fc.oneof(leaf, list, keyed(fc.oneof(leaf, list))));
    fc.assert(
      fc.property(spec, spec, spec, (...specs) => {
        const [before, after, now] = specs.map((each) => object('Service', 'web', { spec: each }));
        expect(rewind([before, after, after])).toEqual(before);
        expect(rewind([before, before, now])).toEqual(now);
        const later = { ...after, spec: { ...after.spec, later: now.spec } };
        const step = { edits: editsBetween(later, rewind([before, after, later])) };
        const restored = applyEdits(later, step.edits);
        expect(restored.spec).toEqual({ ...before.spec, later: now.spec });
        expect(applyEdits(restored, reverse(step).edits)).toEqual(later);
      }),
      { seed: 14, numRuns: 150 },
    );
  });
});

describe('a key that was renamed in a ConfigMap and in its reader', () => {
  function renamed(gap = 0) {
    const shop = new Namespace(settings({ SIZE: '5' }), workload('web', fromKey('SIZE')));
    shop.keepRevision('web', 1);
    const config = shop.edit('ConfigMap', 'settings', (it) => (it.data = { LIMIT: '0' }));
    shop.now += gap;
    const reader = shop.edit('Deployment', 'web', ({ spec }) =>
      Object.assign(spec.template.spec.containers[0], fromKey('SIZE', 'LIMIT')),
    );
    shop.keepRevision('web', 2);
    shop.startPod('web');
    return { shop, config, reader };
  }

  it.each(['config', 'reader'])('goes back in both, when the %s is blamed', async (which) => {
    const { shop, [which]: blamed } = renamed();
    const { steps } = await shop.draft(blamed);
    expect(steps.map(({ target }) => target.kind)).toEqual(['ConfigMap', 'Deployment']);
  });

  it('stays, if the two were not one apply, or the action may restore only one', async () => {
    const apart = renamed(10 * MINUTE);
    expect((await apart.shop.draft(apart.config)).cannot).toMatch(/break a reference.*LIMIT/);
    const { shop, config } = renamed();
    const step = { verb: 'restore', kinds: ['ConfigMap'] };
    expect((await shop.draft(config, { step })).cannot).toContain(
      'Deployment shop/web must go back too',
    );
  });

  it('is not rolled back in the reader alone', async () => {
    const { shop, reader } = renamed();
    const { cannot } = await shop.draft(reader, { step: { verb: 'rollback' } });
    expect(cannot).toMatch(/alone, that would break a reference.*SIZE/);
  });
});

describe('a reference that a restore would leave broken', () => {
  const calling = (name, address) => workload(name, { env: [{ name: 'API_URL', value: address }] });

  it("brings along a caller that followed the Service's port in the same apply", async () => {
    const shop = new Namespace(workload('web'), service(), calling('front', 'http://web:80'));
    const blamed = shop.edit('Service', 'web', ({ spec }) => (spec.ports[0].port = 81));
    shop.edit(
      'Deployment',
      'front',
      ({ spec }) => (spec.template.spec.containers[0].env[0].value = 'http://web:81'),
    );
    expect((await shop.draft(blamed)).steps.map(({ target }) => target.name)).toEqual([
      'web',
      'front',
    ]);
  });

  it('stops nothing if it led nowhere before the change either', async () => {
    const shop = new Namespace(calling('web', 'http://tracing.shop.svc:80'));
    const blamed = shop.edit(
      'Deployment',
      'web',
      ({ spec }) => delete spec.template.spec.containers[0].env,
    );
    expect((await shop.draft(blamed)).steps).toHaveLength(1);
    shop.put(service('tracing'));
    shop.now += 10 * MINUTE;
    shop.remove('Service', 'tracing');
    expect((await shop.draft(blamed)).cannot).toContain('would break a reference');
  });
});

describe('a value that must stay out of the record', () => {
  it('goes back alone in a text that has changed since', async () => {
    const app = (n, mode) => ({ app: `password: hunter-two-${n}\nmode: ${mode}\n` });
    const shop = new Namespace(settings(app(1, 'a')), workload('web', ...MOUNTED));
    const blamed = set(shop, app(2, 'a'));
    set(shop, app(2, 'b'));
    const { steps } = await shop.draft(blamed);
    const after = { $sealed: digest(['key', 'hunter-two-1']) };
    expect(steps[0].edits).toMatchObject([{ within: ['password'], after }]);
    expect(JSON.stringify(steps)).not.toContain('hunter');
  });

  it.each([
    ['a password', 'DB_PASSWORD', (n) => `hunter-two-${n}`],
    ['a password in an address', 'DB', (n) => `postgres://shop:hunter-two-${n}@db/shop`],
    ['a password in a text', 'app.json', (n) => `{"password": "hunter-two-${n}"}`],
    ["a match of the user's own pattern", 'PLAN', (n) => `ACME-${n}000`],
    ['a long text', 'rules.txt', (n) => `${'allow all\n'.repeat(150)}${n}`],
    ['a text that has a mask in it already', 'NOTE', (n) => `${n} [redacted]`],
  ])('is sealed, and never masked or cut: %s', async (_, key, text) => {
    const { config } = rulesWith({ settings: { redact: ['ACME-\\d+'] } });
    const shop = new Namespace(settings({ [key]: text(1) }), workload('web', ...MOUNTED));
    const [{ result }] = (
      await shop.draft(set(shop, { [key]: text(2) }), { config })
    ).observations.filter(({ tool }) => tool === 'restoration');
    const sealed = (n) => ({ $sealed: digest(['key', text(n)]) });
    expect(result.data.objects[0].edits).toEqual([
      { path: ['data', key], before: sealed(2), after: sealed(1) },
    ]);
    shop.entries = [];
    const created = await shop.draft(shop.remove('ConfigMap', 'settings'), { config });
    expect(created.steps[0].edits[0].after.data).toEqual({ [key]: sealed(2) });
    expect(JSON.stringify([result, created.observations])).not.toMatch(/hunter|ACME-\d/);
  });
});

describe('the pods of a restore', () => {
  it('are restarted where they started with the changed key, and only there', async () => {
    const [shop, blamed] = sharedSettings();
    for (const [name, ...rest] of [
      ['titled', fromKey('TITLE')],
      ['mounts', ...MOUNTED],
    ]) {
      shop.put(workload(name, ...rest));
      shop.startPod(name);
    }
    const { said, prediction } = await shop.draft(blamed);
    expect(said.slice(1)).toEqual([RESTARTS('web'), RESTARTS('other')]);
    expect(prediction.disturbed.map(({ service }) => service)).toEqual([
      'mounts',
      'other',
      'titled',
    ]);
    expect(prediction.notRestarted).toBeUndefined();
  });

  it('are left alone if they started before the change, or do not read the object', async () => {
    const shop = new Namespace(
      settings({ SIZE: '5' }),
      workload('web', fromKey('SIZE')),
      service(),
    );
    expect((await shop.draft(set(shop, { SIZE: '0' }))).steps).toHaveLength(1);
    const blamed = shop.edit('Service', 'web', ({ spec }) => (spec.selector.app = 'none'));
    shop.startPod('web', { ready: false });
    const { steps, prediction } = await shop.draft(blamed);
    expect([steps.length, prediction.pods.replaced]).toEqual([1, 0]);
  });

  it('are restarted for a mounted file, unless the trouble began in pods that still run', async () => {
    const shop = new Namespace(settings({ SIZE: '5' }), workload('web', ...MOUNTED));
    const blamed = set(shop, { SIZE: '0' });
    const since = shop.now;
    shop.now += MINUTE;
    expect((await shop.draft(blamed, { since })).steps).toHaveLength(1);
    shop.startPod('web');
    expect((await shop.draft(blamed, { since })).said.slice(1)).toEqual([RESTARTS('web')]);
    expect((await shop.draft(blamed)).said.slice(1)).toEqual([RESTARTS('web')]);
  });

  it('are asked for again after a quota, whose room is predicted as it will be', async () => {
    const shop = new Namespace(quota('5'), workload('web'), workload('other'));
    const blamed = shop.put({
      ...quota('1'),
      metadata: shop.find('ResourceQuota', 'share').metadata,
    });
    shop.remove('Pod', 'web-0');
    const { said, prediction } = await shop.draft(blamed, HIGH);
    expect(said).toEqual(['ResourceQuota shop/share: spec.hard.pods 1 → 5', RESTARTS('web')]);
    expect(prediction).toMatchObject({ quota: { room: 4 }, disturbed: [{ service: 'other' }] });
  });

  it('are restarted for a mounted file that is immutable, whenever they started with it', async () => {
    const frozen = (SIZE) => settings({ SIZE }, { immutable: true });
    const readers = ['web', 'other'].map((name) => workload(name, ...MOUNTED));
    const shop = new Namespace(frozen('5'), ...readers);
    const [blamed] = [shop.remove('ConfigMap', 'settings'), shop.put(frozen('0'))];
    shop.startPod('other');
    expect((await shop.draft(blamed, HIGH)).said.slice(2)).toEqual([RESTARTS('other')]);
  });

  it('are left alone after a quota that let them in, and so is a StatefulSet that waits for one', async () => {
    const shop = new Namespace(quota('5'), workload('web'), workload('db', {}, {}, 'StatefulSet'));
    const blamed = shop.edit('ResourceQuota', 'share', ({ spec }) => (spec.hard.pods = '1'));
    shop.edit('StatefulSet', 'db', ({ spec }) => (spec.replicas = 3));
    shop.startPod('db', { ready: false });
    shop.startPod('web');
    expect((await shop.draft(blamed, HIGH)).steps).toHaveLength(1);
  });

  it('are restarted once their deleted account is back, since their tokens are void', async () => {
    const shop = new Namespace(
      object('ServiceAccount', 'web'),
      workload('web', {}, { serviceAccountName: 'web' }),
      workload('other'),
    );
    expect((await shop.draft(shop.remove('ServiceAccount', 'web'))).said).toEqual([
      'ServiceAccount shop/web: create it',
      RESTARTS('web'),
    ]);
  });

  it('are replaced where a StatefulSet would wait for them', async () => {
    const shop = new Namespace(workload('web', {}, {}, 'StatefulSet'));
    const blamed = release(shop, 2, 'StatefulSet');
    expect((await shop.draft(blamed)).steps).toHaveLength(1);
    shop.startPod('web', { ready: false });
    expect((await shop.draft(blamed)).steps.slice(1)).toMatchObject([{ pods: 'stuck' }]);
  });

  it('stop the fix if they keep the value and cannot be restarted', async () => {
    const [shop, blamed] = sharedSettings();
    shop.edit('Deployment', 'web', ({ spec }) => (spec.paused = true));
    expect((await shop.draft(blamed)).cannot).toContain(
      'cannot be restarted: its rollouts are paused',
    );
  });

  it('are restarted in a service that has other approvers, whom governance then asks', async () => {
    const approvers = [{ services: ['catalog'], users: ['lead'] }];
    const [shop, blamed] = sharedSettings('catalog');
    const { said } = await shop.draft(blamed, rulesWith({ policy: { approvers } }));
    expect(said.slice(1)).toEqual([RESTARTS('web'), RESTARTS('catalog')]);
  });

  it.each([
    ['of another tier', 'payments', {}],
    [
      'not live',
      'other',
      { config: rulesWith({ policy: { live: { production: ['web'] } } }).config },
    ],
    ["not the action's target", 'other', { target: 'web' }],
  ])('are named and not restarted in a service that is %s', async (_, name, options) => {
    const [shop, blamed] = sharedSettings(name);
    const { said, prediction, steps, flaws } = await shop.draft(blamed, options);
    expect([said.slice(1), prediction.notRestarted]).toEqual([[RESTARTS('web')], [name]]);
    const { uid } = shop.find('Deployment', name).metadata;
    expect(
      flaws([...steps, { ...steps[1], target: { ...steps[1].target, name, uid } }]),
    ).not.toEqual([]);
  });
});

describe('the limits of restore', () => {
  const listing = (kind, security) => ({ step: { verb: 'restore', kinds: [kind], security } });

  it('leave a deletion and a looser limit to a high-blast action', async () => {
    const shop = new Namespace(quota('5'), workload('web'));
    const lowered = shop.edit('ResourceQuota', 'share', ({ spec }) => (spec.hard.pods = '1'));
    const created = shop.put(object('LimitRange', 'small', { spec: { limits: [] } }));
    expect((await shop.draft(lowered)).cannot).toMatch(/would loosen .* high-blast/);
    expect((await shop.draft(created)).cannot).toMatch(/would delete .* high-blast/);
    const { said, steps, flaws } = await shop.draft(created, HIGH);
    expect([said, flaws()]).toEqual([['LimitRange shop/small: delete it'], []]);
    expect(flaws(steps, { blast: 'medium' }).join()).toContain('high-blast');
  });

  it.each([
    ['PersistentVolumeClaim', 'data', 'holds data'],
    ['StatefulSet', 'db', 'holds data'],
    ['Secret', 'token', 'never keeps what a Secret holds'],
    ['ConfigMap', 'pullcord-kill-switch', 'its own objects'],
  ])('keep any catalog from creating or deleting the %s %s', async (kind, name, why) => {
    const thing = kind === 'StatefulSet' ? workload(name, {}, {}, kind) : object(kind, name);
    const [has, lacks] = [new Namespace(workload('web'), thing), new Namespace(workload('web'))];
    const options = { ...HIGH, ...listing(kind, true) };
    expect((await has.draft(has.remove(kind, name), options)).cannot).toContain(why);
    expect((await lacks.draft(lacks.put(thing), options)).cannot).toContain(why);
  });

  const enforce = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  it.each([
    ['RoleBinding', (shop) => shop.remove('RoleBinding', 'shop')],
    ['NetworkPolicy', (shop) => shop.remove('NetworkPolicy', 'shop')],
    ['Namespace', (shop) => shop.edit('Namespace', 'shop', (it) => (it.metadata.labels = enforce))],
  ])('let a %s be restored only on purpose, at high blast', async (kind, spoil) => {
    const shop = new Namespace(workload('web'), object(kind, 'shop'));
    const blamed = spoil(shop);
    expect((await shop.draft(blamed, { ...HIGH, ...listing(kind) })).cannot).toContain(
      'left to a person',
    );
    expect((await shop.draft(blamed, listing(kind, true))).cannot).toContain('high-blast');
    expect((await shop.draft(blamed, { ...HIGH, ...listing(kind, true) })).steps).toHaveLength(1);
  });

  it("keep it from an unwatched namespace, and from another tier's own object", async () => {
    const shop = new Namespace(
      workload('web'),
      service(),
      workload('payments'),
      service('payments'),
    );
    expect((await shop.draft(shop.remove('Service', 'payments'))).cannot).toContain(
      'not for tier critical',
    );
    const environments = { production: { namespaces: ['bank'] } };
    const config = { ...RULES, settings: { ...RULES.settings, environments } };
    expect((await shop.draft(shop.remove('Service', 'web'), { config })).cannot).toContain(
      'outside the watched',
    );
  });

  it('keep it from a value that reaches the running pods of a service in dry run', async () => {
    const { config } = rulesWith({ policy: { live: { production: ['web'] } } });
    const only = { name: 'settings', items: [{ key: 'SIZE', path: 'size' }] };
    const shop = new Namespace(
      settings({ SIZE: '5', TITLE: 'a' }),
      workload('web', ...MOUNTED),
      workload('other', MOUNTED[0], { volumes: [{ name: 'files', configMap: only }] }),
    );
    expect((await shop.draft(set(shop, { TITLE: 'b' }), { config })).steps).toHaveLength(1);
    const blamed = set(shop, { SIZE: '0' });
    expect((await shop.draft(blamed, { config })).cannot).toContain(
      'it bears on Deployment shop/other, and policy allows no live change to other',
    );
    const { steps, flaws } = await shop.draft(blamed);
    expect([flaws(), flaws(steps, {}, config)]).toEqual([[], [expect.stringContaining('other')]]);
  });

  it("keep it from a value that reaches a workload which only labels tie to a service's rules", async () => {
    const labels = { team: 'till' };
    const till = { name: 'till', tier: 'critical', labels, workload: { name: 'till' } };
    const config = { ...RULES, services: [...RULES.services, till] };
    const reader = workload('other', ...MOUNTED);
    reader.metadata.labels = labels;
    const shop = new Namespace(settings({ SIZE: '5' }), workload('web', ...MOUNTED), reader);
    expect((await shop.draft(set(shop, { SIZE: '0' }), { config })).cannot).toContain(
      "only Backstage's labels tie Deployment shop/other to till",
    );
  });

  it.each([
    ['Retain', undefined],
    ['Delete', expect.stringContaining('would delete volume claims')],
  ])('keep the volume claims of a StatefulSet set to %s them', async (whenScaled, cannot) => {
    const db = workload('web', {}, {}, 'StatefulSet');
    db.spec.persistentVolumeClaimRetentionPolicy = { whenScaled };
    const shop = new Namespace(db);
    const blamed = shop.edit('StatefulSet', 'web', ({ spec }) => (spec.replicas = 3));
    expect((await shop.draft(blamed)).cannot).toEqual(cannot);
  });

  it('keep a release that is unsafe to roll back, even behind a later one', async () => {
    const shop = new Namespace(workload('web'));
    const blamed = release(shop, 2);
    const mark = (annotations) =>
      shop.edit('Deployment', 'web', (it) => (it.metadata.annotations = annotations));
    mark({ 'pullcord/rollback': 'unsafe' });
    mark({});
    expect((await shop.draft(blamed)).cannot).toContain('unsafe to roll back');
  });

  it('are checked in the catalog, and decide its permissions', () => {
    const files = {
      'catalogs/actions.yaml': ACTION.replace(
        '- { verb: scale',
        '- { verb: restore, kinds: [Role, Secret] }\n      - { verb: scale',
      ),
    };
    expect(problemsWith(files).join()).toMatch(/Secret/);
    expect(problemsWith(files).join()).toContain('a Role is restored only on purpose');
    const needed = restore.permissions({ kinds: ['Service', 'PersistentVolumeClaim'] });
    expect(needed.map(describePermission).filter((each) => !each.startsWith('get'))).toEqual([
      ...['patch services', 'patch persistentvolumeclaims', 'create services', 'delete services'],
      ...[
        'patch deployments.apps',
        'patch statefulsets.apps',
        'patch daemonsets.apps',
        'delete pods',
      ],
    ]);
  });
});

describe('a restore of what a controller owns', () => {
  const labels = { 'kustomize.toolkit.fluxcd.io/name': 'apps' };
  const config = { ...RULES, manifests: [{ service: 'web', path: 'apps', syncWithin: MINUTE }] };
  function owned(data, metadata = { labels }) {
    const shop = new Namespace(
      settings({ SIZE: '5', PASSWORD: 'hunter-two' }, { metadata }),
      workload('web', fromKey('SIZE')),
    );
    const blamed = set(shop, data);
    shop.manifests.set('apps/settings.yaml', stringify(settings(data)));
    shop.startPod('web');
    return [shop, blamed];
  }

  it('is a commit, and then a restart', async () => {
    const [shop, blamed] = owned({ SIZE: '0' });
    const { steps, flaws } = await shop.draft(blamed, { config });
    expect(steps).toMatchObject([{ files: [{ before: '0', after: '5' }] }, { pods: 'all' }]);
    expect(flaws()).toEqual([]);
    expect(
      flaws(steps.with(0, { ...steps[0], files: [{ ...steps[0].files[0], after: '9' }] })),
    ).not.toEqual([]);
  });

  it.each([
    ['a secret', { PASSWORD: 'hunter-three' }, undefined],
    [
      "an operator's",
      { SIZE: '0' },
      { ownerReferences: [{ kind: 'Shop', name: 'main', controller: true }] },
    ],
  ])('is declined for %s value, with what to revert', async (_, data, metadata) => {
    const [shop, blamed] = owned(data, metadata);
    expect((await shop.draft(blamed, { config })).cannot).toMatch(
      /owns it.*Revert that change to ConfigMap shop\/settings there$/,
    );
  });
});

describe("the bounds of another drafter's restore", async () => {
  const [shop, blamed] = sharedSettings();
  const { steps, flaws } = await shop.draft(blamed);

  it('hold an honest one, even with fewer restarts', () => {
    expect(flaws()).toEqual([]);
    expect(flaws(steps.slice(0, 2))).toEqual([]);
  });

  it('catch a change to any part of any step', () => {
    const leaves = (value, path) =>
      typeof value === 'object' && value
        ? Object.entries(value).flatMap(([key, item]) => leaves(item, [...path, key]))
        : value === undefined
          ? []
          : [path];
    const places = leaves(steps, []);
    const uncaught = places.filter((path) => {
      const copy = structuredClone(steps);
      path.slice(0, -1).reduce((parent, key) => parent[key], copy)[path.at(-1)] = 'forged';
      return flaws(copy).length === 0;
    });
    expect([places.length > 20, uncaught]).toEqual([true, []]);
  });

  it.each([
    ['a missing write', ([, ...rest]) => rest],
    ['a repeated step', (all) => [...all, all.at(-1)]],
    ['a restart before the write', (all) => all.toReversed()],
    [
      'a further edit',
      ([first]) => [
        { ...first, edits: [...first.edits, { path: ['data', 'TITLE'], before: 'a', after: '5' }] },
      ],
    ],
  ])('catch %s', (_, tamper) => expect(flaws(tamper(steps))).not.toEqual([]));

  it('catch a kind that the action does not list', () => {
    expect(flaws(steps, { steps: [{ verb: 'restore', kinds: ['Service'] }] }).join()).toContain(
      'does not list',
    );
  });
});

describe("a person's restore", () => {
  it('goes past a hotfix, is undone by a revert, and passes the audit of a later drafter', async () => {
    const steps = [{ verb: 'restore', kinds: ['Deployment'] }];
    const action = {
      failureClasses: ['bad-deploy'],
      target: undefined,
      success: { workload: 'healthy', window: '5m' },
    };
    const world = await localWorld({
      files: { 'catalogs/zz.yaml': fixFiles(steps, action)['catalogs/fix.yaml'] },
    });
    await world.pass('20m');
    for (const tag of ['2.0.0', '2.0.1']) {
      world.shop.release('catalog', `shop/catalog:${tag}`, { defect: 'errors' });
      await world.pass('1m');
    }
    await world.pull('catalog');
    await world.noticed(
      await sendCommand(await world.context(), undefined, 'propose', 'catalog', ['fix']),
    );
    await world.merge('catalog');
    const { execution, number } = await world.until(async () =>
      (await world.incident('catalog')).attempts.find(({ outcome }) => outcome?.result === 'fixed'),
    );
    expect(execution.proposal).toMatchObject({ action: 'fix', requestedBy: OPERATOR });
    expect(await world.image('catalog')).toBe('shop/catalog:1.0.0');
    await world.revert('catalog', number);
    expect(await world.image('catalog')).toBe('shop/catalog:2.0.1');

    await world.stop();
    vi.spyOn(drafter, 'version', 'get').mockReturnValue(drafter.version + 1);
    vi.spyOn(restore, 'draft').mockReturnValue([]);
    onTestFinished(() => void vi.restoreAllMocks());
    expect(await audit(world.repository, world.app.records.latest.commit)).toMatchObject({
      findings: [],
      notes: [{ message: expect.stringContaining("held to the catalog's bounds") }],
    });
  });
});

describe('rollback, when a change is blamed', () => {
  const step = { verb: 'rollback' };
  function hotfixed() {
    const shop = new Namespace(workload('web'));
    shop.keepRevision('web', 1);
    const [blamed] = [2, 3].map(
      (number) => [release(shop, number), shop.keepRevision('web', number)][0],
    );
    return [shop, blamed];
  }

  it('goes to the revision before it, past a hotfix', async () => {
    const [shop, blamed] = hotfixed();
    const { steps, flaws } = await shop.draft(blamed, { step });
    expect([steps[0].after.revision, flaws()]).toEqual([1, []]);
    expect((await shop.draft(undefined, { step })).steps[0].after.revision).toBe(2);
  });

  it('replaces the pod that a StatefulSet waits for if the catalog lets it, and no other', async () => {
    const shop = new Namespace(workload('web', {}, {}, 'StatefulSet'));
    shop.keepRevision('web', 1);
    const blamed = release(shop, 2, 'StatefulSet');
    shop.keepRevision('web', 2);
    shop.startPod('web', { ready: false });
    expect((await shop.draft(blamed, { step })).cannot).toContain('and then delete that pod');
    const { steps, flaws } = await shop.draft(blamed, {
      step: { ...step, replaceStuckPods: true },
    });
    expect([steps, flaws()]).toMatchObject([[{ after: { revision: 1 } }, { pods: 'stuck' }], []]);
    expect(flaws(steps, { steps: [step] })).not.toEqual([]);
    for (const forged of [{ pods: 'all' }, { target: { ...steps[1].target, name: 'db' } }])
      expect(flaws(steps.with(1, { ...steps[1], ...forged }))).not.toEqual([]);
  });

  it('declines if that revision is gone, where restore still can', async () => {
    const [shop, blamed] = hotfixed();
    shop.remove('ReplicaSet', 'web-1');
    expect((await shop.draft(blamed, { step })).cannot).toContain('no longer keeps the revision');
    expect((await shop.draft(blamed)).said).toEqual([
      'Deployment shop/web: containers[app].image web:3 → web:1',
    ]);
  });
});
