import type { Execution } from '../api/v1/execution.ts';
import { recordPath } from '../api/v1/paths.ts';
import { same } from '../base/json.ts';
import { fixSteps } from '../verbs/steps.ts';
import { passes, reasonsOf, type Decision } from './decision.ts';

/** How a claim differs from what the decision allows. Nothing, for a claim that was governed. */
export function flawsOf(
  execution: Execution,
  attempt: { path: string },
  decision: Decision,
): string[] {
  const { proposal, steps, at } = execution;
  if (!passes(decision)) return reasonsOf(decision).map(({ message }) => message);
  if (proposal.path !== recordPath(attempt, 'proposal') || !same(proposal, decision.proposal)) {
    return ['It claims a proposal other than the one that was merged'];
  }
  return same(steps, fixSteps(proposal.steps, at))
    ? []
    : ['Its steps are not those of the proposal'];
}
