import type { Observation } from '../api/v1/observation.ts';
import type { ClusterEdit, FileSwap, GitEdit, Step } from '../api/v1/step.ts';
import { addsPods, containerIn, fieldOf, replacesPods } from '../edit/edit.ts';
import { manifestsOf, type Source } from '../edit/manifests/source.ts';
import { describeRef } from '../kinds/objects.ts';
import { readsGit } from '../kinds/ownership.ts';
import { parameterMistakes, type Action, type AuthoredStep } from './fields.ts';
import { Cannot, Live, type Request } from './live.ts';
import { describeEdit, undoMeans } from './steps.ts';
import { verbOf } from './verbs.ts';

export type Undrafted = { cannot: string } & Pick<Cannot, 'needs' | 'sourceFailed'>;

/** A StatefulSet would take the edit and then do nothing, and deleting a pod is no verb of Pullcord's. */
function checkNotStuck(edits: ClusterEdit[], { workload, state: { waitsForPod } }: Live): void {
  const needsNewPods = edits.some((edit) => replacesPods(edit) || addsPods(edit));
  if (waitsForPod === undefined || !needsNewPods) return;
  // A change that lasts has to be made first, or the pod would come back as it was.
  const byHand = edits.every((edit) => addsPods(edit) || undoMeans(edit) === 'nothing')
    ? 'Delete that pod, or repair it'
    : `Make the change by hand (${edits.map(describeEdit).join('; ')}), and then delete that pod`;
  throw new Cannot(
    `its pod ${waitsForPod} is not ready, and until it is, a ${workload.kind} adds and replaces no pods. ${byHand}`,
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

/** Makes the change where it will stick, or says who would put it back and what a person should do. */
function draftStep(step: AuthoredStep, live: Live): Step[] {
  const verb = verbOf(step);
  const drafted = verb.draft(step, live);
  if ('argv' in drafted) return [{ verb: verb.name, ...drafted }];
  const { owner } = drafted;
  const edits = drafted.edits.map((edit) => ({ verb: verb.name, ...edit }));
  checkNotStuck(edits, live);
  if (!owner || verb.whenOwned === 'ignore') return edits;
  const byHand = `The change to make there is ${edits.map(describeEdit).join('; ')}`;
  if (!readsGit(owner)) throw new Cannot(`${owner.name} owns it and would put it back. ${byHand}`);
  try {
    const commit = verb.whenOwned === 'beside' ? undefined : commitFor(edits, live);
    if (commit) return [{ verb: verb.name, ...commit }];
    return edits.map((edit) => ({ ...edit, beside: owner }));
  } catch (error) {
    if (error instanceof Cannot)
      error.message = `${owner.name} owns it, and ${error.message.replace(/\.$/, '')}. ${byHand}`;
    throw error;
  }
}

/** Turns an authored action into exact steps, against the live state that was observed. */
export function draftSteps(
  request: Request & { action: Action },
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
      const cannot = `cannot ${step.verb} ${describeRef(service.workload)}: ${error.message}`;
      return { cannot, needs: error.needs, sourceFailed: error.sourceFailed };
    }
  }
  return { steps };
}
