import { hasAdditions } from '../api/v1/codec.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import { same } from '../base/json.ts';
import type { Action } from '../config/catalog.ts';
import type { Config, LoadedConfig } from '../config/config.ts';
import { withReach } from '../config/reach.ts';
import { serviceOf } from '../config/services.ts';
import { toolNamed } from '../evidence/list.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import { commandsAnswered, namesCause } from '../incident/request.ts';
import { misfitOf } from '../reason/choose.ts';
import { isLiveNear } from '../reason/gate.ts';
import { stepsOutOfBounds } from '../verbs/bounds.ts';
import { parameterMistakes } from '../verbs/fields.ts';
import { reasonsFor, type Reason, type Rule } from './decision.ts';
import { differingFields, draftProposal, outdatedBy, termsOf, type Terms } from './draft.ts';
import { otherDrafter } from './drafter.ts';
import { PROPOSE_AFRESH } from './policy.ts';

const ASK_INSTEAD = 'Proposals are not edited by hand. Ask for another with the propose command.';
const RETRY = 'Retry the diagnosis.';

function catalogReasons(proposal: Proposal, action: Action | undefined, config: Config): Reason[] {
  if (!action)
    return reasonsFor('catalog', ASK_INSTEAD, `The catalog has no action ${proposal.action}`);
  const service = serviceOf(config, proposal.service.workload);
  return reasonsFor(
    'catalog',
    'Propose an action that fits, or change the catalog first.',
    ...parameterMistakes(action, proposal.parameters),
    misfitOf(action, { ...proposal, service }, proposal.environment, config),
    service.name !== proposal.service.name &&
      `Its workload now belongs to the service ${service.name}`,
  );
}

function evidenceReasons(proposal: Proposal, attempt: Attempt, config: Config): Reason[] {
  const { diagnosis } = attempt;
  if (!diagnosis) return [];
  const handles = diagnosis.hypotheses[0]?.evidence.map(({ handle }) => handle) ?? [];
  const cited = diagnosis.observations.filter(
    ({ handle, result }) => handles.includes(handle) && result.status !== 'failed',
  );
  const missing = handles.filter((handle) => !cited.some((found) => found.handle === handle));
  const couldBeLive = (observation: Observation): boolean =>
    toolNamed(observation.tool)
      ? isLiveNear(observation, proposal.service.name, config)
      : otherDrafter(attempt) !== undefined;
  return reasonsFor(
    'evidence',
    RETRY,
    missing.length > 0 && `It cites ${missing.join(', ')}, which no tool returned`,
    !cited.some(couldBeLive) &&
      `It cites no live evidence about ${proposal.service.name} or a neighbour`,
  );
}

/** A person's proposal passes no floor, so it must be the very one that a recorded command asked for. */
function requestReasons(proposal: Proposal, incident: Incident, attempt: Attempt): Reason[] {
  const { requestedBy, forced, action, parameters } = proposal;
  if (!requestedBy) {
    const unasked = !namesCause(proposal) && 'It names no cause, and nobody asked for it';
    return reasonsFor('evidence', RETRY, unasked);
  }
  const isAsked = commandsAnswered(incident, attempt).some(
    ({ by, command }) =>
      command.name === 'propose' &&
      same(
        [by, command.action, command.force, parameters],
        [requestedBy, action, forced, { ...parameters, ...command.parameters }],
      ),
  );
  const unrecorded = `No recorded command shows that ${requestedBy.login} asked for it`;
  return reasonsFor('evidence', ASK_INSTEAD, !isAsked && unrecorded);
}

const RULE_OF_FIELD: Partial<Record<keyof Proposal, Rule>> = {
  path: 'scope',
  environment: 'scope',
  prediction: 'prediction',
  confidence: 'evidence',
  failureClass: 'evidence',
};

type Draft = (config: Config) => Proposal | { cannot: string };

/** Drafts the proposal again: at its basis to see that it is genuine, and now to see that it still holds. */
function draftReasons(proposal: Proposal, draft: Draft, config: Config, basis?: Config): Reason[] {
  const original = basis ? draft(basis) : { cannot: 'the rules that it names cannot be read' };
  if ('cannot' in original)
    return reasonsFor('prediction', RETRY, `It cannot be recomputed: ${original.cannot}`);
  const outdated = outdatedBy(original, draft(config));
  return [
    ...differingFields(proposal, original).map((field) => ({
      rule: RULE_OF_FIELD[field] ?? 'catalog',
      message: `The field ${field} is not what the diagnosis and the catalog give`,
      clear: ASK_INSTEAD,
    })),
    ...reasonsFor('stale', PROPOSE_AFRESH, outdated && `The rules have changed: ${outdated}`),
  ];
}

/** The terms as these rules give them, and the proposal's own word for all that a drafter works out. */
function withTerms(proposal: Proposal, { success, ...terms }: Terms): Proposal {
  const query = success.query && { ...success.query, promql: proposal.success.query?.promql ?? '' };
  // Policy caps the expiry anyway, and the rules that set it may be past reading.
  return { ...proposal, ...terms, expiresAt: proposal.expiresAt, success: { ...success, query } };
}

/**
 * Whether the proposal is what the catalog, the evidence and the prediction make it. Of another
 * drafter's it checks all that does not depend on drafting, and says what it could not.
 */
export function checkContent(
  proposal: Proposal,
  incident: Incident,
  attempt: Attempt,
  config: Config,
  basisRules?: LoadedConfig,
): { reasons: Reason[]; unchecked?: string } {
  const basis = basisRules?.ok ? basisRules.config : undefined;
  const draft: Draft = (rules) => draftProposal(incident, attempt, rules);
  const action = config.actions.find(({ name }) => name === proposal.action);
  const observations = attempt.diagnosis?.observations ?? [];
  const reasons = [
    ...catalogReasons(proposal, action, config),
    ...evidenceReasons(proposal, attempt, config),
    ...requestReasons(proposal, incident, attempt),
  ];
  const additions = hasAdditions(proposal) && 'It has fields that are no part of a proposal';
  const redrafted = [
    ...draftReasons(proposal, draft, config, basis),
    ...reasonsFor('scope', ASK_INSTEAD, additions),
  ];
  const other = otherDrafter(attempt);
  const knowsTools = observations.every(({ tool }) => toolNamed(tool));
  if (other === undefined || (redrafted.length === 0 && knowsTools))
    return { reasons: [...reasons, ...redrafted] };

  const draftTerms: Draft = (rules) => {
    const found = termsOf(incident, attempt, rules);
    return 'cannot' in found ? found : withTerms(proposal, found.terms);
  };
  const cause = attempt.diagnosis?.hypotheses[0];
  const drafted = action && withReach({ ...proposal, action, cause }, config);
  const flaws = drafted ? stepsOutOfBounds(drafted.action, drafted, config, observations) : [];
  return {
    reasons: [
      ...reasons,
      ...draftReasons(proposal, draftTerms, config, basis ?? config),
      ...reasonsFor('catalog', ASK_INSTEAD, ...flaws),
    ],
    unchecked: `Its steps were held to the catalog's bounds, but their exact values, its prediction and its success query could not be recomputed${knowsTools ? '' : ', nor all of its evidence read'}, since ${other}`,
  };
}
