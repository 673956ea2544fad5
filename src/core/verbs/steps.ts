import type { Step } from '../api/v1/step.ts';
import type { Time } from '../base/time.ts';
import { findVerb } from './verbs.ts';

// What the verbs' definitions say of stored steps.

/** What a revert does to a step. */
export function undoMeans(step: Step): 'restores' | 'nothing' | 'impossible' {
  if ('argv' in step) return step.reverse ? 'restores' : 'impossible';
  return findVerb(step)?.undo ?? 'restores';
}

/** The claim fixes every value, so that a retry writes the very same thing. */
export function fixSteps(steps: Step[], claimedAt: Time): Step[] {
  return steps.map((step) => {
    const after = findVerb(step)?.valueAtClaim?.(claimedAt);
    return after !== undefined && 'after' in step ? { ...step, after } : step;
  });
}
