import type { Observation } from '../api/v1/observation.ts';
import { describeRef, sameRef, type ObjectRef } from '../kinds/objects.ts';
import { isWorkload } from '../kinds/kinds.ts';
import { draftSteps } from '../verbs/draft.ts';
import type { Request } from '../verbs/live.ts';
import type { Action } from './catalog.ts';
import type { Config } from './config.ts';
import type { Policy } from './policy.ts';
import { hasOwnRules, isWatched, modeOf, serviceOf, tierOf } from './services.ts';

type Asked = Omit<Request, 'whyOutOfReach'> & { action: Action };

/** Nobody, where anyone may approve. */
function approversOf({ approvers }: Policy, service: string): string[] | undefined {
  const own = approvers.filter(({ services }) => services.includes(service));
  const names = own.flatMap(({ users, teams }) => [...users, ...teams.map((team) => `@${team}`)]);
  return own.length > 0 ? names.map((name) => name.toLowerCase()) : undefined;
}

/** A fix is approved as a change to one service, so it reaches another only where that allows no less. */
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
  const [tier, policy] = [tierOf(config, other), config.policies.get(environment)];
  const component = declaredAs.find((name) => hasOwnRules(config, environment, name));
  if (!policy) return `there is no environment ${environment}`;
  if (component !== undefined)
    return `only Backstage's labels tie ${describeRef(ref)} to ${component}, which has rules of its own`;
  if (action.target !== undefined) return `the action is only for ${action.target}`;
  if (!action.tiers.includes(tier)) return `the action is not for ${other.name}, of tier ${tier}`;
  const isLive = (name: string): boolean => modeOf(policy, environment, name) === 'live';
  if (isLive(service.name) && !isLive(other.name))
    return `policy allows no live change to ${other.name}`;
  const [ours, theirs] = [service, other].map(({ name }) => approversOf(policy, name));
  return !theirs || ours?.every((name) => theirs.includes(name))
    ? undefined
    : `${other.name} has other approvers`;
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
