import type { ServiceRef } from '../api/v1/incident.ts';
import { recordPath } from '../api/v1/paths.ts';
import type { Criterion, Proposal } from '../api/v1/proposal.ts';
import { same } from '../base/json.ts';
import type { Action } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { draftAction, workloadsServed } from '../config/reach.ts';
import { modeOf, renderQuery } from '../config/services.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import { isWorkload } from '../kinds/kinds.ts';
import { predict } from '../predict/predict.ts';
import { firingsOfCause } from '../predict/symptoms.ts';
import type { Undrafted } from '../verbs/draft.ts';

function criterionOf({ success }: Action, service: ServiceRef, config: Config): Criterion {
  const { window, sustain, above, below, ready = 1 } = success;
  const query = config.queries.find(({ name }) => name === success.query);
  if (!query) return { unit: 'ratio', comparison: 'at-least', threshold: ready, window, sustain };
  return {
    query: { name: query.name, promql: renderQuery(query, service) },
    unit: query.unit,
    comparison: below === undefined ? 'above' : 'below',
    threshold: below ?? above ?? 0,
    window,
    sustain,
  };
}

/** What a proposal takes as it is from its diagnosis and the rules, whichever version drafts it. */
export type Terms = Omit<Proposal, 'steps' | 'serves' | 'prediction'>;

export function termsOf(
  incident: Incident,
  attempt: Attempt,
  config: Config,
): { terms: Terms; action: Action } | { cannot: string } {
  const { diagnosis } = attempt;
  const [hypothesis] = diagnosis?.hypotheses ?? [];
  if (!diagnosis?.choice || !hypothesis)
    return { cannot: 'no diagnosis chose an action for this attempt' };
  const { choice } = diagnosis;
  const { environment } = incident.opening;
  const { service } = hypothesis;

  const policy = config.policies.get(environment);
  if (!policy) return { cannot: `there is no environment ${environment}` };
  const action = config.actions.find(({ name }) => name === choice.action);
  if (!action) return { cannot: `the catalog has no action ${choice.action}` };
  const terms = {
    path: recordPath(attempt, 'proposal'),
    environment,
    mode: modeOf(policy, environment, service.name),
    service,
    failureClass: hypothesis.failureClass,
    confidence: hypothesis.confidence,
    action: action.name,
    parameters: choice.parameters,
    blast: action.blast,
    onMiss: action.onMiss,
    lasts: action.expiresAfter,
    success: criterionOf(action, service, config),
    requestedBy: diagnosis.request?.by,
    forced: diagnosis.request?.force,
    basis: diagnosis.basis,
    drafter: diagnosis.drafter,
    proposedAt: diagnosis.at,
    expiresAt: diagnosis.at + policy.expiry,
  };
  return { terms, action };
}

/**
 * A proposal is a pure function of its diagnosis and the rules. So there is one valid content for
 * each path, and the same drafter can check a pull request by drafting it again.
 */
export function draftProposal(
  incident: Incident,
  attempt: Attempt,
  config: Config,
): Proposal | Undrafted {
  const found = termsOf(incident, attempt, config);
  if ('cannot' in found) return found;
  const { terms, action } = found;
  const { service } = terms;
  const { kind } = service.workload;
  if (!isWorkload(service.workload))
    return { cannot: `this version of Pullcord does not know the kind ${kind}` };
  const observations = attempt.diagnosis?.observations ?? [];
  const cause = attempt.diagnosis?.hypotheses[0];
  const rendered = draftAction({ ...terms, action, cause }, config, observations);
  if ('cannot' in rendered) return rendered;
  const { steps } = rendered;
  const serves = workloadsServed({ action, service, cause }, observations);
  const firings = firingsOfCause(incident, attempt.diagnosis);
  const prediction = predict({ action, service, steps, firings }, config, observations);
  return { ...terms, steps, serves, prediction };
}

export function differingFields(a: Proposal, b: Proposal): (keyof Proposal)[] {
  const fields = Object.keys({ ...a, ...b }) as (keyof Proposal)[];
  return fields.filter((field) => !same(a[field], b[field]));
}

/** Why a proposal no longer is what the present rules would draft, if it isn't. */
export function outdatedBy(
  proposal: Proposal,
  present: Proposal | { cannot: string },
): string | undefined {
  if ('cannot' in present) return present.cannot;
  if (present.mode !== proposal.mode)
    return `it was made as ${proposal.mode}, and policy now says ${present.mode}`;
  // The prediction is checked where it was made, and a changed expiry only moves the deadline.
  const changed = differingFields(proposal, present).filter(
    (field) => field !== 'prediction' && field !== 'expiresAt',
  );
  return changed.length > 0 ? `it would now have different ${changed.join(' and ')}` : undefined;
}
