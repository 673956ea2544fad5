import { isObject, type Json } from '../base/json.ts';
import { apiVersionOf, definitionOf } from '../kinds/kinds.ts';
import type { KubeObject, Metadata } from '../kinds/objects.ts';
import type { Authored } from './entry.ts';
import { without } from './swaps.ts';

/** Labels and annotations that are written beside a change, on an object of any kind. */
const BOOKKEEPING =
  /^(?:stamp\.pullcord\/|kubectl\.kubernetes\.io\/last-applied-configuration$|kapp\.k14s\.io\/original|objectset\.rio\.cattle\.io\/applied$|banzaicloud\.com\/last-applied$)/;

function authoredKeys(map: Record<string, string> = {}): Record<string, string> | undefined {
  const kept = Object.entries(map).filter(([key]) => !BOOKKEEPING.test(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** To an edit, `null` is an absent field, as it is to the API server. */
function withoutNulls(value: unknown): Json {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value as Json;
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, child]) => child !== null && child !== undefined)
      .map(([key, child]) => [key, withoutNulls(child)]),
  );
}

export function holdsSecrets(kind: string): boolean {
  return definitionOf(kind).journal?.notes === 'nothing';
}

/**
 * What people wrote of an object, in a form that can be created again. Nothing, for one that a
 * program keeps for itself. The kind is given since the items of a list do not name theirs.
 */
export function authoredOf(kind: string, object: KubeObject): Authored | undefined {
  const { journal } = definitionOf(kind);
  const routine = journal?.routine?.(object) ?? [];
  if (!journal || routine.some((path) => path.length === 0)) return undefined;

  const { name, namespace = '', labels, annotations } = object.metadata as Partial<Metadata>;
  const hasFields = journal.notes === 'fields';
  const authored = withoutNulls({
    ...(hasFields && object),
    apiVersion: apiVersionOf(kind),
    kind,
    metadata: {
      name,
      namespace,
      labels: holdsSecrets(kind) ? undefined : authoredKeys(labels),
      annotations: hasFields ? authoredKeys(annotations) : undefined,
    },
    status: undefined,
  });
  // A map of annotations that is left empty goes too.
  return routine.reduce(
    (rest, path) => without(rest, path, path[0] === 'metadata' ? 1 : 0),
    authored,
  ) as Authored;
}
