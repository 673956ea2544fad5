import type { Decline, Diagnosis, Hypothesis } from '../api/v1/diagnosis.ts';
import { same } from '../base/json.ts';
import { unique } from '../base/lists.ts';
import { scopeOf, type Action } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { draftAction } from '../config/reach.ts';
import { hasOwnRules, howToName, tierOf, whyNotFor } from '../config/services.ts';
import { findData } from '../evidence/results.ts';
import { causeOfHypothesis } from '../incident/cause.ts';
import { namesCause } from '../incident/request.ts';
import { describeRef } from '../kinds/objects.ts';
import type { Undrafted } from '../verbs/draft.ts';
import type { Request } from '../verbs/live.ts';
import { causeName, type Ranking } from './gate.ts';
import { viewOf, type Investigation } from './investigation.ts';
import { parametersFor } from './sizing.ts';
import { isTriedFor, type Tried } from './tried.ts';

/** With `needs`, it is not final: that call's observation must be added, and it concluded again. */
export type Conclusion = Pick<Diagnosis, 'hypotheses' | 'choice' | 'declined'> &
  Pick<Undrafted, 'needs'>;

export function decline(
  hypotheses: Hypothesis[],
  code: Decline['code'],
  reason: string,
): Conclusion {
  return { hypotheses, declined: { code, reason } };
}

export function undrafted(hypotheses: Hypothesis[], failures: Undrafted[]): Conclusion {
  const code = failures.some(({ sourceFailed }) => sourceFailed) ? 'source-failed' : 'cannot-apply';
  const reason = unique(failures.map(({ cannot }) => cannot)).join('; ');
  return {
    ...decline(hypotheses, code, reason),
    needs: failures.find(({ needs }) => needs)?.needs,
  };
}

/** Why the catalog does not allow this action here, if it does not. */
export function misfitOf(
  action: Action,
  { failureClass, service }: Pick<Hypothesis, 'failureClass' | 'service'>,
  environment: string,
  config: Config,
): string | undefined {
  if (namesCause({ failureClass }) && !action.failureClasses.includes(failureClass))
    return `${action.name} is not for ${failureClass}`;
  return whyNotFor(action, service.name, environment, config);
}

/** Governance sees names and no cluster, so it would hold this fix to the wrong tier and approvers. */
export function stepsFor(
  request: Omit<Request, 'environment'> & { action: Action },
  { config, environment, observations }: Investigation,
): ReturnType<typeof draftAction> {
  const { workload } = request.service;
  const name = findData(observations, 'workload', workload)?.declaredAs;
  if (name === undefined || !hasOwnRules(config, environment, name))
    return draftAction({ ...request, environment }, config, observations);
  return {
    cannot: `only Backstage's labels tie ${describeRef(workload)} to ${name}, whose tier and approvers would not apply. ${howToName(name, workload)}`,
  };
}

/**
 * Picks an action for the likeliest cause, or declines. `tried` holds actions that have run already,
 * and `preferred` goes first if it is among those that fit.
 */
export function conclude(
  { hypotheses, abstention }: Ranking,
  investigation: Investigation,
  tried: Tried[],
  preferred?: string,
): Conclusion {
  const { config, environment } = investigation;
  const [best] = hypotheses;
  if (!best || abstention) return { hypotheses, declined: abstention };

  const { service } = best;
  const cause = `the likely cause is ${causeName(best)}`;
  const fitting = config.actions
    .filter((action) => misfitOf(action, best, environment, config) === undefined)
    .sort((a, b) => Number(!!scopeOf(b).services) - Number(!!scopeOf(a).services))
    .sort((a, b) => Number(b.name === preferred) - Number(a.name === preferred));
  const blamed = causeOfHypothesis(best, investigation.observations);
  const triedHere = tried.filter((past) => isTriedFor(past, blamed));
  const untried = fitting.filter(({ name }) => !triedHere.some(({ action }) => action === name));
  if (untried.length === 0) {
    const here = config.actions.some(({ environments }) => environments)
      ? ` in ${environment}`
      : '';
    const why =
      fitting.length > 0
        ? 'every action for it has been tried'
        : `the catalog has no action for it on tier ${tierOf(config, service)}${here}`;
    return decline(hypotheses, 'no-action', `${cause}, and ${why}`);
  }

  const view = viewOf(investigation, service);
  const options = untried.map((action) => {
    const parameters = parametersFor(action, view);
    return { action, ...stepsFor({ action, parameters, service, cause: best }, investigation) };
  });
  const failures = options.filter((option) => 'cannot' in option);
  const [chosen, ...others] = options.filter((option) => 'steps' in option);
  if (!chosen || failures.some(({ needs }) => needs)) return undrafted(hypotheses, failures);
  // The very same steps under another blast are no alternative.
  const alternatives = others
    .filter(
      ({ action, steps }) => action.blast === chosen.action.blast || !same(steps, chosen.steps),
    )
    .map(({ action }) => action.name);
  const parameters = parametersFor(chosen.action, view);
  return { hypotheses, choice: { action: chosen.action.name, parameters, alternatives } };
}
