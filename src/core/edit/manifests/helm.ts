import type { ClusterEdit, FileSwap } from '../../api/v1/step.ts';
import type { Json } from '../../base/json.ts';
import { describePath, valueAt, type Path } from '../../base/path.ts';
import { fieldOf, type Field } from '../edit.ts';
import { TextError, type Selector } from '../yaml-text.ts';
import { documentsOf, type Texts } from './apply.ts';
import { inSync, parseImage, swapAt, type Image } from './locate.ts';
import type { Location } from './source.ts';

/** Helm writes the label as NAME-VERSION, with `_` for the `+` that a label cannot hold. */
function chartVersion(label: Json): string | null {
  if (typeof label !== 'string') return null;
  return /-(v?\d+\.\d+\.\d+.*)$/.exec(label)?.[1]?.replace('_', '+') ?? null;
}

function releasesIn(texts: Texts, file: string): { file: string; name: string }[] {
  if (!texts.get(file)?.includes('HelmRelease')) return [];
  return documentsOf(texts, file).flatMap((value) => {
    const name = valueAt(value, ['metadata', 'name']);
    const isRelease = valueAt(value, ['kind']) === 'HelmRelease';
    return isRelease && typeof name === 'string' ? { file, name } : [];
  });
}

/** The only one, or else the one that the object is named after, as charts name their objects. */
function releaseFor<R extends { name: string }>(releases: R[], object: string): R | undefined {
  const exact = releases.filter(({ name }) => name === object || releases.length === 1);
  const [found, rival] =
    exact.length > 0 ? exact : releases.filter(({ name }) => object.startsWith(`${name}-`));
  return rival ? undefined : found;
}

/** A cluster shows only the folder that a HelmRelease comes from. */
export function releaseFile(texts: Texts, folder: string, workload: string): string {
  const releases = [...texts.keys()].flatMap((file) => releasesIn(texts, file));
  const found = releaseFor(releases, workload);
  if (found) return found.file;
  throw new TextError(`${folder} is not a file, and holds no one HelmRelease for ${workload}`);
}

/** Nothing for a values file. A HelmRelease may share its file with a HelmRepository, and with others. */
function documentFor(texts: Texts, file: string, object: string): Selector {
  const releases = releasesIn(texts, file);
  const found = releaseFor(releases, object);
  if (releases.length > 0 && !found)
    throw new TextError(`${file} holds several HelmReleases, and no one of them is for ${object}`);
  return found && { kind: 'HelmRelease', name: found.name };
}

/** Some pin a digest by writing it after the tag. */
function pinned({ tag, digest }: Image): string {
  return `${tag ?? ''}${digest ? `@${digest}` : ''}`;
}

/** How much of the end of an edit's path is repeated below its key. */
const DEPTH: Partial<Record<Field, number>> = { env: 2, resources: 2, config: 1 };

/** `chartMoves` says that the same step changes the chart's version, which may bring the image with it. */
export function inHelmValues(
  texts: Texts,
  file: string,
  keys: NonNullable<Location['keys']>,
  change: ClusterEdit,
  chartMoves: boolean,
): FileSwap[] {
  const { path, within, before, after } = change;
  const document = documentFor(texts, file, change.target.name);
  const at = (key: string, below: Path, value: Json): FileSwap => {
    if (!keys[key]) throw new TextError(`its manifests give no key for ${key}`);
    return swapAt(texts, { file, document, path: [...keys[key], ...below], within }, value);
  };
  const valueOf = (key: string): Json => at(key, [], null).before;
  const field = fieldOf(change);

  if (field === undefined || field === 'template')
    throw new TextError(`no key can stand for ${describePath(path)}`);
  if (field === 'chartVersion')
    return [inSync(at(field, [], chartVersion(after)), change, chartVersion(before))];
  if (field === 'image') {
    const [from, to] = [parseImage(before), parseImage(after)];
    const isPinned =
      !keys.image && keys.imageTag && from.digest && valueOf('imageTag') === pinned(from);
    if (isPinned && from.name === to.name && to.tag !== null)
      return [at('imageTag', [], pinned(to))];
    if (chartMoves && !keys.image && !keys.imageTag) return [];
    const swap = keys.image ? at('image', [], after) : at('imageTag', [], to.tag);
    const unset = swap.before === null || swap.before === '';
    if (unset && chartMoves) return [];
    if (!keys.image && (from.name !== to.name || from.digest !== to.digest))
      throw new TextError('the images differ in more than their tag');
    return [unset ? swap : inSync(swap, change, keys.image ? before : from.tag)];
  }
  // Some charts drop all of their preset as soon as any resource is given.
  if (field === 'resources' && Object.keys(valueOf(field) ?? {}).length === 0 && before !== null)
    throw new TextError(`${file} leaves resources to the chart. Copy them into it first`);
  if (field === 'env' && valueOf(field) === null)
    throw new TextError(
      `${file} does not show whether the chart takes a list or a mapping. Write that key as [] or {} first`,
    );
  // Charts take variables either as Kubernetes lists them, or as a plain mapping.
  if (field === 'env' && !Array.isArray(valueOf(field)))
    return [inSync(at(field, [valueAt(path.at(-2), ['name']) as string], after), change)];
  return [inSync(at(field, path.slice(path.length - (DEPTH[field] ?? 0)), after), change)];
}
