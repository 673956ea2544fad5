import type { ClusterEdit, DiffLine, Step, Swap } from '../api/v1/step.ts';
import { describeRef } from '../kinds/objects.ts';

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
  return 'files' in step ? step.shows : [step];
}

export function targetsOfStep(step: Step): string[] {
  return ('argv' in step ? [step] : effectsOf(step)).map(({ target }) => describeRef(target));
}
