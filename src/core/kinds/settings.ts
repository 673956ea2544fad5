import { itemsAt, textAt, textsAt } from '../base/select.ts';
import { fieldsAt } from './reference.ts';

/** A piece of a workload's configuration, with its references filled in. */
export interface Setting {
  place: 'env' | 'args' | 'file';
  name: string;
  value: string;
  configMap?: string;
  /** Where it is written: in the ConfigMap if there is one, and otherwise in the pod's spec. */
  field: string;
  /** Whether the workload took the ConfigMap whole, and so may have no use for this key. */
  whole?: boolean;
}

interface Surroundings {
  namespace?: string;
  configMaps(name: string): Record<string, string>;
  /** A Service's first port. */
  portOf(name: string): string | undefined;
}

const REFERENCE = /\$\(([\w.-]+)\)|\$\{([\w.-]+)(?::-?([^{}]{0,200}))?\}|\$([A-Za-z_]\w*)/g;

/** No address is longer, and the limit keeps variables that repeat each other from growing. */
const LONGEST_REFERENCE = 1000;

/** Kubernetes sets these two variables for each Service. */
function serviceLink(variable: string, around: Surroundings): string | undefined {
  const [, prefix = '', part] = /^(\w+)_SERVICE_(HOST|PORT)$/.exec(variable) ?? [];
  const name = prefix.toLowerCase().replaceAll('_', '-');
  const port = around.portOf(name);
  return port !== undefined && part === 'HOST' ? name : port;
}

/** Fills in what Kubernetes, a shell or Spring would. What is not known becomes `$`, which no host has. */
function expand(text: string, variables: Map<string, Setting>, around: Surroundings): string {
  return text.replace(REFERENCE, (_, a?: string, b?: string, fallback?: string, c?: string) => {
    const name = a ?? b ?? c ?? '';
    const value = variables.get(name)?.value ?? serviceLink(name, around) ?? fallback;
    return value === undefined || value.length > LONGEST_REFERENCE ? '$' : value;
  });
}

function variablesOf(container: unknown, at: string, around: Surroundings): Map<string, Setting> {
  const variables = new Map<string, Setting>();
  for (const source of itemsAt(container, 'envFrom.*')) {
    const configMap = textAt(source, 'configMapRef.name');
    for (const [key, value] of Object.entries(configMap ? around.configMaps(configMap) : {})) {
      const name = `${textAt(source, 'prefix') ?? ''}${key}`;
      variables.set(name, {
        place: 'env',
        name,
        value,
        configMap,
        field: `data.${key}`,
        whole: true,
      });
    }
  }
  for (const variable of itemsAt(container, 'env.*')) {
    const name = textAt(variable, 'name') ?? '';
    const configMap = textAt(variable, 'valueFrom.configMapKeyRef.name');
    const key = textAt(variable, 'valueFrom.configMapKeyRef.key') ?? '';
    const value =
      textAt(variable, 'valueFrom.fieldRef.fieldPath') === 'metadata.namespace'
        ? (around.namespace ?? 'default')
        : configMap === undefined
          ? expand(textAt(variable, 'value') ?? '$', variables, around)
          : (textAt({ value: around.configMaps(configMap)[key] }, 'value') ?? '$');
    const field = configMap === undefined ? `${at}.env[${name}]` : `data.${key}`;
    variables.set(name, { place: 'env', name, value, configMap, field });
  }
  return variables;
}

function filesOf(podSpec: unknown, around: Surroundings): Setting[] {
  const mounts = ['configMap', 'projected.sources.*.configMap'].flatMap((source) =>
    itemsAt(podSpec, `volumes.*.${source}`),
  );
  return mounts.flatMap((mount) => {
    const configMap = textAt(mount, 'name') ?? '';
    const keys = textsAt(mount, 'items.*.key');
    return Object.entries(around.configMaps(configMap))
      .filter(([name]) => keys.length === 0 || keys.includes(name))
      .map(([name, value]) => ({
        place: 'file',
        name,
        value,
        configMap,
        field: `data.${name}`,
        whole: !keys.length,
      }));
  });
}

export function settingsOf(podSpec: unknown, around: Surroundings): Setting[] {
  const all = new Map<string, Setting>();
  const containers = fieldsAt(podSpec, 'containers|initContainers.*');
  const own = containers.flatMap(({ field, value: container }): Setting[] => {
    const variables = variablesOf(container, field, around);
    for (const [name, variable] of variables) if (!all.has(name)) all.set(name, variable);
    const value = expand(textsAt(container, 'command|args.*').join(' '), variables, around);
    const part = textAt(container, 'args.*') === undefined ? 'command' : 'args';
    return [...variables.values(), { place: 'args', name: '', value, field: `${field}.${part}` }];
  });
  const files = filesOf(podSpec, around);
  return [...own, ...files.map((file) => ({ ...file, value: expand(file.value, all, around) }))];
}
