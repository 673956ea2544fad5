import { z } from 'zod';
import { Instant } from '../../api/v1/fields.ts';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { isObject } from '../../base/json.ts';
import { DAY, toTime } from '../../base/time.ts';
import { WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import { may } from '../../kinds/permissions.ts';
import { namedBy } from '../../kinds/pod-references.ts';
import { nameOfField } from '../changes/names.ts';
import { defineTool } from '../definition.ts';

/** Limit: The `config` tool looks at this many of a workload's ConfigMaps, for edits in the day before the incident. */
const MAX_CONFIG_MAPS = 12;
const MAX_KEYS = 8;

export const configTool = defineTool({
  name: 'config',
  description: 'Recent edits to its ConfigMaps, by time and key.',
  arguments: WorkloadRef,
  result: z.array(
    z.strictObject({
      name: z.string(),
      at: Instant,
      keys: z.array(z.string()).describe('Those that the editor last set.'),
    }),
  ),
  role: 'live',
  calledFor: 'failing-suspects',
  offered: {},
  permissions: may('get', [...WORKLOAD_KINDS, 'ConfigMap']),
  // Kubernetes keeps no history of a ConfigMap, only when each manager last wrote and which keys it owns.
  async read(ref, { cluster, since, cut }) {
    const workload = await cluster.get(ref);
    const names = workload ? namedBy(workload.spec.template.spec, 'ConfigMap') : [];
    if (names.length > MAX_CONFIG_MAPS) cut();
    const maps = await Promise.all(
      names
        .slice(0, MAX_CONFIG_MAPS)
        .map((name) => cluster.get({ kind: 'ConfigMap', namespace: ref.namespace, name })),
    );
    return maps
      .filter((map) => map !== undefined)
      .flatMap(({ metadata: { name, creationTimestamp, managedFields = [] } }) =>
        managedFields.flatMap(({ time = creationTimestamp, fieldsV1 }) => {
          const data = isObject(fieldsV1) ? fieldsV1['f:data'] : undefined;
          const at = toTime(time);
          if (!isObject(data) || at <= toTime(creationTimestamp) || at < since - DAY) return [];
          const owned = Object.keys(data).filter((key) => key.startsWith('f:'));
          const keys = owned.map((key) => key.slice(2));
          if (keys.length > MAX_KEYS) cut();
          return [{ name, at, keys: keys.slice(0, MAX_KEYS) }];
        }),
      )
      .sort((a, b) => b.at - a.at);
  },
  command: ({ namespace }) =>
    `kubectl get configmaps -n ${namespace} -o yaml --show-managed-fields`,
  prose: ['keys'],
  changes: {
    items: (edits) => edits.map(({ name }) => name),
    suspects: (edits, { namespace }) =>
      edits.map(({ name, at, keys }) => ({
        item: name,
        sort: 'config',
        at,
        what: `ConfigMap ${name} was edited${keys.length > 0 ? ` (${keys.join(', ')})` : ''}`,
        target: { kind: 'ConfigMap', namespace, name },
        fields: keys.map((key) => ({ field: nameOfField(['data', key]) })),
      })),
  },
});
