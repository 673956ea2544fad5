import { itemsAt } from '../../base/select.ts';
import type { KindDefinition } from '../definition.ts';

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
