import { z } from 'zod';
import { RevisionRef } from '../api/v1/step.ts';
import type { Revision } from '../api/v1/workload.ts';
import type { Json } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { CHART_PATH, containerIn, containerPath, fieldOf, TEMPLATE } from '../edit/edit.ts';
import { findData } from '../evidence/results.ts';
import { sameRef } from '../kinds/objects.ts';
import { readsGit } from '../kinds/ownership.ts';
import { latestRelease, listRevisions, markedUnsafe, type Release } from '../kinds/revisions.ts';
import { defineVerb, DELETE_PODS, PATCH_WORKLOAD } from './definition.ts';
import { Cannot, type Edit, type Live } from './live.ts';

function imagePath(container: string, isInit: boolean): Path {
  return [...containerPath(container, isInit ? 'initContainers' : 'containers'), 'image'];
}

/** Git has no revisions of the template, so there a rollback restores the images or the chart's version. */
function editsInGit({ current, first, previous }: Release, live: Live): Edit[] {
  const { target, state, source } = live;
  const images = Object.entries(previous.images).flatMap(([name, after]) => {
    const before = current.images[name];
    const path = imagePath(name, !state.containers.includes(name));
    return before === undefined || before === after ? [] : [{ target, path, before, after }];
  });
  const [before, after] = [current.chart, previous.chart];
  if (source?.keys?.chartVersion && before !== undefined && after !== undefined && before !== after)
    return [{ target, path: CHART_PATH, before, after }, ...images];
  if (images.length > 0 && current.shape === previous.shape) return images;
  throw new Cannot(
    `${state.owner?.name ?? ''} owns it, and revision ${first.number} changed more than an image; revert the commit that changed ${first.changed.join(', ')}`,
  );
}

function releaseAfter(number: number, revisions: Revision[]): Release {
  const index = revisions.findIndex((each) => each.number === number);
  const [current, first, previous] = [revisions[0], revisions[index - 1], revisions[index]];
  if (!current || !first || !previous || previous.release === current.release) {
    const why = previous ? 'it already runs the release of' : 'the cluster has no';
    throw new Cannot(`${why} revision ${number}. ${listRevisions(revisions)}`);
  }
  return { current, first, previous };
}

/** The release before the blamed one, however many have followed it. Where none is blamed, the latest is. */
function releaseToUndo(revisions: Revision[], live: Live): Release {
  if (live.revision !== undefined) return releaseAfter(live.revision, revisions);
  const { target, template, undoneAt } = live.blamed ?? {};
  const [current] = revisions;
  if (!current || !target || !template || !sameRef(target, live.workload)) {
    const latest = latestRelease(revisions);
    if (latest) return latest;
    const others = revisions.length > 1 ? `. ${listRevisions(revisions)}` : '';
    throw new Cannot(`it has no earlier release to go back to${others}`);
  }
  const index = revisions.findIndex(({ digest }) => digest === template.before);
  const [first, previous] = [revisions[index - 1], revisions[index]];
  if (!previous) throw new Cannot('the cluster no longer keeps the revision before the blamed one');
  if (!first || previous.release === current.release)
    throw new Cannot('it already runs the release before the blamed one');
  if (undoneAt !== undefined) throw new Cannot('the blamed change has already been undone');
  return { current, first, previous };
}

/** As when one apply renamed a ConfigMap's key and its use. A rollback does not wait for a journal that fails. */
function checkReferences({ digest }: Revision, live: Live): void {
  let breaks: string | undefined;
  try {
    const { changes = [] } = findData(live.observations, 'changes', live.workload) ?? {};
    const leaving = [live.blamed, ...changes].find(
      (change) => change?.template?.before === digest && sameRef(change.target, live.workload),
    );
    breaks = leaving && live.read('restoration', { change: leaving.id }).breaks;
  } catch (error) {
    if (!(error instanceof Cannot) || error.needs) throw error;
  }
  if (breaks !== undefined) throw new Cannot(`alone, that would break a reference: ${breaks}`);
}

function refTo({ number, digest, images }: Revision): RevisionRef {
  return { revision: number, digest, images: Object.values(images) };
}

function revisionIn(value: Json | undefined): number {
  return RevisionRef.safeParse(value).data?.revision ?? Number.NaN;
}

export const rollback = defineVerb({
  name: 'rollback',
  description:
    'Goes back to the release before the blamed one, or else to the previous one or an older one whose pods still serve, and never forward. A person may name any earlier `revision`.',
  fields: {
    replaceStuckPods: z
      .boolean()
      .optional()
      .describe(
        'Lets it delete the unready pod that a StatefulSet would wait for. Without this, such a rollback is declined.',
      ),
  },
  touches: () => ['the pod template'],
  permissions: (step) => [...PATCH_WORKLOAD, ...(step.replaceStuckPods ? DELETE_PODS : [])],
  allows: (step) => (step.replaceStuckPods ? 'and deletion of stuck pods' : undefined),
  replacesStuckPods: (step) => step.replaceStuckPods === true,
  objection: (metadata) => markedUnsafe(metadata) && 'is now annotated as unsafe to roll back',

  draft(_step, live) {
    live.checkRollsOut();
    const { owner, template, unsafeToRollBack } = live.state;
    const revisions = live.read('rollouts');
    const release = releaseToUndo(revisions, live);
    const { current, first, previous } = release;
    checkReferences(previous, live);
    if (current.digest !== template) throw new Cannot('a new rollout has only just begun');
    const unsafe =
      revisions.findLast((found) => found.number > previous.number && found.unsafeToRollBack) ??
      (unsafeToRollBack ? first : undefined);
    if (unsafe) throw new Cannot(`revision ${unsafe.number} is annotated as unsafe to roll back`);
    if (readsGit(owner)) return { edits: editsInGit(release, live), owner };
    const [before, after] = [refTo(current), refTo(previous)];
    return { edits: [{ target: live.target, path: TEMPLATE, before, after }], owner };
  },

  // Which of the observed releases to go back to is the drafter's choice.
  bounds(_step, { workload: target, inGit, edits, wasObserved }) {
    if (!inGit) {
      const after = (value: Json): boolean =>
        wasObserved(value) && revisionIn(value) < revisionIn(edits[0]?.before);
      return [{ target, path: TEMPLATE, after }];
    }
    return edits.map((edit) => ({
      target,
      path:
        fieldOf(edit) === 'chartVersion'
          ? CHART_PATH
          : imagePath(containerIn(edit) ?? '', edit.path.includes('initContainers')),
      after: (value) => typeof value === 'string' && wasObserved(value),
    }));
  },
});
