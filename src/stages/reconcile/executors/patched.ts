import type { Owner } from '../../../core/api/v1/refs.ts';
import type { ClusterEdit, ObjectEdit, PodReplacement } from '../../../core/api/v1/step.ts';
import { same } from '../../../core/base/json.ts';
import type { PatchOperation } from '../../../core/base/path.ts';
import { effectsOf, fieldOf, onlyRestarts } from '../../../core/edit/edit.ts';
import { hasSealed } from '../../../core/edit/sealed.ts';
import type { Direction } from '../../../core/edit/stamp.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { autoscalerOf } from '../../../core/kinds/definitions/autoscaler.ts';
import { findOwner } from '../../../core/kinds/family.ts';
import { isWorkload } from '../../../core/kinds/kinds.ts';
import { describeRef, type KubeObject } from '../../../core/kinds/objects.ts';
import { findVerb } from '../../../core/verbs/verbs.ts';
import type { Executor, StepContext } from './executor.ts';
import { goneReason, settled, stamper } from './stamped.ts';

/** Flux removes what kubectl's managers add to an object, and documents that it keeps what this one does. */
const KEPT_BY_FLUX = 'flux-client-side-apply';

type Patching = ClusterEdit | ObjectEdit | PodReplacement;

/** An autoscaler that has taken over the count since the proposal. */
async function newAutoscaler(
  cluster: ClusterReader,
  edit: ClusterEdit,
): Promise<string | undefined> {
  const { target, before } = edit;
  if (fieldOf(edit) !== 'replicas' || !isWorkload(target) || before === 0) return undefined;
  const autoscalers = await cluster.list('HorizontalPodAutoscaler', target.namespace);
  const autoscaler = autoscalerOf(target, autoscalers);
  return autoscaler && `HorizontalPodAutoscaler ${autoscaler.metadata.name}`;
}

/** What is looked for again before writing, since an owner or an annotation may have come since the proposal. */
export async function newObjection(
  cluster: ClusterReader,
  step: Patching,
  { metadata }: KubeObject,
  direction: Direction,
  isExpected = (owner: Owner | undefined): boolean => !owner || same(owner, step.beside),
): Promise<string | undefined> {
  const { target } = step;
  const verb = findVerb(step);
  if (verb?.whenOwned === 'ignore') return undefined;
  const objection = direction === 'do' ? verb?.objection?.(metadata, step) : undefined;
  if (objection !== undefined) return `${describeRef(target)} ${objection}`;
  const owner = await findOwner(cluster, target, metadata);
  const rivals = isExpected(owner)
    ? await Promise.all(effectsOf(step).map((edit) => newAutoscaler(cluster, edit)))
    : [owner?.name ?? 'no controller'];
  const rival = rivals.find(Boolean);
  return rival && `${rival} now owns ${describeRef(target)}`;
}

/** What sets one shape of step apart, of those that are a single patch. */
interface Patcher {
  /** The patch to make, or why the step no longer applies. */
  prepare(object: KubeObject, direction: Direction): Promise<PatchOperation[] | string>;
  /** Whether the object still has what was written. */
  holds(object: KubeObject, direction: Direction): Promise<boolean> | boolean;
}

export function patchExecutor(context: StepContext<Patching>, patcher: Patcher): Executor {
  const { cluster, step } = context;
  const stamps = stamper(context, step.target);
  const options = {
    fieldManager: step.beside?.kind === 'flux' ? KEPT_BY_FLUX : undefined,
    label: !effectsOf(step).every(onlyRestarts),
    sealed: hasSealed(step),
  };

  async function prepare(
    object: KubeObject | undefined,
    direction: Direction,
  ): Promise<PatchOperation[] | string> {
    if (!object) return goneReason(step.target);
    const operations = await patcher.prepare(object, direction);
    if (typeof operations === 'string') return operations;
    return (await newObjection(cluster, step, object, direction)) ?? operations;
  }

  return {
    ...stamps,
    write: (direction, { dryRun } = {}) =>
      stamps.swap(async (stamped) => {
        const answer = settled(stamped, direction);
        if (answer) return answer;
        const operations = await prepare(stamped.object, direction);
        return typeof operations === 'string'
          ? { kind: 'changed', reason: operations }
          : { stampKind: direction, operations, dryRun, ...options };
      }),
    async obstacle(direction) {
      const prepared = await prepare((await stamps.read()).object, direction);
      return typeof prepared === 'string' ? prepared : undefined;
    },
    async readBack(direction) {
      const { object } = await stamps.read();
      return object && (await patcher.holds(object, direction)) ? 'holds' : 'lost';
    },
  };
}
