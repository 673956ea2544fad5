import type { FieldChange } from '../api/v1/workload.ts';
import { digest, isObject, same } from '../base/json.ts';
import type { Container, PodTemplate } from './objects.ts';

export const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';
export const CHART_LABEL = 'helm.sh/chart';

export function templateDigest(template: PodTemplate): string {
  const { labels = {}, annotations = {} } = template.metadata ?? {};
  return digest({ labels, annotations, spec: template.spec });
}

export function withoutRestart(template: PodTemplate): PodTemplate {
  const annotations = { ...template.metadata?.annotations };
  Reflect.deleteProperty(annotations, RESTARTED_AT);
  return { metadata: { labels: template.metadata?.labels, annotations }, spec: template.spec };
}

export function containersOf({ spec }: PodTemplate): Container[] {
  return [...spec.containers, ...(spec.initContainers ?? [])];
}

interface Difference {
  path: string[];
  before: unknown;
  after: unknown;
}

function byName(value: unknown): unknown {
  if (!Array.isArray(value)) return value;
  const named = value.flatMap((item) =>
    isObject(item) && typeof item.name === 'string' ? [[item.name, item] as const] : [],
  );
  return named.length === value.length ? Object.fromEntries(named) : value;
}

/** Lists of named things are compared by name, and a variable as a whole. */
function differences(before: unknown, after: unknown, path: string[] = []): Difference[] {
  if (same(before, after)) return [];
  const [a, b] = [byName(before) ?? {}, byName(after) ?? {}];
  if (!isObject(a) || !isObject(b) || path.at(-2) === 'env') return [{ path, before, after }];
  return Object.keys({ ...a, ...b }).flatMap((key) => differences(a[key], b[key], [...path, key]));
}

const MOST_DIFFERENCES = 8;

/** The fields that differ, a restart aside, without their values. */
export function changedFields(before: PodTemplate, after: PodTemplate): string[] {
  return differences(withoutRestart(before), withoutRestart(after))
    .map(({ path }) => path.join('.').replace(/^spec\./, ''))
    .slice(0, MOST_DIFFERENCES);
}

/** Commands, arguments, annotations and variables can hold anything, so only these are shown. */
const PLAIN_FIELD = /^(?:initC|c)ontainers\.[^.]+\.(?:image$|resources\.)/;
const SWITCH = /^(?:true|false|on|off|yes|no|enabled|disabled)$/i;

function shown(field: string, value: unknown): string | undefined {
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (value === undefined) return 'unset';
  return typeof value === 'string' && (PLAIN_FIELD.test(field) || SWITCH.test(value))
    ? value
    : undefined;
}

/** What differs between two pod specs, with additions last, and with the values that are safe to show. */
export function diffTemplates(older: PodTemplate, newer: PodTemplate): FieldChange[] {
  const valueOf = (value: unknown, path: string[]): unknown =>
    path.at(-2) === 'env' && isObject(value) ? (value.value ?? value.valueFrom) : value;
  const added = differences(newer.spec, older.spec)
    .filter(({ after }) => after === undefined)
    .map(({ path, before }) => ({ path, before: undefined, after: before }));
  const changed = differences(older.spec, newer.spec).filter(({ before }) => before !== undefined);
  return [...changed, ...added]
    .flatMap(({ path, ...sides }) => {
      const [before, after] = [valueOf(sides.before, path), valueOf(sides.after, path)];
      const isOwnName = path.at(-1) === 'name' && (before ?? after) === path.at(-2);
      if (isOwnName || same(before, after)) return [];
      const field = path.join('.');
      const [from, to] = [shown(field, before), shown(field, after)];
      return from === undefined || to === undefined ? { field } : { field, from, to };
    })
    .slice(0, MOST_DIFFERENCES);
}
