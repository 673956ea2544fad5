import type { Diagnosis } from '../../core/api/v1/diagnosis.ts';
import type { Config } from '../../core/config/config.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { predictionCalls } from '../../core/predict/predict.ts';
import { renderSteps } from '../../core/reason/render.ts';
import { callMissing } from './investigate.ts';

/** Adds what the prediction of the chosen action reads, so that it can be computed from the record alone. */
export async function withForesight<
  T extends Pick<Diagnosis, 'choice' | 'hypotheses' | 'observations'>,
>(tools: Tools, config: Config, environment: string, found: T): Promise<T> {
  const { choice, hypotheses, observations } = found;
  const action = config.actions.find(({ name }) => name === choice?.action);
  const service = hypotheses[0]?.service;
  if (!choice || !action || !service) return found;
  const { parameters } = choice;
  const rendered = renderSteps({ action, parameters, service, environment }, config, observations);
  if ('cannot' in rendered) return found;
  const more = await callMissing(
    tools,
    observations,
    predictionCalls(action.name, service, rendered.steps),
  );
  return { ...found, observations: [...observations, ...more] };
}
