import type { ToolData } from '../core/api/v1/observation.ts';
import type { WorkloadRef } from '../core/api/v1/refs.ts';
import type { FieldChange } from '../core/api/v1/workload.ts';
import { isObject } from '../core/base/json.ts';
import { DAY, toTime, type Time } from '../core/base/time.ts';
import type { ManifestSource } from '../core/config/manifests.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import type { PodTemplate } from '../core/kinds/objects.ts';
import type { ManifestReader } from '../ports/manifest-reader.ts';
import { MODE } from '../ports/repository.ts';
import { diffTrees, entryAt } from '../store/git/tree.ts';

const MAX_NAMES = 8;
const MAX_CONFIG_MAPS = 12;

/** The walk ends here even within the day, since Pullcord's own records are commits too. */
const MAX_COMMITS_WALKED = 300;

/** Commands, arguments, annotations and variables can hold anything, so only these are shown. */
const PLAIN_FIELD = /^(?:initC|c)ontainers\.[^.]+\.(?:image$|resources\.)/;
const SWITCH = /^(?:true|false|on|off|yes|no|enabled|disabled)$/i;

function leavesOf(value: unknown, path: string[] = []): [string, unknown][] {
  if (Array.isArray(value) && value.every((item) => isObject(item) && 'name' in item))
    return (value as { name: string }[]).flatMap(({ name, ...rest }) =>
      leavesOf(rest, [...path, name]),
    );
  if (!isObject(value)) return [[path.join('.'), value]];
  if (path.at(-2) === 'env') return [[path.join('.'), value.value ?? value.valueFrom]];
  return Object.entries(value).flatMap(([key, item]) => leavesOf(item, [...path, key]));
}

function shown(field: string, value: unknown): string | undefined {
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (value === undefined) return 'unset';
  return typeof value === 'string' && (PLAIN_FIELD.test(field) || SWITCH.test(value))
    ? value
    : undefined;
}

export function diffTemplates(before: PodTemplate, after: PodTemplate): FieldChange[] {
  const [old, next] = [new Map(leavesOf(before.spec)), new Map(leavesOf(after.spec))];
  return [...new Set([...old.keys(), ...next.keys()])]
    .filter((field) => JSON.stringify(old.get(field)) !== JSON.stringify(next.get(field)))
    .slice(0, MAX_NAMES)
    .map((field) => {
      const [from, to] = [shown(field, old.get(field)), shown(field, next.get(field))];
      return from === undefined || to === undefined ? { field } : { field, from, to };
    });
}

/** The ConfigMaps that a pod's volumes and variables refer to. */
function configMapsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, item]: [string, unknown]) =>
    /^configMap(?:Ref|KeyRef)?$/.test(key) && isObject(item) && typeof item.name === 'string'
      ? [item.name]
      : configMapsIn(item),
  );
}

/** Kubernetes keeps no history of a ConfigMap, only when each manager last wrote and which keys it owns. */
export async function readConfigEdits(
  cluster: ClusterReader,
  ref: WorkloadRef,
  since: Time,
  cut: () => void,
): Promise<ToolData<'config'>> {
  const names = [...new Set(configMapsIn((await cluster.get(ref))?.spec.template.spec))];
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
        const keys = Object.keys(data).flatMap((key) => (key.startsWith('f:') ? key.slice(2) : []));
        if (keys.length > MAX_NAMES) cut();
        return [{ name, at, keys: keys.slice(0, MAX_NAMES) }];
      }),
    )
    .sort((a, b) => b.at - a.at);
}

/** The last day's commits to a service's manifests, newest first, without their authors or contents. */
export async function readCommits(
  manifests: ManifestReader,
  { repository, branch, path }: ManifestSource,
  since: Time,
  cut: () => void,
): Promise<ToolData<'commits'>> {
  const { git, commit: head } = await manifests.read({ repository, branch });
  const entryIn = async (tree: string): Promise<{ mode: string; oid: string } | undefined> =>
    path === '' ? { mode: MODE.folder, oid: tree } : entryAt(git, tree, path);
  const found: ToolData<'commits'> = [];
  let [id, commit] = [head, await git.readCommit(head)];
  for (let walked = 0; commit.parents[0] !== undefined && commit.at >= since - DAY; walked++) {
    if (walked === MAX_COMMITS_WALKED) {
      cut();
      break;
    }
    const parent = await git.readCommit(commit.parents[0]);
    const [before, after] = [await entryIn(parent.tree), await entryIn(commit.tree)];
    if (before?.oid !== after?.oid) {
      const folders = [before, after].every((entry) => !entry || entry.mode === MODE.folder);
      const files = folders
        ? (await diffTrees(git, before?.oid, after?.oid, path && `${path}/`)).map(
            (file) => file.path,
          )
        : [path];
      if (files.length > MAX_NAMES) cut();
      const message = commit.message.split('\n', 1)[0] ?? '';
      found.push({ id: id.slice(0, 10), at: commit.at, message, files: files.slice(0, MAX_NAMES) });
    }
    [id, commit] = [commit.parents[0], parent];
  }
  return found;
}
