import type { ClusterEdit, FileSwap, GitEdit } from '../../api/v1/step.ts';
import { same } from '../../base/json.ts';
import { present } from '../../base/lists.ts';
import { valueAt } from '../../base/path.ts';
import { fieldOf } from '../edit.ts';
import { waysToSet } from './helm.ts';
import { addedPatch, imageEntry } from './kustomize.ts';
import { isKustomization, type Source } from './source.ts';

// Checks the swaps of a commit against what it says that it shows, without the files.

function isInside(folder: string, file: string): boolean {
  const isPlain = file.split('/').every((part) => !['', '.', '..'].includes(part));
  return isPlain && (folder === '' || `${file}/`.startsWith(`${folder}/`));
}

/** A kustomization may add a prefix and a suffix to the name in its files. */
function mayName({ target }: ClusterEdit, name: unknown): name is string {
  return typeof name === 'string' && name !== '' && target.name.includes(name);
}

function setsInKustomization({ path, after }: FileSwap, edit: ClusterEdit): boolean {
  const is = (...expected: unknown[]): boolean => same([path, after], expected);
  const name = valueAt(path[1], ['name']);
  if (path[0] === 'replicas')
    return (
      fieldOf(edit) === 'replicas' &&
      mayName(edit, name) &&
      is(['replicas', { name }, 'count'], edit.after)
    );
  if (path[0] === 'images')
    return (
      fieldOf(edit) === 'image' &&
      Object.entries(imageEntry(edit.after)).some(([key, value]) =>
        is(['images', { name }, key], value),
      )
    );
  const pattern = valueAt(after, ['target', 'name']);
  const patched = typeof pattern === 'string' && pattern.replaceAll('\\.', '.');
  if (!mayName(edit, patched) || edit.within) return false;
  const entry = addedPatch(edit, patched);
  return is(['patches', { patch: entry.patch }], entry);
}

function sets(swap: FileSwap, edit: ClusterEdit, { keys }: Source): boolean {
  const { file, document, path, within, after } = swap;
  if (keys)
    return (
      (document?.kind ?? 'HelmRelease') === 'HelmRelease' &&
      waysToSet(edit).some(
        ([key, below, value]) =>
          keys[key] && same([path, within, after], [[...keys[key], ...below], edit.within, value]),
      )
    );
  if (!document) return isKustomization(file) && !within && setsInKustomization(swap, edit);
  return (
    document.kind === edit.target.kind &&
    mayName(edit, document.name) &&
    same([path, within, after], [edit.path, edit.within, edit.after])
  );
}

/** An entry in `images` takes a swap for each part of the image that changes. */
function isSetWhole(edit: ClusterEdit, swaps: FileSwap[]): boolean {
  if (!swaps.some(({ document, path }) => !document && path[0] === 'images' && path.length === 3))
    return swaps.length > 0;
  const before = imageEntry(edit.before);
  return Object.entries(imageEntry(edit.after)).every(
    ([key, value]) =>
      value === null || value === before[key] || swaps.some(({ path }) => path[2] === key),
  );
}

export function commitOutOfBounds({ manifests, files, shows }: GitEdit, source?: Source): string[] {
  if (!source) return ['is a commit, and the catalog does not say where the manifests are'];
  const { repository, branch, syncWithin } = source;
  // A chart's version may bring the images with it.
  const chartMoves = shows.some((edit) => fieldOf(edit) === 'chartVersion');
  const isSet = (edit: ClusterEdit): boolean => {
    const swaps = files.filter((swap) => sets(swap, edit, source));
    return source.keys
      ? swaps.length > 0 || (chartMoves && fieldOf(edit) === 'image')
      : isSetWhole(edit, swaps);
  };
  const isShown = (swap: FileSwap): boolean => shows.some((edit) => sets(swap, edit, source));
  return present(
    !same(manifests, { repository, branch, syncWithin }) &&
      "has another repository, branch or time to sync than the catalog's",
    !files.every(({ file }) => isInside(source.path, file)) &&
      "edits a file outside the catalog's path",
    !(files.every(isShown) && shows.every(isSet)) &&
      'sets something in git other than what it shows',
  );
}
