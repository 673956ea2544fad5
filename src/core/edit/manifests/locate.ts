import type { ClusterEdit, FileSwap } from '../../api/v1/step.ts';
import type { Json } from '../../base/json.ts';
import { describePath, valueAt } from '../../base/path.ts';
import { describeRef } from '../../kinds/objects.ts';
import { fieldOf } from '../edit.ts';
import { sameValue } from '../swap.ts';
import { isDocument, readText, TextError, type Place } from '../yaml-text.ts';
import { documentsOf, inFile, type Texts } from './apply.ts';

type FilePlace = Place & { file: string };

export function swapAt(texts: Texts, place: FilePlace, after: Json): FileSwap {
  const { file, document } = place;
  return { file, document, ...inFile(file, () => readText(texts.get(file) ?? '', place)), after };
}

/** A file may say `8080` where the cluster says `"8080"`. */
export function agrees({ path }: ClusterEdit, inFile: Json, live: Json): boolean {
  return sameValue(path, inFile, live) || (typeof inFile !== 'object' && String(inFile) === live);
}

/** If git and the cluster disagree, a sync is pending or the value is set somewhere else. */
export function inSync(swap: FileSwap, change: ClusterEdit, live: Json = change.before): FileSwap {
  if (swap.before === null || agrees(change, swap.before, live)) return swap;
  throw new TextError(
    `${swap.file}: ${describePath(swap.within ?? swap.path)} is not what the cluster runs`,
  );
}

/** The places, among these files, that describe the object which a change is to. */
export function placesOf(
  texts: Texts,
  files: string[],
  change: ClusterEdit,
  name = change.target.name,
): FilePlace[] {
  const { target, path, within } = change;
  const document = { kind: target.kind, name };
  const isIt = (value: Json): boolean =>
    isDocument(value, document) &&
    [null, target.namespace].includes(valueAt(value, ['metadata', 'namespace']) as string | null);
  // A folder may hold templates and other files that are not YAML. Only one that names the object matters.
  return files
    .filter((file) => texts.get(file)?.includes(name) && documentsOf(texts, file).some(isIt))
    .map((file) => ({ file, document, path, within }));
}

/** Whether a place can take the edit without making up a container, as a partial patch would need. */
export function hasContainer(texts: Texts, { file, document, path }: FilePlace): boolean {
  const end = path.findIndex((segment) => typeof segment === 'object') + 1;
  return (
    end === 0 || swapAt(texts, { file, document, path: path.slice(0, end) }, null).before !== null
  );
}

export function inPlainYaml(texts: Texts, change: ClusterEdit): FileSwap[] {
  const places = placesOf(texts, [...texts.keys()], change);
  const [place] = places;
  if (!place || places.length > 1)
    throw new TextError(
      `${places.length} files describe ${describeRef(change.target)}, where one is needed`,
    );
  if (!hasContainer(texts, place))
    throw new TextError(`${place.file} does not declare that container`);
  const swap = inSync(swapAt(texts, place, change.after), change);
  // Taking the line out again would not bring back a value that git never had.
  if (swap.before === null && !isUnset(change) && fieldOf(change) !== 'replicas')
    throw new TextError(
      `${place.file} does not set ${describePath(change.within ?? change.path)}, which the cluster has from elsewhere`,
    );
  return [swap];
}

/** Whether the cluster has what it would with nothing declared. */
export function isUnset({ path, before }: ClusterEdit): boolean {
  return before === null || (path[1] === 'minReplicas' && before === 1);
}

export interface Image {
  name: string;
  tag: string | null;
  digest: string | null;
}

export function parseImage(image: Json): Image {
  const [, name = '', tag = null, digest = null] =
    /^(.*?)(?::([\w.-]+))?(?:@(.+))?$/.exec(typeof image === 'string' ? image : '') ?? [];
  return { name, tag, digest };
}
