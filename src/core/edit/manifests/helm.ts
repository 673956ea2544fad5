import type { ClusterEdit, FileSwap } from '../../api/v1/step.ts';
import type { Json } from '../../base/json.ts';
import { describePath, valueAt, type Path } from '../../base/path.ts';
import { CHART_LABEL } from '../../kinds/pod-template.ts';
import { inFile, type Texts } from './apply.ts';
import { inStep, parseImage, swapAt, type Image } from './locate.ts';
import { documentsIn, TextError, type Selector } from './text.ts';

/** Where in a values file each thing is set. */
export type Keys = Record<string, Path | undefined>;

/** Helm writes the label as NAME-VERSION, with `_` for the `+` that a label cannot hold. */
function chartVersion(label: Json): string | null {
  return (
    (typeof label === 'string'
      ? /-(v?\d+\.\d+\.\d+.*)$/.exec(label)?.[1]?.replace('_', '+')
      : undefined) ?? null
  );
}

function releasesIn(texts: Texts, file: string): { file: string; name: string }[] {
  const text = texts.get(file) ?? '';
  return (text.includes('HelmRelease') ? inFile(file, () => documentsIn(text)) : []).flatMap(
    (value) => {
      const name = valueAt(value, ['metadata', 'name']);
      return valueAt(value, ['kind']) === 'HelmRelease' && typeof name === 'string'
        ? { file, name }
        : [];
    },
  );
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

/** `chartMoves` says that the same step changes the chart's version, which may bring the image with it. */
export function inHelmValues(
  texts: Texts,
  file: string,
  keys: Keys,
  change: ClusterEdit,
  chartMoves: boolean,
): FileSwap[] {
  const document = documentFor(texts, file, change.target.name);
  const at = (key: keyof Keys, rest: Path, after: Json, within?: Path): FileSwap => {
    const path = keys[key];
    if (!path) throw new TextError(`its manifests give no key for ${key}`);
    return swapAt(texts, { file, document, path: [...path, ...rest], within }, after);
  };
  const { verb, path, within, before, after } = change;
  const field = path.at(-1);

  if (field === CHART_LABEL)
    return [inStep(at('chartVersion', [], chartVersion(after)), change, chartVersion(before))];
  if (verb === 'rollback') {
    const [from, to] = [parseImage(before), parseImage(after)];
    // Some pin a digest by writing it after the tag.
    const pinned = ({ tag, digest }: Image): string => `${tag ?? ''}${digest ? `@${digest}` : ''}`;
    const isPinned =
      !keys.image &&
      keys.imageTag &&
      from.digest &&
      at('imageTag', [], null).before === pinned(from);
    if (isPinned && from.name === to.name && to.tag !== null)
      return [at('imageTag', [], pinned(to))];
    const swap = keys.image
      ? at('image', [], after)
      : chartMoves && !keys.imageTag
        ? undefined
        : at('imageTag', [], to.tag);
    const unset = swap === undefined || swap.before === null || swap.before === '';
    if (!swap || (unset && chartMoves)) return [];
    if (!keys.image && (from.name !== to.name || from.digest !== to.digest))
      throw new TextError('the images differ in more than their tag');
    return [unset ? swap : inStep(swap, change, keys.image ? before : from.tag)];
  }
  if (field === 'replicas' || field === 'minReplicas' || field === 'maxReplicas') {
    if (verb === 'scale') return [inStep(at(field, [], after), change)];
  }
  if (verb === 'setResources') {
    // Some charts drop all of their preset as soon as any resource is given.
    if (Object.keys(at('resources', [], null).before ?? {}).length === 0 && before !== null)
      throw new TextError(`${file} leaves resources to the chart. Copy them into it first`);
    return [inStep(at('resources', path.slice(-2), after), change)];
  }
  if (verb === 'setConfig') return [inStep(at('config', path.slice(-1), after, within), change)];
  const variable = path.at(-2);
  if (verb !== 'setEnv' || typeof variable !== 'object')
    throw new TextError(`no key can stand for ${describePath(path)}`);
  // Charts take variables either as Kubernetes lists them, or as a plain mapping.
  const variables = at('env', [], null).before;
  if (variables === null)
    throw new TextError(
      `${file} does not show whether the chart takes a list or a mapping. Write that key as [] or {} first`,
    );
  const isList = Array.isArray(variables);
  return [inStep(at('env', isList ? [variable, 'value'] : [variable.name ?? ''], after), change)];
}
