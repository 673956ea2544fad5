import type { Observation } from '../api/v1/observation.ts';
import type { ClusterEdit, FileSwap, GitEdit, ObjectEdit, Step } from '../api/v1/step.ts';
import type { Json } from '../base/json.ts';
import { addsPods, containerIn, effectsOf, fieldOf, replacesPods } from '../edit/edit.ts';
import { manifestsOf, type Source } from '../edit/manifests/source.ts';
import { isWorkload } from '../kinds/kinds.ts';
import { describeRef, sameRef } from '../kinds/objects.ts';
import { readsGit } from '../kinds/ownership.ts';
import type { Verb } from './definition.ts';
import { parameterMistakes, type AuthoredStep } from './fields.ts';
import { Cannot, Live, type Change, type Part, type Request } from './live.ts';
import { describeEdit, describeStep, undoMeans } from './steps.ts';
import { verbOf } from './verbs.ts';

export type Undrafted = { cannot: string } & Pick<Cannot, 'needs' | 'sourceFailed'>;

/** A StatefulSet would take the edit and then do nothing. Only going back to what worked justifies deleting its pod. */
function withStuckPods(change: Change, step: AuthoredStep, live: Live): Part[] {
  const { waitsForPod } = live.state;
  const edits = change.edits.map((edit) => ({ verb: step.verb, ...edit }));
  const needsNewPods = edits.some((edit) => replacesPods(edit) || addsPods(edit));
  if (waitsForPod === undefined || !needsNewPods) return [change];
  if (verbOf(step).replacesStuckPods?.(step))
    return [change, { step: { target: live.target, pods: 'stuck' }, owner: change.owner }];
  // A change that lasts has to be made first, or the pod would come back as it was.
  const byHand = edits.every((edit) => addsPods(edit) || undoMeans(edit) === 'nothing')
    ? 'Delete that pod, or repair it'
    : `Make the change by hand (${edits.map(describeEdit).join('; ')}), and then delete that pod`;
  throw new Cannot(
    `its pod ${waitsForPod} is not ready, and until it is, a ${live.workload.kind} adds and replaces no pods. ${byHand}`,
  );
}

/**
 * A Helm key stands for the main container, unless it names another. Only an image that is set says
 * by its value whose it is: two containers often have the same limit.
 */
function checkKeysFit(edits: ClusterEdit[], files: FileSwap[], { state }: Live): void {
  const main = state.defaultContainer ?? state.containers[0];
  const other = edits.map(containerIn).find((name) => name !== undefined && name !== main);
  const isImage = edits.some((edit) => fieldOf(edit) === 'image');
  const fits = ({ path, before }: FileSwap): boolean =>
    path.includes(other ?? '') || (isImage && before !== null && before !== '');
  if (other !== undefined && !files.every(fits))
    throw new Cannot(`in git nothing shows that its keys are for the container ${other}`);
}

/** Nothing, where git does not set the field at all. */
function commitFor(changes: ClusterEdit[], live: Live): Omit<GitEdit, 'verb'> | undefined {
  if (!live.source) throw new Cannot('the catalog does not say where its manifests are');
  const { repository, branch, path, keys, syncWithin } = live.source;
  const call = { plan: { repository, branch, path, keys, changes } };
  const plan = live.read('manifests', call, 'its manifests');
  if ('cannot' in plan) throw new Cannot(`in git ${plan.cannot}`);
  if ('undeclared' in plan) return undefined;
  if (keys) checkKeysFit(changes, plan.files, live);
  return { manifests: { repository, branch, syncWithin }, ...plan, shows: changes };
}

/**
 * The planner knows where the other verbs' fields are. For any field at all, only a plain value that
 * git itself holds shows that a commit would reach it.
 */
function commitForObject(step: ObjectEdit, live: Live): Omit<GitEdit, 'verb'> | undefined {
  const edits = effectsOf({ ...step, beside: undefined });
  const isPlain = (value: Json): boolean => value === null || typeof value !== 'object';
  if (!edits.every(({ before, after }) => isPlain(before) && isPlain(after)))
    throw new Cannot('in git Pullcord sets only single values that are no secret');
  if (isWorkload(step.target) && !sameRef(step.target, live.workload))
    throw new Cannot("its manifests are another service's");
  const commit = commitFor(edits, live);
  const isHeld = ({ before, document }: FileSwap): boolean =>
    before !== null || (document !== undefined && !live.source?.keys);
  if (commit?.files.every(isHeld) === false)
    throw new Cannot('in git its manifests do not hold the changed value');
  return commit;
}

/** Makes the change where it will stick, or says who would put it back and what a person should do. */
function place(part: Part, verb: Verb, live: Live): Step[] {
  if ('argv' in part) return [{ verb: verb.name, ...part }];
  const { owner } = part;
  const drafted = 'step' in part ? [part.step] : part.edits;
  const steps = drafted.map((each) => ({ verb: verb.name, ...each }));
  const [first] = steps;
  if (!first || !owner || verb.whenOwned === 'ignore') return steps;
  const byHand =
    'edits' in first
      ? `Revert that change to ${describeRef(first.target)} there`
      : `The change to make there is ${steps.map(describeStep).join('; ')}`;
  if (!readsGit(owner)) throw new Cannot(`${owner.name} owns it and would put it back. ${byHand}`);
  const beside = steps.map((step) => ({ ...step, beside: owner }));
  if (verb.whenOwned === 'beside' || 'pods' in first) return beside;
  try {
    const commit =
      'edits' in first ? commitForObject(first, live) : commitFor(steps.flatMap(effectsOf), live);
    return commit ? [{ verb: verb.name, ...commit }] : beside;
  } catch (error) {
    if (error instanceof Cannot)
      error.message = `${owner.name} owns it, and ${error.message.replace(/\.$/, '')}. ${byHand}`;
    throw error;
  }
}

function draftStep(step: AuthoredStep, live: Live): Step[] {
  const verb = verbOf(step);
  // Nothing else is worth reading about a workload that is not there.
  if (!verb.actsOnCause) live.read('workload');
  return [verb.draft(step, live)]
    .flat()
    .flatMap((part) => ('edits' in part ? withStuckPods(part, step, live) : part))
    .flatMap((part) => place(part, verb, live));
}

/** Turns an authored action into exact steps, against the live state that was observed. */
export function draftSteps(
  request: Request,
  config: { manifests: Source[] },
  observations: Observation[],
): { steps: Step[] } | Undrafted {
  const { action, parameters, service, environment } = request;
  const mistakes = parameterMistakes(action, parameters);
  if (mistakes.length > 0) return { cannot: mistakes.join('; ') };
  const source = manifestsOf(config, environment, service.name);

  const steps: Step[] = [];
  for (const step of action.steps) {
    try {
      steps.push(...draftStep(step, new Live(request, source, observations)));
    } catch (error) {
      if (!(error instanceof Cannot)) throw error;
      const subject = (verbOf(step).actsOnCause && request.cause?.target) ?? service.workload;
      const cannot = `cannot ${step.verb} ${describeRef(subject)}: ${error.message}`;
      return { cannot, needs: error.needs, sourceFailed: error.sourceFailed };
    }
  }
  return { steps };
}
