import { itemsAt, mappingAt, textAt, textsAt } from '../../core/base/select.ts';
import type { Container, PodTemplate } from '../../core/kinds/objects.ts';
import type { ObjectStore } from './store.ts';

export type Config = Record<string, string>;

/** The names of the ConfigMaps that a pod takes its variables from, and that it mounts. */
export interface Reads {
  atStart?: string;
  live?: string;
}

export function podSpecReading(
  container: Container,
  { atStart, live }: Reads = {},
): PodTemplate['spec'] {
  const variables = atStart !== undefined && { envFrom: [{ configMapRef: { name: atStart } }] };
  if (live === undefined) return { containers: [{ ...container, ...variables }] };
  const volumeMounts = [{ name: 'config', mountPath: '/etc/config' }];
  const volumes = [{ name: 'config', configMap: { name: live } }];
  return {
    containers: [{ ...container, ...variables, volumeMounts }],
    volumes,
  } as PodTemplate['spec'];
}

/** What the kubelet would give a pod now. `missing` is in the kubelet's words. */
export function readConfig(
  store: ObjectStore,
  namespace: string,
  podSpec: unknown,
): { variables: Config; files: Config; missing?: string } {
  const missing: string[] = [];
  function dataOf(name = ''): Config {
    const configMap = store.get({ kind: 'ConfigMap', namespace, name });
    if (!configMap) missing.push(`configmap "${name}" not found`);
    return mappingAt(configMap, 'data');
  }
  const merged = (pattern: string): Config =>
    Object.fromEntries(textsAt(podSpec, pattern).flatMap((name) => Object.entries(dataOf(name))));

  const variables = merged('containers.*.envFrom.*.configMapRef.name');
  for (const variable of itemsAt(podSpec, 'containers.*.env.*')) {
    const { name, key } = mappingAt(variable, 'valueFrom.configMapKeyRef');
    const value = key === undefined ? (textAt(variable, 'value') ?? '') : dataOf(name)[key];
    if (value === undefined)
      missing.push(`couldn't find key ${key} in ConfigMap ${namespace}/${name}`);
    else variables[textAt(variable, 'name') ?? ''] = value;
  }
  const files = merged('volumes.*.configMap.name');
  return { variables, files, missing: missing[0] };
}
