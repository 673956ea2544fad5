import type { ServiceView } from '../evidence/definition.ts';
import { defaultParameters, type Action, type Parameters } from '../verbs/fields.ts';
import { moreWork } from './anomaly.ts';
import { resultOf } from './investigation.ts';

/**
 * The catalog's defaults, except that a parameter for how many replicas to add is raised, within its
 * range and its step's limit, to as many as the work needs.
 */
export function parametersFor(action: Action, view: ServiceView): Parameters {
  const parameters = defaultParameters(action);
  const wanted = resultOf(view, 'workload')?.data.replicas.wanted ?? 0;
  const needed = Math.ceil(wanted * (moreWork(view)?.needs ?? 0));
  for (const { verb, by, limit } of action.steps) {
    const name = verb === 'scale' && typeof by === 'string' ? by.slice(1) : '';
    const range = action.parameters[name];
    if (!range || range.default <= 0) continue;
    const most = Math.min(needed, typeof limit === 'number' ? limit : Infinity) - wanted;
    parameters[name] = Math.max(range.default, Math.min(range.max, most));
  }
  return parameters;
}
