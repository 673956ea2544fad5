import { RevisionRef } from '../api/v1/step.ts';
import type { Revision } from '../api/v1/workload.ts';
import type { Json } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { CHART_PATH, containerIn, containerPath, fieldOf, TEMPLATE } from '../edit/edit.ts';
import { readsGit } from '../kinds/ownership.ts';
import { latestRelease, markedUnsafe, type Release } from '../kinds/revisions.ts';
import { defineVerb } from './definition.ts';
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

function refTo({ number, digest, images }: Revision): RevisionRef {
  return { revision: number, digest, images: Object.values(images) };
}

function revisionIn(value: Json | undefined): number {
  return RevisionRef.safeParse(value).data?.revision ?? Number.NaN;
}

export const rollback = defineVerb({
  name: 'rollback',
  description:
    'Goes back to the previous release, or to an older one whose pods still serve, and never forward.',
  fields: {},
  touches: () => ['the pod template'],
  objection: (metadata) => markedUnsafe(metadata) && 'is now annotated as unsafe to roll back',

  draft(_step, live) {
    live.checkRollsOut();
    const { owner, template, unsafeToRollBack } = live.state;
    const revisions = live.read('rollouts');
    const release = latestRelease(revisions);
    if (!release) throw new Cannot('it has no earlier release to go back to');
    const { current, first, previous } = release;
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
