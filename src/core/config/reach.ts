import type { Observation } from '../api/v1/observation.ts';
import type { WorkloadRef } from '../api/v1/refs.ts';
import { findData } from '../evidence/results.ts';
import { describeRef, distinctRefs, sameRef, type ObjectRef } from '../kinds/objects.ts';
import { isWorkload } from '../kinds/kinds.ts';
import { draftSteps } from '../verbs/draft.ts';
import type { Request } from '../verbs/live.ts';
import type { Action } from './catalog.ts';
import type { Config } from './config.ts';
import { hasOwnRules, isWatched, modeOf, serviceOf, whyNotFor } from './services.ts';

type Asked = Omit<Request, 'whyOutOfReach'> & { action: Action };

/** A fix reaches another service only if it could have been made for that one. Policy then asks what it would for each. */
function whyOutOfReach(
  { action, service, environment }: Asked,
  config: Config,
  ref: ObjectRef,
  declaredAs: string[] = [],
): string | undefined {
  if (sameRef(ref, service.workload)) return undefined;
  const namespace = ref.kind === 'Namespace' ? ref.name : ref.namespace;
  if (namespace !== '' && !isWatched(config, environment, namespace))
    return `${describeRef(ref)} is outside the watched namespaces`;
  if (!isWorkload(ref)) return undefined;

  const other = serviceOf(config, ref);
  const policy = config.policies.get(environment);
  const component = declaredAs.find((name) => hasOwnRules(config, environment, name));
  if (!policy) return `there is no environment ${environment}`;
  if (component !== undefined)
    return `only Backstage's labels tie ${describeRef(ref)} to ${component}, which has rules of its own`;
  const misfit = whyNotFor(action, other.name, environment, config);
  if (misfit !== undefined) return misfit;
  const isLive = (name: string): boolean => modeOf(policy, environment, name) === 'live';
  return isLive(service.name) && !isLive(other.name)
    ? `policy allows no live change to ${other.name}`
    : undefined;
}

/** Adds what the rules say of objects other than the service's workload. */
export function withReach<R extends Asked>(request: R, config: Config): R & Request {
  return { ...request, whyOutOfReach: (...other) => whyOutOfReach(request, config, ...other) };
}

/** An action's steps, as far as the rules let it reach. */
export function draftAction(
  request: Asked,
  config: Config,
  observations: Observation[],
): ReturnType<typeof draftSteps> {
  return draftSteps(withReach(request, config), config, observations);
}

/** The other workloads that would notice a restore, whether or not a step names them. */
export function workloadsServed(
  { action, service, cause }: Pick<Asked, 'action' | 'service' | 'cause'>,
  observations: Observation[],
): WorkloadRef[] | undefined {
  const change = action.steps.some(({ verb }) => verb === 'restore') ? cause?.change : undefined;
  if (change === undefined) return undefined;
  const restoration = findData(observations, 'restoration', { ...service.workload, change });
  const served = distinctRefs(restoration?.objects.flatMap(({ serves = [] }) => serves) ?? []);
  const refs = served.map(({ kind, namespace, name }) => ({ kind, namespace, name }));
  return refs.length > 0 ? refs : undefined;
}
