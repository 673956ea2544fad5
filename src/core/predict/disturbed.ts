import type { Disturbed, Impact, Pods } from '../api/v1/prediction.ts';
import type { Step } from '../api/v1/step.ts';
import {
  dependenciesOf,
  dependentsOf,
  edgesAlong,
  isDoubtful,
  keyOf,
  type Reached,
  type SourcedEdge,
} from '../config/graph.ts';
import { addsPods, effectsOf } from '../edit/edit.ts';
import { findVerb } from '../verbs/verbs.ts';

interface Change {
  service: string;
  steps: Step[];
  pods: Pods;
  sharers: Impact['sharers'];
}

/** Whether requests may fail meanwhile, and not merely have to connect again. */
export function losesCapacity({ least, ready, after }: Pods): boolean {
  return least < ready || (least === 0 && after > 0);
}

/**
 * Lost capacity fails requests, and that travels up through every caller. A change that keeps
 * capacity is felt one step away: by callers where pods or their behaviour change, and by what the
 * service calls where there are more pods to connect to it.
 */
export function disturbedBy(
  { service, steps, pods, sharers }: Change,
  edges: SourcedEdge[],
): Disturbed[] {
  const doubtful = new Set(edges.filter(isDoubtful).map(keyOf));
  const as = (role: Disturbed['as'], reached: Reached[]): Disturbed[] =>
    reached.map(({ service: name, path }) => ({
      service: name,
      as: role,
      path,
      doubtful: edgesAlong(path).some((edge) => doubtful.has(keyOf(edge))) || undefined,
    }));
  const direct = (reached: Reached[]): Reached[] => reached.filter(({ path }) => path.length === 2);

  const behaves = steps.some((step) => !findVerb(step)?.keepsBehaviour);
  const mayGrow = steps.flatMap(effectsOf).some(addsPods);
  const callers = dependentsOf(edges, service);
  const all = [
    ...as('caller', losesCapacity(pods) ? callers : behaves ? direct(callers) : []),
    ...as('callee', mayGrow ? direct(dependenciesOf(edges, service)) : []),
    ...sharers.map(({ service: name, shares }): Disturbed => ({
      service: name,
      as: 'sharer',
      path: [name, shares, service],
    })),
  ];
  const named = new Set([service]);
  return all.filter((found) => !named.has(found.service) && named.add(found.service));
}
