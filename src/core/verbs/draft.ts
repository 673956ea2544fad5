import type { ServiceRef } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { Owner, WorkloadRef } from '../api/v1/refs.ts';
import type { ClusterEdit, FileSwap, GitEdit, Step } from '../api/v1/step.ts';
import type { WorkloadState } from '../api/v1/workload.ts';
import type { Action } from '../config/catalog.ts';
import type { Config } from '../config/config.ts';
import { addsPods, containerIn, fieldOf, replacesPods } from '../edit/edit.ts';
import { manifestsOf, type Source } from '../edit/manifests/source.ts';
import type { Call, ToolArguments, ToolData, ToolName } from '../evidence/list.ts';
import { findObservation } from '../evidence/results.ts';
import { describeRef } from '../kinds/objects.ts';
import { readsGit } from '../kinds/ownership.ts';
import { parameterMistakes, type Parameters } from './fields.ts';
import { Cannot, type Live } from './live.ts';
import { describeEdit, undoMeans } from './steps.ts';
import { verbOf, type AuthoredStep } from './verbs.ts';

interface Request {
  action: Action;
  parameters: Parameters;
  service: ServiceRef;
  environment: string;
}

export interface Undrafted {
  cannot: string;
  /** A call that has not been made. With its observation added, drafting gets further. */
  needs?: Call;
  sourceFailed?: boolean;
}

class Unobserved extends Cannot {
  needs?: Call;
  sourceFailed?: boolean;
}

type Look = <T extends ToolName>(
  tool: T,
  extra?: Omit<ToolArguments<T>, keyof WorkloadRef>,
) => ToolData<T>;

function lookIn(observations: Observation[], { workload }: ServiceRef): Look {
  return <T extends ToolName>(tool: T, extra?: object) => {
    const args = { ...workload, ...extra } as ToolArguments<T>;
    const subject =
      tool === 'manifests'
        ? 'its manifests'
        : describeRef('field' in args ? args.field.object : workload);
    const result = findObservation(observations, tool, args)?.result;
    if (!result)
      throw Object.assign(new Unobserved(`${subject} had not been looked at`), {
        needs: { tool, args },
      });
    if (result.status === 'failed')
      throw Object.assign(new Unobserved(`${subject} could not be read: ${result.error}`), {
        sourceFailed: true,
      });
    if (result.status === 'empty')
      throw new Cannot(tool === 'rollouts' ? 'it has no revisions' : `${subject} does not exist`);
    return result.data;
  };
}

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
function checkKeysFit(edits: ClusterEdit[], files: FileSwap[], state: WorkloadState): void {
  const main = state.defaultContainer ?? state.containers[0];
  const other = edits.map(containerIn).find((name) => name !== undefined && name !== main);
  const isImage = edits.some((edit) => fieldOf(edit) === 'image');
  const fits = ({ path, before }: FileSwap): boolean =>
    path.includes(other ?? '') || (isImage && before !== null && before !== '');
  if (other !== undefined && !files.every(fits))
    throw new Cannot(`in git nothing shows that its keys are for the container ${other}`);
}

function beside(owner: Owner, edits: ClusterEdit[]): ClusterEdit[] {
  return edits.map((edit) => ({ ...edit, beside: owner }));
}

/** Nothing, where git does not set the field at all. */
function commitFor(
  edits: ClusterEdit[],
  source: Source | undefined,
  look: Look,
): Omit<GitEdit, 'verb'> | undefined {
  if (!source) throw new Cannot('the catalog does not say where its manifests are');
  const { repository, branch, path, keys, syncWithin } = source;
  const plan = look('manifests', { plan: { repository, branch, path, keys, changes: edits } });
  if ('cannot' in plan) throw new Cannot(`in git ${plan.cannot}`);
  if ('undeclared' in plan) return undefined;
  if (keys) checkKeysFit(edits, plan.files, look('workload'));
  return { manifests: { repository, branch, syncWithin }, ...plan, shows: edits };
}

/** Makes the change where it will stick, or says who would put it back and what a person should do. */
function draftStep(step: AuthoredStep, live: Live, source: Source | undefined, look: Look): Step[] {
  const verb = verbOf(step);
  const drafted = verb.draft(step, live);
  if ('argv' in drafted) return [{ verb: verb.name, ...drafted }];
  const { owner } = drafted;
  const edits = drafted.edits.map((edit) => ({ verb: verb.name, ...edit }));
  checkNotStuck(edits, live);
  if (!owner || verb.whenOwned === 'ignore') return edits;
  const byHand = `The change to make there is ${edits.map(describeEdit).join('; ')}`;
  if (!readsGit(owner)) throw new Cannot(`${owner.name} owns it and would put it back. ${byHand}`);
  if (verb.whenOwned === 'beside') return beside(owner, edits);
  try {
    const commit = commitFor(edits, source, look);
    return commit ? [{ verb: verb.name, ...commit }] : beside(owner, edits);
  } catch (error) {
    if (error instanceof Cannot)
      error.message = `${owner.name} owns it, and ${error.message.replace(/\.$/, '')}. ${byHand}`;
    throw error;
  }
}

/** Turns an authored action into exact steps, against the live state that was observed. */
export function draftSteps(
  { action, parameters, service, environment }: Request,
  config: Config,
  observations: Observation[],
): { steps: Step[] } | Undrafted {
  const mistakes = parameterMistakes(action, parameters);
  if (mistakes.length > 0) return { cannot: mistakes.join('; ') };
  const look = lookIn(observations, service);
  const source = manifestsOf(config, environment, service.name);

  const steps: Step[] = [];
  for (const step of action.steps) {
    try {
      const live: Live = {
        workload: service.workload,
        state: look('workload'),
        parameters,
        hasChartKey: source?.keys?.chartVersion !== undefined,
        revisions: () => look('rollouts'),
        field: (object, path, within) => look('field', { field: { object, path, within } }),
      };
      steps.push(...draftStep(step, live, source, look));
    } catch (error) {
      if (!(error instanceof Cannot)) throw error;
      const { needs, sourceFailed } = error instanceof Unobserved ? error : {};
      return {
        cannot: `cannot ${step.verb} ${describeRef(service.workload)}: ${error.message}`,
        needs,
        sourceFailed,
      };
    }
  }
  return { steps };
}
