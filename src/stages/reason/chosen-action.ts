import type { Config } from '../../core/config/config.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { resultsOf } from '../../core/evidence/results.ts';
import { confidenceAfter, lessonOf } from '../../core/predict/lessons.ts';
import { predictionCalls } from '../../core/predict/predict.ts';
import { draftSteps } from '../../core/verbs/draft.ts';
import { defaultParameters } from '../../core/verbs/fields.ts';
import { callMissing } from './investigate.ts';
import type { Answer } from './reasoner.ts';

// What is read only once an action has been chosen.

/** The catalog's order holds, unless another action's record is better by this much. */
const CLEARLY_BETTER = 0.25;

/** Lets how each fitting action has fared here pick among them, and move the confidence. */
export async function withTrackRecord(
  tools: Tools,
  config: Config,
  found: Answer,
): Promise<Answer> {
  const { choice, hypotheses, observations } = found;
  const [cause, ...others] = hypotheses;
  if (!choice || !cause) return found;
  const options = await Promise.all(
    [choice.action, ...choice.alternatives].map(async (action) => {
      const track = await tools.call('track', { ...cause.service.workload, action });
      const runs = resultsOf([track], 'track')[0]?.data ?? [];
      return { action, track, ...lessonOf(runs, track.at) };
    }),
  );
  const best = options.reduce((chosen, next) =>
    next.score > chosen.score + CLEARLY_BETTER ? next : chosen,
  );
  const { action, track, worked, missed, refused } = best;
  const switched = config.actions.find(({ name }) => name === action && name !== choice.action);
  const shows = `here, ${action} lately worked ${worked} and missed ${missed} times, and people closed or reverted ${refused}`;
  return {
    ...found,
    choice: switched
      ? {
          action,
          parameters: defaultParameters(switched),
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
export async function withPredictionInputs(
  tools: Tools,
  config: Config,
  environment: string,
  found: Answer,
): Promise<Answer> {
  const { choice, hypotheses, observations } = found;
  const action = config.actions.find(({ name }) => name === choice?.action);
  const service = hypotheses[0]?.service;
  if (!choice || !action || !service) return found;
  const { parameters } = choice;
  const rendered = draftSteps({ action, parameters, service, environment }, config, observations);
  if ('cannot' in rendered) return found;
  const more = await callMissing(
    tools,
    observations,
    predictionCalls(action.name, service, rendered.steps),
  );
  return { ...found, observations: [...observations, ...more] };
}
