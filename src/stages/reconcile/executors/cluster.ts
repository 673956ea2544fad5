import { RevisionRef, type ClusterEdit, type ObjectEdit } from '../../../core/api/v1/step.ts';
import type { Json } from '../../../core/base/json.ts';
import { operationsToSet, type PatchOperation } from '../../../core/base/path.ts';
import { fieldOf, onlyRestarts } from '../../../core/edit/edit.ts';
import { hasSealed } from '../../../core/edit/sealed.ts';
import type { Direction } from '../../../core/edit/stamp.ts';
import {
  endsOf,
  hasPlaceFor,
  holds,
  holdsPlainly,
  operationsToSwap,
} from '../../../core/edit/swap.ts';
import { TextError } from '../../../core/edit/yaml-text.ts';
import { authoredOf } from '../../../core/journal/authored.ts';
import { revisionsOf } from '../../../core/kinds/family.ts';
import { isWorkload } from '../../../core/kinds/kinds.ts';
import { describeRef, type KubeObject, type Workload } from '../../../core/kinds/objects.ts';
import { templateDigest } from '../../../core/kinds/pod-template.ts';
import { templateOf } from '../../../core/kinds/revisions.ts';
import { describeField, undoMeans } from '../../../core/verbs/steps.ts';
import type { Executor, StepContext } from './executor.ts';
import { patchExecutor } from './patched.ts';
import { sealedReason, unsealedEdits } from './unseal.ts';

/** What it holds now is left out, since that could be a secret. */
function changedReason(edit: ClusterEdit): string {
  return `someone has since changed ${describeField(edit)} in ${describeRef(edit.target)}`;
}

function operationsFor(
  object: KubeObject,
  edits: ClusterEdit[],
  direction: Direction,
): PatchOperation[] | string {
  try {
    return operationsToSwap(object, edits, direction);
  } catch (error) {
    if (!(error instanceof TextError) || !edits[0]) throw error;
    return `${describeRef(edits[0].target)}: ${error.message}`;
  }
}

/** One field. */
export function clusterExecutor(context: StepContext<ClusterEdit>): Executor {
  const { cluster, step: edit } = context;
  const { target } = edit;

  return patchExecutor(context, {
    async prepare(object, direction) {
      const { from, to } = endsOf(edit, direction);
      // The time of the claim is there, so it has run, and only its stamp was lost.
      if (onlyRestarts(edit) && holds(object, edit, to)) return [];
      if (!holds(object, edit, from)) return changedReason(edit);
      if (fieldOf(edit) !== 'template' || !isWorkload(target))
        return operationsFor(object, [edit], direction);

      const wanted = RevisionRef.parse(to);
      const template = (await revisionsOf(cluster, target, object as Workload))
        .map(templateOf)
        .find((found) => templateDigest(found) === wanted.digest);
      return template
        ? operationsToSet(object, edit.path, template as unknown as Json)
        : `the cluster no longer keeps revision ${wanted.revision} of ${describeRef(target)}`;
    },
    // A later restart takes nothing away from this one.
    holds: (object, direction) =>
      undoMeans(edit) === 'nothing' || holds(object, edit, endsOf(edit, direction).to),
  });
}

/** Several fields in one patch, so that the object is never half restored, and rolls out once. */
export function fieldsExecutor(context: StepContext<ObjectEdit>): Executor {
  const { verb, target } = context.step;
  const editsOn = async (object: KubeObject): Promise<ClusterEdit[]> =>
    (await unsealedEdits(context, object)).map((edit) => ({ verb, target, ...edit }));
  // A value that came from the journal lacks what controllers add to it.
  const has = (object: KubeObject, edit: ClusterEdit, value: Json): boolean =>
    holdsPlainly(authoredOf(target.kind, object) ?? object, edit, value) ||
    (value !== null && holdsPlainly(object, edit, value));

  return patchExecutor(context, {
    async prepare(object, direction) {
      const edits = await editsOn(object);
      if (hasSealed(edits)) return sealedReason(context.step);
      const changed = edits.find(
        (edit) => !hasPlaceFor(object, edit) || !has(object, edit, endsOf(edit, direction).from),
      );
      return changed ? changedReason(changed) : operationsFor(object, edits, direction);
    },
    async holds(object, direction) {
      return (await editsOn(object)).every((edit) => {
        const { to } = endsOf(edit, direction);
        // A journal with another key cannot tell, which is no sign that somebody changed it.
        return hasSealed(to) || has(object, edit, to);
      });
    },
  });
}
