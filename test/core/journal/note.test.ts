import { describe, expect, it } from 'vitest';
import { MINUTE, SECOND, toInstant } from '../../../src/core/base/time.ts';
import { authoredOf } from '../../../src/core/journal/authored.ts';
import { inOrder, marksOf, noteEdit } from '../../../src/core/journal/note.ts';

const NOW = Date.parse('2026-03-10T03:00:00.700Z');
const [SECOND_OF_NOW, EARLIER, LONG_AGO] = [NOW - 700, NOW - 700 - MINUTE, NOW - 700 - 60 * MINUTE];
const ref = { kind: 'Deployment', namespace: 'shop', name: 'cart' };

const writer = (manager, time, fields, subresource) => ({
  ...{ manager, operation: 'Update', time: time && toInstant(time), subresource },
  fieldsV1: { 'f:spec': Object.fromEntries(fields.map((field) => [`f:${field}`, {}])) },
});
const workload = (spec, managedFields, labels) => ({
  metadata: {
    name: 'cart',
    namespace: 'shop',
    uid: 'u',
    resourceVersion: '1',
    labels,
    managedFields,
  },
  spec,
});
const BEFORE = workload({ replicas: 3, paused: true, minReadySeconds: 1 }, [
  writer('helm', LONG_AGO, ['replicas', 'paused', 'minReadySeconds']),
]);

function note(spec, writers, { labels, autoscaler, version = '2', ...sighting } = {}) {
  const after = workload({ ...BEFORE.spec, ...spec }, writers, labels);
  after.metadata.resourceVersion = version;
  const [was, is] = [BEFORE, after].map((object) => ({
    authored: authoredOf(ref.kind, object),
    marks: marksOf(ref, object.metadata),
  }));
  const scaler = autoscaler && { metadata: { name: autoscaler } };
  return noteEdit(was, is, after, { now: NOW, ...sighting }, () => scaler);
}

describe('what is authored', () => {
  it('leaves out status, what the server adds, stamps and the revision', () => {
    const object = {
      metadata: {
        ...{ name: 'cart', namespace: 'shop', uid: 'u', resourceVersion: '7', generation: 2 },
        labels: { app: 'cart', 'stamp.pullcord/abc.1.do': '1' },
        annotations: {
          'deployment.kubernetes.io/revision': '4',
          'kubectl.kubernetes.io/last-applied-configuration': '{}',
        },
      },
      spec: { template: { metadata: { creationTimestamp: null } } },
      status: { replicas: 1 },
    };
    expect(authoredOf('Deployment', object)).toStrictEqual({
      ...{ apiVersion: 'apps/v1', kind: 'Deployment', spec: { template: { metadata: {} } } },
      metadata: { name: 'cart', namespace: 'shop', labels: { app: 'cart' } },
    });
  });

  it("is only a node's labels", () => {
    const metadata = { name: 'one', labels: { pool: 'a' }, annotations: { seen: 'now' } };
    expect(authoredOf('Node', { metadata, spec: { podCIDR: 'x' } })).toStrictEqual({
      ...{ apiVersion: 'v1', kind: 'Node' },
      metadata: { name: 'one', namespace: '', labels: { pool: 'a' } },
    });
  });
});

describe('an edit', () => {
  const helm = writer('helm', LONG_AGO, ['minReadySeconds']);
  const scale = (manager) => [helm, writer(manager, undefined, ['replicas'], 'scale')];

  it("takes the server's time, unless that is still to come", () => {
    const at = (time) => note({ paused: false }, [helm, writer('k9s', time, ['paused'])]).at;
    expect(at(SECOND_OF_NOW - SECOND)).toBe(SECOND_OF_NOW - SECOND);
    expect(at(NOW + MINUTE)).toBe(SECOND_OF_NOW);
  });

  it('is not made of a default that an upgraded server fills in', () => {
    expect(note({ newDefault: 1 }, [helm], { version: '1', compared: true })).toBeUndefined();
  });

  it('is not put down to whoever set a field that someone else removed', () => {
    const entry = note({ paused: undefined }, [helm]);
    expect([entry.by, entry.at]).toEqual([undefined, SECOND_OF_NOW]);
  });

  it('that is found by comparing has a span, and one author only if it is all theirs', () => {
    const sighting = { unseenSince: LONG_AGO, compared: true };
    const writers = [helm, writer('k9s', EARLIER, ['paused'])];
    const span = { notBefore: LONG_AGO, at: EARLIER };
    expect(note({ paused: false }, writers, sighting)).toMatchObject({ by: 'k9s', ...span });
    expect(note({ paused: false, minReadySeconds: undefined }, writers, sighting)).toMatchObject({
      ...{ by: undefined, notBefore: LONG_AGO, at: SECOND_OF_NOW },
    });
  });

  it("of the count is a change if a person makes it, and not if it is an autoscaler's", () => {
    const withOne = { autoscaler: 'cart' };
    expect(note({ replicas: 5 }, scale('kubectl'), withOne).by).toBe('kubectl');
    expect(note({ replicas: 5 }, scale('k9s')).by).toBe('k9s');
    expect(note({ replicas: 0 }, [helm], withOne).edits).toMatchObject([{ before: 3, after: 0 }]);
    expect(note({ replicas: 5 }, scale('kube-controller-manager'))).toBeUndefined();
    expect(note({ replicas: 5 }, scale('hyperkube'), withOne)).toBeUndefined();
    expect(note({ replicas: 0 }, [helm], { autoscaler: 'keda-hpa-cart' })).toBeUndefined();
  });

  it("is Pullcord's own by its manager or by its stamp", () => {
    const by = (manager, options) =>
      note({ paused: false }, [helm, writer(manager, NOW, ['paused'])], options).own;
    expect(by('pullcord')).toBe(true);
    expect(by('flux-client-side-apply', { labels: { 'stamp.pullcord/a.1.do': '1' } })).toBe(true);
    expect(by('kubectl-edit')).toBeUndefined();
  });

  it("never passes its object's last entry, and keeps its own time as the start of a span", () => {
    expect(inOrder({ at: EARLIER }, SECOND_OF_NOW)).toEqual({
      at: SECOND_OF_NOW,
      notBefore: EARLIER,
    });
  });
});
