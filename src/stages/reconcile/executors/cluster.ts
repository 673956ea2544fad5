import type { Owner } from '../../../core/api/v1/refs.ts';
import { RevisionRef, type ClusterEdit } from '../../../core/api/v1/step.ts';
import { same, type Json } from '../../../core/base/json.ts';
import { operationsToSet, type PatchOperation } from '../../../core/base/path.ts';
import { fieldOf } from '../../../core/edit/edit.ts';
import type { Direction } from '../../../core/edit/stamp.ts';
import { endsOf, holds, operationsToSwap } from '../../../core/edit/swap.ts';
import { TextError } from '../../../core/edit/yaml-text.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { autoscalerOf } from '../../../core/kinds/definitions/autoscaler.ts';
import { findOwner, revisionsOf } from '../../../core/kinds/family.ts';
import { isWorkload } from '../../../core/kinds/kinds.ts';
import { describeRef, type KubeObject, type Workload } from '../../../core/kinds/objects.ts';
import { templateDigest } from '../../../core/kinds/pod-template.ts';
import { templateOf } from '../../../core/kinds/revisions.ts';
import { describeField, undoMeans } from '../../../core/verbs/steps.ts';
import { findVerb } from '../../../core/verbs/verbs.ts';
import { CANCELLED, UNDO_REFUSED, WRITTEN, type Executor, type StepContext } from './executor.ts';
import { goneReason, stamper } from './stamped.ts';

/** Flux removes what kubectl's managers add to an object, and documents that it keeps what this one does. */
const KEPT_BY_FLUX = 'flux-client-side-apply';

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
  edit: ClusterEdit,
  { metadata }: KubeObject,
  direction: Direction,
  isExpected: (owner: Owner | undefined) => boolean,
): Promise<string | undefined> {
  const { target } = edit;
  const verb = findVerb(edit);
  if (verb?.whenOwned === 'ignore') return undefined;
  const objection = direction === 'do' ? verb?.objection?.(metadata) : undefined;
  if (objection !== undefined) return `${describeRef(target)} ${objection}`;
  const owner = await findOwner(cluster, target, metadata);
  const rival = isExpected(owner)
    ? await newAutoscaler(cluster, edit)
    : (owner?.name ?? 'no controller');
  return rival && `${rival} now owns ${describeRef(target)}`;
}

/** The patch to make, or why the edit no longer applies. */
async function prepare(
  cluster: ClusterReader,
  edit: ClusterEdit,
  object: KubeObject | undefined,
  direction: Direction,
): Promise<PatchOperation[] | string> {
  const { target } = edit;
  if (!object) return goneReason(target);
  const { from, to } = endsOf(edit, direction);
  // What it holds now is left out, since that could be a secret.
  if (!holds(object, edit, from))
    return `someone has since changed ${describeField(edit)} in ${describeRef(target)}`;
  const isExpected = (owner?: Owner): boolean => !owner || same(owner, edit.beside);
  const objection = await newObjection(cluster, edit, object, direction, isExpected);
  if (objection !== undefined) return objection;

  if (fieldOf(edit) === 'template' && isWorkload(target)) {
    const wanted = RevisionRef.parse(to);
    const template = (await revisionsOf(cluster, target, object as Workload))
      .map(templateOf)
      .find((found) => templateDigest(found) === wanted.digest);
    return template
      ? operationsToSet(object, edit.path, template as unknown as Json)
      : `the cluster no longer keeps revision ${wanted.revision} of ${describeRef(target)}`;
  }
  try {
    return operationsToSwap(object, edit, direction);
  } catch (error) {
    if (error instanceof TextError) return `${describeRef(target)}: ${error.message}`;
    throw error;
  }
}

export function clusterExecutor(context: StepContext<ClusterEdit>): Executor {
  const { cluster, step: edit } = context;
  const stamps = stamper(context);
  const fieldManager = edit.beside?.kind === 'flux' ? KEPT_BY_FLUX : undefined;

  return {
    ...stamps,
    write: (direction, { dryRun } = {}) =>
      stamps.swap(async ({ object, at }) => {
        if (direction === 'do' && at('undo') !== undefined) return CANCELLED;
        if (at(direction) !== undefined) return WRITTEN;
        if (at('kept') !== undefined) return UNDO_REFUSED;
        const operations = await prepare(cluster, edit, object, direction);
        return typeof operations === 'string'
          ? { kind: 'changed', reason: operations }
          : { stampKind: direction, operations, dryRun, fieldManager };
      }),
    async obstacle(direction) {
      const prepared = await prepare(cluster, edit, (await stamps.read()).object, direction);
      return typeof prepared === 'string' ? prepared : undefined;
    },
    async readBack(direction) {
      const { object } = await stamps.read();
      // A later restart takes nothing away from this one.
      return object &&
        (undoMeans(edit) === 'nothing' || holds(object, edit, endsOf(edit, direction).to))
        ? 'holds'
        : 'lost';
    },
  };
}
