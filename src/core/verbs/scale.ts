import { z } from 'zod';
import type { Json } from '../base/json.ts';
import { kindsWhere, traitsOf } from '../kinds/kinds.ts';
import { readsGit } from '../kinds/ownership.ts';
import { may } from '../kinds/permissions.ts';
import { defineVerb } from './definition.ts';
import { filled, Magnitude, type Parameters } from './fields.ts';
import { Cannot, type Change, type Live } from './live.ts';

const AUTOSCALER = 'HorizontalPodAutoscaler';
const SCALABLE = kindsWhere(({ workload }) => workload?.scalable);
const REPLICAS = ['spec', 'replicas'];

function countFrom(
  before: number,
  { by = 0, to }: { by?: number | string; to?: number | string },
  parameters: Parameters,
): number {
  if (to !== undefined) return Number(filled(to, parameters));
  return before + Number(filled(by, parameters));
}

/** In this order, the minimum is never above the maximum. */
function fieldsToMove(grows: boolean): ('minReplicas' | 'maxReplicas')[] {
  return grows ? ['maxReplicas', 'minReplicas'] : ['minReplicas', 'maxReplicas'];
}

function throughAutoscaler(
  { name, uid, min, max, heldAtMax, owner }: NonNullable<Live['state']['autoscaler']>,
  { workload: { namespace }, state }: Live,
  after: number,
): Change {
  if (after === 0) throw new Cannot(`${AUTOSCALER} ${name} cannot go down to zero`);
  const target = { kind: AUTOSCALER, namespace, name, uid } as const;
  const grows = after > state.replicas.wanted;
  const limits = { minReplicas: min, maxReplicas: max };
  const edits = fieldsToMove(grows)
    // It adds the pods itself once it may, and a raised minimum would keep them after the rush.
    .filter((field) => !(grows && heldAtMax && field === 'minReplicas'))
    .map((field) => ({ target, path: ['spec', field], before: limits[field], after }))
    .filter(({ before }) => (grows ? after > before : after < before));
  if (edits.length === 0) throw new Cannot(`${AUTOSCALER} ${name} is already taking it there`);
  return { edits, owner };
}

export const scale = defineVerb({
  name: 'scale',
  description:
    'Changes the replica count of a Deployment or StatefulSet, or under a HorizontalPodAutoscaler moves its minimum and maximum, or only the maximum if that is what holds it back.',
  fields: {
    by: Magnitude.optional().describe('How many replicas to add, or to remove if it is negative.'),
    to: Magnitude.optional().describe('How many replicas to leave.'),
    limit: z.int().min(1).optional().describe('The most replicas that this step may leave.'),
  },
  exactlyOne: ['by', 'to'],
  *mistakes({ by, to, limit }) {
    if (by === 0) yield { field: 'by', message: '"by" cannot be 0', fix: 'Add or remove some.' };
    const most = typeof limit === 'number' ? limit : Infinity;
    if (typeof to !== 'number' || (to >= 0 && to <= most)) return;
    const fix = to < 0 ? 'Use at least 0.' : 'Lower it, or raise "limit".';
    yield { field: 'to', message: `"to" cannot be ${to}`, fix };
  },
  touches: () => ['the replica count'],
  // A step stamps the workload in the same patch, so the `scale` subresource would not do.
  permissions: () => may('patch', [...SCALABLE, AUTOSCALER]),
  editsAutoscaler: true,
  keepsBehaviour: true,

  draft(step, live) {
    const { autoscaler, owner, replicas, standIn } = live.state;
    const { kind } = live.workload;
    if (!traitsOf(kind).scalable) throw new Cannot(`a ${kind} has no replica count`);
    if (standIn)
      throw new Cannot(`a controller keeps it at zero, and runs ${standIn.name} in its place`);
    const before = replicas.wanted;
    const after = countFrom(before, step, live.parameters);
    if (after === before) throw new Cannot(`it already has ${before} replicas`);
    if (!(after >= 0)) throw new Cannot(`it has only ${before} replicas`);
    if (after > (step.limit ?? Infinity))
      throw new Cannot(`${after} replicas is past the action's limit of ${step.limit ?? ''}`);

    // An autoscaler is switched off while its target is at zero, so then the count itself must move.
    // KEDA is not: it is what took the count there, and it would do so again.
    if (autoscaler && before > 0) return throughAutoscaler(autoscaler, live, after);
    return {
      edits: [{ target: live.target, path: REPLICAS, before, after }],
      owner: autoscaler?.owner && !readsGit(autoscaler.owner) ? autoscaler.owner : owner,
    };
  },

  bounds(step, { workload, parameters, replicas, edits, wasObserved }) {
    const [first, second] = edits;
    const isReachedFrom = (before: number, after: Json): boolean =>
      after === countFrom(before, step, parameters) &&
      after >= 0 &&
      after <= (step.limit ?? Infinity);
    if (first?.target.kind !== AUTOSCALER) {
      const after = (value: Json): boolean => isReachedFrom(Number(first?.before), value);
      return [{ target: workload, path: REPLICAS, after }];
    }
    // An autoscaler's edits do not hold the count that they start from.
    if (!wasObserved([first.target.name, replicas])) return [];
    const target = { ...first.target, namespace: workload.namespace };
    return fieldsToMove(Number(first.after) > Number(first.before))
      .filter((field) => second !== undefined || field === first.path[1])
      .map((field) => ({
        target,
        path: ['spec', field],
        after: (value) => value === first.after && isReachedFrom(replicas, value),
      }));
  },
});
