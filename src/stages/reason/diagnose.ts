import type { Decline } from '../../core/api/v1/diagnosis.ts';
import { reasonerOf } from '../../core/api/v1/usage.ts';
import type { Config } from '../../core/config/config.ts';
import { draftAction } from '../../core/config/reach.ts';
import { serviceOf } from '../../core/config/services.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { resultsOf } from '../../core/evidence/results.ts';
import { drafter } from '../../core/govern/drafter.ts';
import { viewsOf } from '../../core/incident/cascade.ts';
import {
  abstained,
  causeOfHypothesis,
  keyOfCause,
  type Findings,
} from '../../core/incident/cause.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { mutedUntil, wouldBeHeld } from '../../core/incident/mute.ts';
import { firing, severityOfWork } from '../../core/incident/status.ts';
import { confidenceAfter, describeRuns, lessonOf } from '../../core/predict/lessons.ts';
import { impactCall } from '../../core/predict/predict.ts';
import type { Due } from '../../core/reason/attempts.ts';
import { viewOf } from '../../core/reason/investigation.ts';
import { parametersFor } from '../../core/reason/sizing.ts';
import { remembered, unlessRuledOut } from '../../core/reason/tried.ts';
import { diagnosisMessage } from '../../present/commit-messages.ts';
import type { Context } from '../../runtime/context.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { recordFile } from '../../store/writes.ts';
import { callMissing, type Question } from './investigate.ts';
import type { Advice } from './model/adviser.ts';
import { diagnose, type Answer } from './reasoner.ts';

/** Bounds the reads, and a model's cost, when a whole graph is alerting. */
export const MAX_VIEWS = 5;

/** The catalog's order holds, unless another action's record is better by this much. */
const CLEARLY_BETTER = 0.25;

/** What one diagnosis works with. `request` and `spent` say why it is due. */
interface Round extends Due {
  tools: Tools;
  config: Config;
  /** The environment's open incidents. */
  open: Incident[];
  /** The recent closed ones of its services. */
  closed?: Incident[];
  advice?: Advice;
}

/** Lets how each fitting action has fared here pick among them, and move the confidence. */
async function withTrackRecord(
  found: Answer,
  { environment, signals, asked }: Question,
  { tools, config }: Round,
): Promise<Answer> {
  const { choice, hypotheses, observations } = found;
  const [cause, ...others] = hypotheses;
  if (!choice || !cause) return found;
  const asking = {
    ...cause.service.workload,
    cause: keyOfCause(causeOfHypothesis(cause, observations)),
  };
  const options = await Promise.all(
    [choice.action, ...choice.alternatives].map(async (action) => {
      const track = await tools.call('track', { ...asking, action });
      const runs = resultsOf([track], 'track')[0]?.data ?? [];
      return { action, track, runs, ...lessonOf(runs, track.at) };
    }),
  );
  const best = options.reduce((chosen, next) =>
    next.score > chosen.score + CLEARLY_BETTER ? next : chosen,
  );
  const { action, track, runs } = best;
  // A person's proposal rests on their word, though its prediction reads the record.
  if (asked) return { ...found, observations: [...observations, track] };
  const switched = config.actions.find(({ name }) => name === action && name !== choice.action);
  const investigation = { config, environment, signals, suspects: [], observations };
  const shows = describeRuns(action, runs);
  return {
    ...found,
    choice: switched
      ? {
          action,
          parameters: parametersFor(switched, viewOf(investigation, cause.service)),
          alternatives: options.filter((option) => option !== best).map((option) => option.action),
        }
      : choice,
    hypotheses: [
      track.result.status === 'ok'
        ? {
            ...cause,
            confidence: confidenceAfter(cause.confidence, best),
            evidence: [...cause.evidence, { handle: track.handle, shows }],
          }
        : cause,
      ...others,
    ],
    observations: [...observations, track],
  };
}

/** Adds what the prediction of the chosen action reads, so that it can be computed from the record alone. */
async function withPredictionInputs(
  found: Answer,
  environment: string,
  { tools, config }: Round,
): Promise<Answer> {
  const { choice, hypotheses, observations } = found;
  const action = config.actions.find(({ name }) => name === choice?.action);
  const service = hypotheses[0]?.service;
  if (!choice || !action || !service) return found;
  const { parameters } = choice;
  const request = { action, parameters, service, environment, cause: hypotheses[0] };
  const drafted = draftAction(request, config, observations);
  if ('cannot' in drafted) return found;
  const more = await callMissing(tools, observations, [impactCall(service, drafted.steps)]);
  return { ...found, observations: [...observations, ...more] };
}

async function findCause(incident: Incident, round: Round): Promise<Findings> {
  const { tools, config, open, closed = [], advice, request, spent } = round;
  const decline = (declined: Decline): Findings => ({ declined, hypotheses: [], observations: [] });
  const { service, unmatched = '' } = incident.opening;
  if (!service)
    return decline({ code: 'no-service', reason: `the alert matches no service: ${unmatched}` });
  if (spent !== undefined) return decline({ code: 'attempts-spent', reason: spent });

  const asked = request?.command.name === 'propose' ? request.command : undefined;
  const others = [...open, ...closed];
  const question = {
    environment: incident.opening.environment,
    service: serviceOf(config, service.workload),
    signals: firing(incident),
    ...remembered(incident, others),
    asked,
  };
  const answer = await diagnose(tools, question, config, advice?.refiner);
  const weighed = await withTrackRecord(answer, question, round);
  const isRetry = request !== undefined;
  const chosen = asked ? weighed : unlessRuledOut(weighed, incident, { others, config, isRetry });
  return {
    request: request && asked && { by: request.by, force: asked.force },
    model: advice?.use(),
    ...(await withPredictionInputs(chosen, question.environment, round)),
  };
}

/**
 * Diagnoses a cascade from its deepest service up, and takes the first that leads to a change. If
 * none does, the reason given is that of the deepest to blame a change, or else to name a cause.
 */
export async function findDeepestCause(incident: Incident, round: Round): Promise<Findings> {
  const { at, config, advice, request } = round;
  const command = request?.command;
  const asked =
    command?.name === 'propose' ? (command.service ?? incident.opening.service?.name) : undefined;
  const [deepest = incident, ...callers] = viewsOf(incident, config, asked).slice(0, MAX_VIEWS);
  let best = await findCause(deepest, round);
  const worth = (found: Findings): number =>
    abstained(found) ? 0 : 1 + Number(found.hypotheses[0]?.change !== undefined);
  const isMuted = (found: Findings): boolean =>
    mutedUntil(incident, found) > at || wouldBeHeld(incident, found);
  const isOffered = (found: Findings): boolean =>
    found.choice !== undefined && (request !== undefined || !isMuted(found));
  for (const caller of isOffered(best) ? [] : callers) {
    const found = await findCause(caller, round);
    if (isOffered(found)) return found;
    if (worth(found) > worth(best)) best = found;
  }
  // The others' findings are dropped, but not what they cost.
  const used = advice?.use()?.used;
  return { ...best, model: best.model && used && { ...best.model, used } };
}

export async function recordDiagnosis(
  { store, clock }: Context,
  basis: Snapshot,
  seen: Incident,
  findings: Findings,
  { config, request }: Round,
): Promise<void> {
  const found = {
    at: clock.now(),
    basis: basis.commit,
    drafter: drafter.version,
    eventsSeen: seen.events.length,
    reasoner: reasonerOf(findings.model),
    ...findings,
  };
  const number = (seen.attempts.at(-1)?.number ?? 0) + 1;
  await store.write(severityOfWork(seen), async (tip) => {
    const incident = await tip.incident(seen.path);
    if (!incident || incident.resolution || incident.attempts.length !== seen.attempts.length)
      return [];
    // Another incident may have come to the same cause meanwhile.
    const [others, isRetry] = [await tip.openIncidents(), request !== undefined];
    const diagnosis = found.request
      ? found
      : unlessRuledOut(found, incident, { others, config, isRetry });
    const files = recordFile({ path: `${seen.path}/${number}` }, 'diagnosis', diagnosis);
    return [{ message: diagnosisMessage(incident, diagnosis), files }];
  });
}
