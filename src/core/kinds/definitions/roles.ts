import { itemsAt, textAt } from '../../base/select.ts';
import type { KindDefinition } from '../definition.ts';
import type { KubeObject } from '../objects.ts';
import { fieldsAt, type Reference } from '../reference.ts';

/** Accounts also go by these names as users, and as groups. */
const ACCOUNTS = /^system:serviceaccount(?:s(?::([^:]+))?|:([^:]+):([^:]+))$/;

function accountsOf(subject: unknown, near: string): Reference['to'] | undefined {
  const [kind, name] = ['ServiceAccount' as const, textAt(subject, 'name') ?? ''];
  if (textAt(subject, 'kind') === kind)
    return { kind, namespace: textAt(subject, 'namespace') ?? near, name };
  const [matched, group = '', namespace, account] = ACCOUNTS.exec(name) ?? [];
  if (namespace && account) return { kind, namespace, name: account };
  return matched ? { kind, namespace: group, selector: {} } : undefined;
}

function references(binding: KubeObject): Reference[] {
  const { namespace } = binding.metadata;
  const [kind = '', name = ''] = ['kind', 'name'].map((key) => textAt(binding, `roleRef.${key}`));
  const to = { kind, namespace: kind === 'Role' ? namespace : '', name };
  return [
    { to, field: 'roleRef', role: 'needs', how: 'is granted by' },
    ...fieldsAt(binding, 'subjects.*').flatMap(({ field, value }): Reference[] => {
      const to = accountsOf(value, namespace);
      return to ? [{ to, field, role: 'acts-on', how: 'gives a role to', optional: true }] : [];
    }),
  ];
}

function defineRbac<K extends string>(kind: K, description: string): KindDefinition<K> {
  return {
    kind,
    description,
    api: {
      group: 'rbac.authorization.k8s.io',
      version: 'v1',
      plural: `${kind.toLowerCase()}s`,
      ...(kind.startsWith('Cluster') && { scope: 'cluster' }),
    },
    reads: [],
    editable: true,
    ...(kind.endsWith('Binding') && { references }),
    journal: {
      notes: 'fields',
      // A controller fills in the rules of a role that gathers those of others.
      routine: (object) => (itemsAt(object, 'aggregationRule').length > 0 ? [['rules']] : []),
    },
    restore: { guarded: () => 'a permission may have been taken away or given on purpose' },
  };
}

export const role = defineRbac('Role', 'A set of permissions in one namespace.');
export const clusterRole = defineRbac('ClusterRole', 'A set of permissions for any namespace.');
export const roleBinding = defineRbac('RoleBinding', 'Gives accounts a role in one namespace.');
export const clusterRoleBinding = defineRbac(
  'ClusterRoleBinding',
  'Gives accounts a role in every namespace.',
);
