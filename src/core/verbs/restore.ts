import { z } from 'zod';
import type { LaggingPods, Restoration, RestoredObject } from '../api/v1/restoration.ts';
import type { Step } from '../api/v1/step.ts';
import { same } from '../base/json.ts';
import { present, unique } from '../base/lists.ts';
import { effectsOf, replacesPods } from '../edit/edit.ts';
import { whyGuarded, whyNever } from '../evidence/restoration/off-limits.ts';
import { definitionOf, findKind, kindsWhere, type Kind } from '../kinds/kinds.ts';
import { describeRef, sameRef } from '../kinds/objects.ts';
import { readsGit } from '../kinds/ownership.ts';
import { may } from '../kinds/permissions.ts';
import { markedUnsafe } from '../kinds/revisions.ts';
import { defineVerb, DELETE_PODS, PATCH_WORKLOAD } from './definition.ts';
import { Cannot, type Live, type Part } from './live.ts';

/** Limit: A restore restarts this many workloads, and its prediction names the rest. */
const MAX_RESTARTS = 10;

const fields = {
  kinds: z
    .array(z.enum(kindsWhere(({ restore, editable }) => restore && editable)))
    .min(1)
    .describe('The kinds of object that it may restore.'),
  security: z
    .boolean()
    .optional()
    .describe(
      'Lets it restore permissions, network policies and security labels, of those kinds. The action must be high-blast.',
    ),
};
type Allowed = z.infer<z.ZodObject<typeof fields>>;

/** Why only a high-blast action may make this write, if that is so. */
function whyHighBlast({ target, edits, loosens }: RestoredObject): string | undefined {
  if (edits.some(({ path, after }) => path.length === 0 && after === null))
    return `it would delete ${describeRef(target)}`;
  if (loosens) return `it would loosen ${describeRef(target)}`;
  return whyGuarded(target, edits);
}

/** Why the catalog or the policy does not allow this write, if it does not. */
function whyNotAllowed(object: RestoredObject, step: Allowed, live: Live): string | undefined {
  const { target, edits, declaredAs, serves = [] } = object;
  const [guarded, high] = [whyGuarded(target, edits), whyHighBlast(object)];
  const [why] = present(
    whyNever(target, edits),
    guarded !== undefined && !step.security && `that is left to a person, since ${guarded}`,
    !step.kinds.includes(target.kind as Kind) && `the action does not list the kind ${target.kind}`,
    high !== undefined && live.blast !== 'high' && `${high}, which takes a high-blast action`,
    live.whyOutOfReach(target, declaredAs),
    ...serves.map((workload) => {
      const outOfReach = live.whyOutOfReach(workload, workload.declaredAs);
      return outOfReach && `it bears on ${describeRef(workload)}, and ${outOfReach}`;
    }),
  );
  return why;
}

function whyNotReplaced(lagging: LaggingPods, live: Live): string | undefined {
  const { target, owner, held, declaredAs } = lagging;
  const operated = owner && !readsGit(owner) ? `${owner.name} owns it` : undefined;
  return held ?? operated ?? live.whyOutOfReach(target, declaredAs);
}

function restorationFor(live: Live): Restoration {
  const { change } = live.cause;
  if (change === undefined) throw new Cannot('the diagnosis blames no change in the journal');
  const restoration = live.read('restoration', { change }, 'what it was before');
  if (restoration.cannot !== undefined) throw new Cannot(restoration.cannot);
  return restoration;
}

/** Other services are left out where they may not be restarted. Without its own, the fix would fix nothing. */
function replacements({ lagging }: Restoration, live: Live): Part[] {
  const allowed = lagging.filter((each) => {
    const why = whyNotReplaced(each, live);
    if (why !== undefined && each.forGood && sameRef(each.target, live.workload))
      throw new Cannot(
        `the pods of ${describeRef(each.target)} would keep the changed value, and cannot be restarted: ${why}`,
      );
    return why === undefined;
  });
  const chosen = unique(allowed.map(({ target }) => target.uid)).slice(0, MAX_RESTARTS);
  return allowed
    .filter(({ target }) => chosen.includes(target.uid))
    .map(({ target, pods, owner }) => ({ step: { target, pods }, owner }));
}

/** Whether the step makes this write, in the cluster or through git, and nothing else. */
function makes(step: Step | undefined, { target, edits, fields, anchor }: RestoredObject): boolean {
  if (!step || 'argv' in step || 'pods' in step) return false;
  const made = effectsOf(step).map((edit) => ({ ...edit, verb: undefined, beside: undefined }));
  const wanted = edits.map((edit) => ({ target, ...edit }));
  // The reviewer reads `fields`, so they must not tell another story.
  const isAsRead = !('edits' in step) || same([step.fields, step.anchor], [fields, anchor]);
  return same(made, wanted) && isAsRead;
}

export const restore = defineVerb({
  name: 'restore',
  description:
    'Undoes the edit, deletion or creation that the diagnosis blames, and restarts the pods that would not follow.',
  fields,
  *mistakes({ kinds, security }) {
    // A namespace has labels that are not guarded.
    const guarded = (Array.isArray(kinds) ? kinds : []).find((kind) =>
      findKind(String(kind))?.restore?.guarded?.(['spec']),
    ) as string | undefined;
    if (guarded === undefined || security === true) return;
    const fix = 'Remove it, or add "security: true" in a high-blast action.';
    yield { field: 'kinds', message: `a ${guarded} is restored only on purpose`, fix };
  },
  touches: () => ['the pod template'],
  // To create an object is undone by deleting it, and the other way round.
  permissions({ kinds }) {
    const replaceable = kinds.filter((kind) => !definitionOf(kind).restore?.holdsData);
    return [
      ...may('get', kinds),
      ...may('patch', kinds),
      ...may('create', replaceable),
      ...may('delete', replaceable),
      ...PATCH_WORKLOAD,
      ...DELETE_PODS,
    ];
  },
  allows: ({ kinds, security }) => `of ${kinds.join(', ')}${security ? ', security too' : ''}`,
  actsOnCause: true,
  objection: (metadata, step) =>
    step && !('pods' in step) && effectsOf(step).some(replacesPods) && markedUnsafe(metadata)
      ? 'is now annotated as unsafe to roll back'
      : undefined,

  draft(step, live) {
    const restoration = restorationFor(live);
    const writes = restoration.objects.map((object): Part => {
      const { target, edits, fields, anchor, owner } = object;
      const why = whyNotAllowed(object, step, live);
      if (why === undefined) return { step: { target, edits, fields, anchor }, owner };
      const isBlamed = live.cause.target && sameRef(live.cause.target, target);
      throw new Cannot(isBlamed ? why : `${describeRef(target)} must go back too, and ${why}`);
    });
    return [...writes, ...replacements(restoration, live)];
  },

  // The writes are the tool's, whoever drafts. Which of the lagging pods to replace is the drafter's choice.
  flaws(step, steps, live) {
    const { objects, lagging } = restorationFor(live);
    const mayReplace = (made: Step): boolean =>
      'pods' in made &&
      lagging.some(
        (each) =>
          same([each.target, each.pods], [made.target, made.pods]) && !whyNotReplaced(each, live),
      );
    const rest = steps.slice(objects.length);
    return present(
      !objects.every((object, index) => makes(steps[index], object)) &&
        'makes other edits than those that undo the blamed change',
      ...objects.map((object) => {
        const why = whyNotAllowed(object, step, live);
        return why && `changes ${describeRef(object.target)}, though ${why}`;
      }),
      (!rest.every(mayReplace) ||
        unique(rest.map((each) => JSON.stringify(each))).length < rest.length) &&
        'has a further step that the catalog does not allow',
    );
  },
});
