import type { ClusterEdit, DiffLine, Step, Swap } from '../api/v1/step.ts';
import { same } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { sameRef } from '../kinds/objects.ts';
import { CHART_LABEL, RESTARTED_AT } from '../kinds/pod-template.ts';

function swapped<S extends Swap>(swap: S): S {
  return { ...swap, before: swap.after, after: swap.before };
}

/** Under each file's name, what goes is still listed before what comes. */
function reverseDiff(diff: DiffLine[]): DiffLine[] {
  const starts = diff.flatMap(({ sign }, index) => (sign === ' ' ? index : []));
  return starts.flatMap((start, index) => {
    const lines = diff.slice(start, starts[index + 1]);
    const turned = (from: DiffLine['sign'], sign: DiffLine['sign']): DiffLine[] =>
      lines.filter((line) => line.sign === from).map(({ text }) => ({ sign, text }));
    return [...turned(' ', ' '), ...turned('+', '-'), ...turned('-', '+')];
  });
}

/** Undoing swaps the two values, and reverses the order. */
export function reverse<S extends Step>(step: S): S {
  if ('argv' in step) return { ...step, argv: step.reverse ?? step.argv, reverse: step.argv };
  if ('pods' in step) return step;
  if ('edits' in step)
    return { ...step, edits: step.edits.map(swapped).reverse(), fields: undefined };
  if (!('files' in step)) return swapped(step as S & Swap);
  return {
    ...step,
    files: step.files.map(swapped).reverse(),
    diff: reverseDiff(step.diff),
    shows: step.shows.map(swapped).reverse(),
  };
}

/** What a step changes in the cluster, directly or through git. */
export function effectsOf(step: Step): ClusterEdit[] {
  if ('argv' in step) return [];
  if ('files' in step) return step.shows;
  if ('path' in step) return [step];
  const { verb, target, beside } = step;
  if ('edits' in step) return step.edits.map((edit) => ({ verb, target, ...edit, beside }));
  const restart = { path: RESTART_PATH, before: null, after: 'the time of the restart' };
  return step.pods === 'all' ? [{ verb, target, ...restart, beside }] : [];
}

/** What a step does to the whole of its target, unless it only edits fields. */
export function wholeChange(step: Step): 'create' | 'delete' | undefined {
  const edit = 'edits' in step ? step.edits[0] : undefined;
  if (edit?.path.length !== 0) return undefined;
  return edit.before === null ? 'create' : 'delete';
}

/** Whether both are made to one object, which one of them creates or deletes. */
export function buildsOn(step: Step, other: Step): boolean {
  if ('files' in step || 'files' in other) return false;
  const isWhole = (wholeChange(step) ?? wholeChange(other)) !== undefined;
  return isWhole && sameRef(step.target, other.target);
}

// What an edit's path says of it, whichever verb made it.

export const TEMPLATE = ['spec', 'template'];
export const RESTART_PATH = [...TEMPLATE, 'metadata', 'annotations', RESTARTED_AT];
export const CHART_PATH = [...TEMPLATE, 'metadata', 'labels', CHART_LABEL];

const COUNTS = ['replicas', 'minReplicas', 'maxReplicas'] as const;
const IN_CONTAINER = ['image', 'resources', 'env'] as const;

/** The fields that get a treatment of their own. Those that Helm values can set are named as their keys. */
export type Field =
  (typeof COUNTS)[number] | (typeof IN_CONTAINER)[number] | 'template' | 'chartVersion' | 'config';

export function fieldOf({ path }: { path: Path }): Field | undefined {
  if (path[0] === 'data') return 'config';
  if (same(path, TEMPLATE)) return 'template';
  if (same(path, CHART_PATH)) return 'chartVersion';
  return path.length === 2
    ? COUNTS.find((field) => field === path[1])
    : IN_CONTAINER.find((field) => field === path[containerPath('').length]);
}

/** Whether it sets the replica count, or an autoscaler's limit on it. */
export function scales(edit: { path: Path }): boolean {
  return COUNTS.some((field) => field === fieldOf(edit));
}

export function addsPods(edit: Swap): boolean {
  return scales(edit) && Number(edit.after) > Number(edit.before);
}

export function replacesPods({ path }: { path: Path }): boolean {
  return path[1] === 'template';
}

export function onlyRestarts({ path }: { path: Path }): boolean {
  return same(path, RESTART_PATH);
}

export function containerPath(name: string, list = 'containers'): Path {
  return [...TEMPLATE, 'spec', list, { name }];
}

export function containerIn(edit: { path: Path } | undefined): string | undefined {
  return edit?.path.find((segment) => typeof segment === 'object')?.name;
}
