import { createHmac } from 'node:crypto';
import { editsBetween } from '../../src/core/journal/swaps.ts';
import { describeRef } from '../../src/core/kinds/objects.ts';
import { refOf } from '../../src/core/kinds/reference.ts';

export const hash = (text) => createHmac('sha256', 'key').update(text).digest('hex').slice(0, 32);

export function object(kind, name, rest = {}, namespace = 'shop') {
  return { apiVersion: 'v1', kind, ...rest, metadata: { name, namespace, ...rest.metadata } };
}

/** A journal's reader over `objects`, with the means to change them. */
export function journalOver(objects, coverage = { since: 0, blind: [] }) {
  const keyOf = (each) => describeRef(refOf(each));
  const states = new Map(objects.map((each) => [keyOf(each), each]));
  const entries = [];
  function note(before, after, at, rest) {
    const either = after ?? before;
    const [id, target] = [`entry-${entries.length + 1}`, { ...refOf(either), uid: 'uid' }];
    entries.push({ id, target, at, edits: editsBetween(before, after), ...rest });
    if (after) states.set(keyOf(after), after);
    else states.delete(keyOf(before));
    return id;
  }
  const within = (namespace, own) => namespace === '' || own === '' || own === namespace;
  return {
    hash,
    coverage: async () => coverage,
    entries: async (namespace, since) =>
      entries.filter(({ at, target }) => at >= since && within(namespace, target.namespace)),
    objects: async (namespace, kinds) =>
      [...states.values()].filter(
        ({ kind, metadata }) =>
          within(namespace, metadata.namespace) && (kinds?.includes(kind) ?? true),
      ),
    refs: async (namespace, kinds) =>
      [...states.values()]
        .map(refOf)
        .filter((ref) => within(namespace, ref.namespace) && kinds.includes(ref.kind)),
    create: (created, at, rest) => note(null, created, at, rest),
    remove: (removed, at, rest) => note(states.get(keyOf(removed)), null, at, rest),
    edit(edited, at, change, rest) {
      const before = states.get(keyOf(edited));
      const after = structuredClone(before);
      change(after);
      return note(before, after, at, rest);
    },
  };
}

const container = {
  name: 'app',
  image: 'cart:1',
  envFrom: [{ configMapRef: { name: 'settings' } }, { secretRef: { name: 'login' } }],
  volumeMounts: [{ name: 'flags', mountPath: '/flags' }],
};
const pod = {
  serviceAccountName: 'cart',
  containers: [container],
  volumes: [{ name: 'flags', configMap: { name: 'flags' } }],
};

/** A workload, and one each of what commonly bears on one. */
export const shopObjects = {
  cart: object('Deployment', 'cart', {
    spec: { replicas: 1, template: { metadata: { labels: { app: 'cart' } }, spec: pod } },
  }),
  service: object('Service', 'cart', {
    spec: { selector: { app: 'cart' }, ports: [{ name: 'http', port: 80, targetPort: 8080 }] },
  }),
  settings: object('ConfigMap', 'settings', { data: { MODE: 'fast', DB_PASSWORD: 'hunter2' } }),
  flags: object('ConfigMap', 'flags', { data: { mode: 'on' } }),
  secret: object('Secret', 'login'),
  binding: object('RoleBinding', 'cart-reads', {
    apiVersion: 'rbac.authorization.k8s.io/v1',
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' },
    subjects: [{ kind: 'ServiceAccount', name: 'cart', namespace: 'shop' }],
  }),
};
