import { present } from '../../core/base/lists.ts';
import { itemsAt, mappingAt, textAt } from '../../core/base/select.ts';
import type { Container, PodTemplate } from '../../core/kinds/objects.ts';
import type { ObjectStore } from './store.ts';

export type Config = Record<string, string>;

/** The names of the ConfigMaps that a pod takes its variables from, that it mounts, and that it mounts if it exists. */
export interface Reads {
  atStart?: string;
  live?: string;
  optional?: string;
}

export function podSpecReading(
  container: Container,
  { atStart, live, optional }: Reads = {},
): PodTemplate['spec'] {
  const variables = atStart !== undefined && { envFrom: [{ configMapRef: { name: atStart } }] };
  const volumes = present(
    live !== undefined && { name: 'config', configMap: { name: live } },
    optional !== undefined && { name: 'extra', configMap: { name: optional, optional: true } },
  );
  if (volumes.length === 0) return { containers: [{ ...container, ...variables }] };
  const volumeMounts = volumes.map(({ name }) => ({ name, mountPath: `/etc/${name}` }));
  const spec = { containers: [{ ...container, ...variables, volumeMounts }], volumes };
  return spec as PodTemplate['spec'];
}

/** What the kubelet would give a pod now. `missing` is in the kubelet's words. */
export function readConfig(
  store: ObjectStore,
  namespace: string,
  podSpec: unknown,
): { variables: Config; files: Config; missing?: string } {
  const missing: string[] = [];
  function dataOf({ name = '', optional }: Config): Config {
    const configMap = store.get({ kind: 'ConfigMap', namespace, name });
    if (!configMap && optional !== 'true') missing.push(`configmap "${name}" not found`);
    return mappingAt(configMap, 'data');
  }
  const merged = (holders: string, field: string): Config =>
    Object.fromEntries(
      itemsAt(podSpec, holders)
        .map((holder) => mappingAt(holder, field))
        .flatMap((reference) => (reference.name ? Object.entries(dataOf(reference)) : [])),
    );

  const variables = merged('containers.*.envFrom.*', 'configMapRef');
  for (const variable of itemsAt(podSpec, 'containers.*.env.*')) {
    const { name = '', key } = mappingAt(variable, 'valueFrom.configMapKeyRef');
    const value = key === undefined ? (textAt(variable, 'value') ?? '') : dataOf({ name })[key];
    if (value === undefined)
      missing.push(`couldn't find key ${key} in ConfigMap ${namespace}/${name}`);
    else variables[textAt(variable, 'name') ?? ''] = value;
  }
  const files = merged('volumes.*', 'configMap');
  return { variables, files, missing: missing[0] };
}
