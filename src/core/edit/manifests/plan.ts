import type { ClusterEdit, FileSwap, Plan } from '../../api/v1/step.ts';
import { digest } from '../../base/json.ts';
import { uniqueBy } from '../../base/lists.ts';
import { WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import { fieldOf } from '../edit.ts';
import { isDocument, TextError } from '../yaml-text.ts';
import { applySwaps, diffOfFiles, documentsOf, type Texts } from './apply.ts';
import { inHelmValues, releaseFile } from './helm.ts';
import { inKustomization } from './kustomize.ts';
import { inPlainYaml } from './locate.ts';
import type { Location } from './source.ts';

const KUSTOMIZATION = /(^|\/)(kustomization\.ya?ml|Kustomization)$/;

function kustomizationAt(texts: Texts, path: string): string | undefined {
  const folder = path === '' ? '' : `${path}/`;
  return [...texts.keys()].find(
    (file) => KUSTOMIZATION.test(file) && (file === path || file.replace(/[^/]*$/, '') === folder),
  );
}

function valuesFile(texts: Texts, path: string, workload: string): string {
  return texts.has(path) ? path : releaseFile(texts, path, workload);
}

function checkPath(texts: Texts, { path, keys }: Location): void {
  if (texts.size === 0) throw new TextError(`there are no manifests at ${path || 'the root'}`);
  if (!keys && kustomizationAt(texts, path) === path)
    throw new TextError(`${path} is a kustomization, whose path is its folder`);
}

/** What is wrong with a source whatever the change, if anything. A kustomization's bases are not read. */
export function flawOfSource(texts: Texts, source: Location, workload: string): string | undefined {
  const { path, keys } = source;
  try {
    checkPath(texts, source);
    const main = keys ? valuesFile(texts, path, workload) : kustomizationAt(texts, path);
    const documents = [...texts]
      .filter(([file, text]) => (main === undefined ? text.includes(workload) : file === main))
      .flatMap(([file]) => documentsOf(texts, file));
    const described = documents.some((value) =>
      WORKLOAD_KINDS.some((kind) => isDocument(value, { kind, name: workload })),
    );
    return main !== undefined || described
      ? undefined
      : `nothing at ${path || 'the root'} describes a workload named ${workload}`;
  } catch (error) {
    if (error instanceof TextError) return error.message;
    throw error;
  }
}

function swapsFor(texts: Texts, { path, keys }: Location, changes: ClusterEdit[]): FileSwap[] {
  const kustomization = kustomizationAt(texts, path);
  const chartMoves = changes.some((change) => fieldOf(change) === 'chartVersion');
  return changes.flatMap((change) => {
    if (kustomization !== undefined && !keys) return inKustomization(texts, kustomization, change);
    if (!keys) return inPlainYaml(texts, change);
    const file = valuesFile(texts, path, change.target.name);
    return inHelmValues(texts, file, keys, change, chartMoves);
  });
}

/** Finds where in a service's manifests each change to the cluster has to be made. */
export function planInGit(texts: Texts, source: Location, changes: ClusterEdit[]): Plan {
  try {
    checkPath(texts, source);
    // Two containers that run one image lead to the same line.
    const files = uniqueBy(swapsFor(texts, source, changes), digest);
    if (files.length === 0) return { cannot: 'nothing in its manifests sets that' };
    // Plain YAML with no replica count leaves it to the cluster, and taking one out again would not restore it.
    const isBareCount = ({ document, path, before }: FileSwap): boolean =>
      document?.kind === changes[0]?.target.kind && path.at(-1) === 'replicas' && before === null;
    if (files.every(isBareCount)) return { undeclared: true };
    const edited = applySwaps(texts, files, 'do');
    // Proves now that the way back exists.
    const [spoilt] =
      [...applySwaps(edited, files, 'undo')].find(([file, text]) => text !== texts.get(file)) ?? [];
    if (spoilt !== undefined)
      return { cannot: `${spoilt} is laid out so that an undo could not restore it` };
    return { files, diff: diffOfFiles(texts, edited) };
  } catch (error) {
    if (error instanceof TextError) return { cannot: error.message };
    throw error;
  }
}
