import { describe, expect, it } from 'vitest';
import { DAY, HOUR, MINUTE } from '../../../../src/core/base/time.ts';
import { toolsOver } from '../../../../src/core/evidence/observe.ts';
import { findData } from '../../../../src/core/evidence/results.ts';
import { object, shopObjects, journalOver } from '../../../support/changed-objects.ts';

const NOW = 20 * DAY;
const CART = { kind: 'Deployment', namespace: 'shop', name: 'cart' };
const { cart, service, settings, flags, binding, secret } = shopObjects;
const everything = Object.values(shopObjects);

async function changesIn(journal) {
  const readers = { journal, cluster: { get: async () => undefined }, config: { redact: [] } };
  const seen = await toolsOver(readers, { now: () => NOW }).call('changes', CART);
  return { ...findData([seen], 'changes', CART), result: seen.result };
}

const ids = ({ changes }) => changes.map(({ id }) => id);

describe('the changes tool', () => {
  it('gives what reaches the service, newest first, and nothing else', async () => {
    const other = object('ConfigMap', 'other', { data: { A: '1' } });
    const journal = journalOver([...everything, other]);
    journal.edit(settings, NOW - 9 * DAY, ({ data }) => (data.MODE = 'slow'), { by: 'helm' });
    journal.edit(other, NOW - HOUR, ({ data }) => (data.A = '2'));
    journal.edit(service, NOW - MINUTE, ({ spec }) => (spec.selector.app = 'kart'));
    journal.remove(binding, NOW);
    expect((await changesIn(journal)).changes).toMatchObject([
      { target: { kind: 'RoleBinding' }, action: 'deleted', byHand: { undo: binding } },
      {
        target: { kind: 'Service' },
        fields: [{ field: 'spec.selector.app', from: 'cart', to: 'kart' }],
      },
      { target: { name: 'settings' }, by: 'helm', tie: { atStart: true } },
    ]);
  });

  it('leaves out a change to what had already lost its tie', async () => {
    const journal = journalOver(everything);
    const parting = journal.edit(service, NOW - DAY, ({ spec }) => (spec.selector.app = 'web'));
    journal.edit(service, NOW, ({ spec }) => (spec.ports[0].targetPort = 1));
    expect(ids(await changesIn(journal))).toEqual([parting]);
  });

  it('keeps one old edit among thousands of newer ones', async () => {
    const journal = journalOver(everything);
    const old = journal.edit(flags, NOW - 3 * DAY, ({ data }) => (data.mode = 'off'));
    for (let at = NOW - 2000 * MINUTE; at < NOW; at += MINUTE)
      journal.edit(flags, at, ({ data }) => (data.tick = String(at)));
    const found = await changesIn(journal);
    expect(ids(found)).toContain(old);
    expect([found.changes.length, found.result.cut]).toEqual([20, true]);
  });

  it('shows no value of a deleted object, but those in which its successor differs', async () => {
    const old = { ...settings, data: { MODE: 'fast', LEVEL: 'tulips' } };
    const journal = journalOver([cart, old]);
    journal.remove(old, NOW - MINUTE);
    expect(JSON.stringify(await changesIn(journal))).not.toMatch(/fast|tulips/);
    journal.create({ ...old, data: { ...old.data, MODE: 'slow' } }, NOW);
    const { changes } = await changesIn(journal);
    expect(changes.map(({ fields }) => fields)).toMatchObject([
      [{ to: 'slow' }, { to: '[redacted]' }],
      [{ from: 'fast' }, { from: '[redacted]' }],
    ]);
  });

  it('tells a restart from a release', async () => {
    const journal = journalOver(everything);
    journal.edit(cart, 1 * DAY, ({ spec }) => (spec.template.spec.containers[0].image = 'cart:2'));
    journal.edit(cart, 2 * DAY, ({ spec }) => {
      spec.template.metadata.annotations = { 'kubectl.kubernetes.io/restartedAt': 'now' };
    });
    const [restart, release] = (await changesIn(journal)).changes;
    expect(restart).toMatchObject({
      restart: true,
      fields: [],
      template: { before: release.template.after },
    });
    expect(release.restart).toBeUndefined();
    expect(release.fields).toEqual([
      { field: 'containers[app].image', from: 'cart:1', to: 'cart:2' },
    ]);
  });

  it('says when a key was put back, though the rest of its text was not', async () => {
    const journal = journalOver(everything);
    const write = (at, text) => journal.edit(flags, at, ({ data }) => (data['a.json'] = text));
    write(1, '{"a":1,"b":1}');
    write(2, '{"a":2,"b":1}');
    write(3, '{"a":2,"b":2}');
    write(4, '{"a":1,"b":2}');
    const { changes } = await changesIn(journal);
    expect(changes.map(({ undoneAt }) => undoneAt)).toEqual([undefined, undefined, 4, undefined]);
  });

  it('says when a job was next due by its old schedule', async () => {
    const jobTemplate = { spec: { template: { spec: cart.spec.template.spec } } };
    const job = object('CronJob', 'sync', { spec: { schedule: '30 * * * *', jobTemplate } });
    const journal = journalOver([...everything, job]);
    journal.edit(job, DAY, ({ spec }) => (spec.schedule = '0 0 1 1 *'));
    expect((await changesIn(journal)).changes).toMatchObject([{ dueAt: DAY + 30 * MINUTE }]);
  });

  it('names what it cannot see, and a journal that began late', async () => {
    const blind = [{ kind: 'Secret', reason: 'it is not watched' }];
    const journal = journalOver([cart], { since: NOW - MINUTE, blind });
    expect(await changesIn(journal)).toMatchObject({
      blind,
      late: [{ since: NOW - MINUTE }],
      unseen: [{ target: { kind: 'Secret', name: secret.metadata.name }, tie: { atStart: true } }],
    });
  });

  it('does not fail where there is no journal', async () => {
    expect((await changesIn(undefined)).result).toEqual({
      status: 'ok',
      data: { blind: [], changes: [] },
    });
  });
});
