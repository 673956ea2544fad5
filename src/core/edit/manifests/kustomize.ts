import { stringify } from 'yaml';
import type { ClusterEdit, FileSwap } from '../../api/v1/step.ts';
import { isObject, type Json } from '../../base/json.ts';
import { describePath, nest, valueAt, type Path } from '../../base/path.ts';
import { apiVersionOf } from '../../kinds/kinds.ts';
import { fieldOf } from '../edit.ts';
import { TextError } from '../yaml-text.ts';
import { documentsOf, type Texts } from './apply.ts';
import { agrees, hasContainer, inSync, isUnset, parseImage, placesOf, swapAt } from './locate.ts';

const PATCHES = ['patchesStrategicMerge', 'patches'];

/** These can set any field, from files that are not read here. */
const UNREAD = ['components', 'replacements', 'transformers'];

interface Kustomization {
  texts: Texts;
  file: string;
  value: Json;
  /** What the object is called before this kustomization's prefix and suffix. */
  name: string;
}

function listed({ value }: Kustomization, ...keys: string[]): Json[] {
  return keys
    .map((key) => valueAt(value, [key]))
    .flatMap((list) => (Array.isArray(list) ? list : []));
}

/** A base may be shared with other environments, so only the kustomization's own files are ever edited. */
function ownFile({ texts, file }: Kustomization, entry: Json): string | undefined {
  const path = isObject(entry) ? entry.path : entry;
  const own = typeof path === 'string' && file.replace(/[^/]*$/, '') + path.replace(/^\.\//, '');
  return own !== false && texts.has(own) ? own : undefined;
}

function nameBeforeAffixes(value: Json, name: string): string {
  const [prefix = '', suffix = ''] = ['namePrefix', 'nameSuffix']
    .map((key) => valueAt(value, [key]))
    .map((affix) => (typeof affix === 'string' ? affix : ''));
  return name.startsWith(prefix) && name.endsWith(suffix)
    ? name.slice(prefix.length, name.length - suffix.length)
    : name;
}

/** An image, as an entry in `images` sets it. */
function imageEntry(image: Json): Record<string, string | null> {
  const { name, tag, digest } = parseImage(image);
  return { newName: name, newTag: tag, digest };
}

function imageSwaps({ texts, file }: Kustomization, change: ClusterEdit, name: string): FileSwap[] {
  const [from, to] = [imageEntry(change.before), imageEntry(change.after)];
  if (to.newTag === null && to.digest === null)
    throw new TextError(`${file}: an entry in images cannot take a tag away`);
  // An entry's tag or digest replaces both of the base's, so the two are always set together.
  return Object.entries(to)
    .filter(([key, after]) => key !== 'newName' || after !== from[key])
    .map(([key, after]) =>
      inSync(swapAt(texts, { file, path: ['images', { name }, key] }, after), change, from[key]),
    )
    .filter(({ before, after }) => before !== after);
}

/** The transformers run last, so an entry of theirs is what counts. */
function inTransformer(kustomization: Kustomization, change: ClusterEdit): FileSwap[] | undefined {
  const { texts, file, name } = kustomization;
  const nameOf = (entry: Json | undefined): Json => valueAt(entry, ['name']);
  if (fieldOf(change) === 'replicas') {
    const found = listed(kustomization, 'replicas')
      .map(nameOf)
      .findLast((other) => other === name || other === change.target.name);
    if (typeof found !== 'string') return undefined;
    const path: Path = ['replicas', { name: found }, 'count'];
    return [inSync(swapAt(texts, { file, path }, change.after), change)];
  }
  if (fieldOf(change) !== 'image') return undefined;
  const [from, to] = [parseImage(change.before), parseImage(change.after)];
  const entries = listed(kustomization, 'images').filter(
    (entry) =>
      (valueAt(entry, ['newName']) ?? nameOf(entry)) === from.name &&
      // One that only names another registry is shared by workloads of any version.
      (from.name !== to.name ||
        (valueAt(entry, ['newTag']) ?? valueAt(entry, ['digest'])) !== null),
  );
  const running = entries.filter((entry) => agrees(change, valueAt(entry, ['newTag']), from.tag));
  const [entry, rival] = running.length > 0 ? running : entries;
  if (rival) throw new TextError(`${file}: several entries in images give ${from.name}`);
  const found = nameOf(entry);
  return typeof found === 'string' ? imageSwaps(kustomization, change, found) : undefined;
}

/** Whether a patch is in a file of its own, and for no object but the one that the file names. */
function isPlainPatch(kustomization: Kustomization, entry: Json): boolean {
  const file = ownFile(kustomization, entry);
  return (
    file !== undefined &&
    (valueAt(entry, ['target']) === null ||
      valueAt(entry, ['target', 'name']) === kustomization.name) &&
    !documentsOf(kustomization.texts, file).some(Array.isArray)
  );
}

function hasWord(text: string, word: string): boolean {
  return text
    .split(/[\s"',{}[\]]+|:\s/)
    .some((token) => token === word || token.split('/').includes(word));
}

/** The texts of the patches that cannot be edited, and that may have the last word on the field. */
function otherPatches(kustomization: Kustomization, change: ClusterEdit, keys: string[]): string[] {
  const { path, target } = change;
  const field = fieldOf(change);
  const segments =
    field === 'env' ? path.slice(-2, -1) : path.slice(field === 'resources' ? -2 : -1);
  const words = segments.map((segment) =>
    typeof segment === 'string' ? segment : (segment.name ?? ''),
  );
  return listed(kustomization, ...keys).flatMap((entry) => {
    const inline = isObject(entry) ? entry.patch : entry;
    const text =
      kustomization.texts.get(ownFile(kustomization, entry) ?? '') ??
      (typeof inline === 'string' ? inline : '');
    const [kind, name] = ['kind', 'name'].map((key) => valueAt(entry, ['target', key]));
    // A name that is a pattern may match anything.
    const isForAnother =
      (kind !== null && kind !== target.kind) ||
      (typeof name === 'string' &&
        /^[\w-]+$/.test(name) &&
        ![kustomization.name, target.name].includes(name)) ||
      (valueAt(entry, ['target']) === null && !hasWord(text, kustomization.name));
    const counts = !isForAnother && !isPlainPatch(kustomization, entry);
    return counts && words.every((word) => hasWord(text, word)) ? text : [];
  });
}

/** Whether the field is left to such a patch. It throws where one more patch would not do. */
function isPatchedElsewhere(kustomization: Kustomization, change: ClusterEdit): boolean {
  const { file } = kustomization;
  const field = describePath(change.path);
  if (otherPatches(kustomization, change, ['patchesJson6902']).length > 0)
    throw new TextError(
      `${file}: patchesJson6902 may set ${field}, and runs after every other patch`,
    );
  const last = otherPatches(kustomization, change, PATCHES).at(-1);
  const value = typeof change.before === 'string' ? change.before : JSON.stringify(change.before);
  if (last !== undefined && !hasWord(last, value))
    throw new TextError(`${file}: a patch sets ${field}, and that is not what the cluster runs`);
  return last !== undefined;
}

function inOwnFiles(kustomization: Kustomization, change: ClusterEdit): FileSwap | undefined {
  const { texts, name } = kustomization;
  const swapsIn = (entries: Json[]): FileSwap[] => {
    const files = entries.flatMap((entry) => ownFile(kustomization, entry) ?? []);
    return placesOf(texts, files, change, name)
      .filter((place) => hasContainer(texts, place))
      .filter(
        (place) =>
          !place.within || swapAt(texts, { ...place, within: undefined }, null).before !== null,
      )
      .map((place) => swapAt(texts, place, change.after));
  };
  const resources = swapsIn(listed(kustomization, 'resources'));
  const patches = swapsIn(
    listed(kustomization, ...PATCHES).filter((entry) => isPlainPatch(kustomization, entry)),
  );
  const declared = [...resources, ...patches].findLast(({ before }) => before !== null);
  const isWhole = listed(kustomization, ...UNREAD).length === 0;
  if (!declared)
    return isUnset(change) || (isWhole && fieldOf(change) === 'replicas')
      ? resources[0]
      : undefined;
  // With nothing else that could set it, a value that differs is someone's change on its way.
  if (isWhole) return inSync(declared, change);
  return agrees(change, declared.before, change.before) ? declared : undefined;
}

/** Why an added patch would change more than its one field, if it would. */
function sideEffectOf(kustomization: Kustomization, change: ClusterEdit): string | undefined {
  const { path, after } = change;
  // Kustomize moves an item that a patch names to the front of its list.
  if (path.includes('initContainers')) return 'change the order in which the init containers run';
  if (path.includes('env') && JSON.stringify(after).includes('$('))
    return 'put the variable before those that it refers to';
  // A target also matches what an object was called, and where it was, before a base renamed it.
  const bases = listed(kustomization, 'resources', 'bases').filter(
    (entry) => !ownFile(kustomization, entry),
  );
  const likely = bases.filter((base) => JSON.stringify(base).includes(kustomization.name));
  return bases.length > 1 && likely.length !== 1
    ? 'reach a namesake in another of its bases too'
    : undefined;
}

/**
 * A strategic merge patch at the end of the list, where it wins over every other. Its `target` finds
 * the object in any namespace and API version, and never fails the build as a bare patch can.
 */
function addedPatch(change: ClusterEdit, name: string): { patch: string; target: Json } {
  const { kind } = change.target;
  const setting = nest(change.path, change.after) as object;
  const body = { apiVersion: apiVersionOf(kind), kind, metadata: { name }, ...setting };
  return {
    patch: stringify(body, { version: '1.1', lineWidth: 0 }).trimEnd(),
    // The name in a target is a regular expression.
    target: { kind, name: name.replaceAll('.', '\\.') },
  };
}

function patchSwap(kustomization: Kustomization, change: ClusterEdit): FileSwap {
  const { texts, file, name } = kustomization;
  if (change.within)
    throw new TextError(`${file} and its own files do not hold the text that the value is in`);
  const sideEffect = sideEffectOf(kustomization, change);
  if (sideEffect !== undefined)
    throw new TextError(`${file} does not set that itself, and an added patch could ${sideEffect}`);
  const entry = addedPatch(change, name);
  const swap = swapAt(texts, { file, path: ['patches', { patch: entry.patch }] }, entry);
  if (swap.before !== null)
    throw new TextError(`${file} has that very patch already, and it is not what the cluster runs`);
  return swap;
}

export function inKustomization(texts: Texts, file: string, change: ClusterEdit): FileSwap[] {
  const value = documentsOf(texts, file).find(isObject) ?? null;
  const kustomization = { texts, file, value, name: nameBeforeAffixes(value, change.target.name) };
  // No entry is ever added to a transformer: one in `images` would move every workload that shares the image.
  const transformed = inTransformer(kustomization, change);
  if (transformed) return transformed;
  const own = isPatchedElsewhere(kustomization, change)
    ? undefined
    : inOwnFiles(kustomization, change);
  return [own ?? patchSwap(kustomization, change)];
}
