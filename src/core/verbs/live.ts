import type { NotedChange } from '../api/v1/change.ts';
import type { Hypothesis } from '../api/v1/diagnosis.ts';
import type { ServiceRef } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { EditableRef, Owner, WorkloadRef } from '../api/v1/refs.ts';
import type { ClusterEdit, Exec, ObjectEdit, PodReplacement } from '../api/v1/step.ts';
import type { Json } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { containerIn, containerPath } from '../edit/edit.ts';
import type { Source } from '../edit/manifests/source.ts';
import { sameValue } from '../edit/swap.ts';
import type { Call, ToolArguments, ToolData, ToolName } from '../evidence/list.ts';
import { findObservation } from '../evidence/results.ts';
import { describeRef, sameRef, type ObjectRef } from '../kinds/objects.ts';
import { takesRevision, type Action, type Parameters } from './fields.ts';

/** Thrown to say why there can be no step. */
export class Cannot extends Error {
  /** A call that has not been made. With its observation added, drafting gets further. */
  needs?: Call;
  sourceFailed?: boolean;
}

/** What the diagnosis blames. */
export type Cause = Pick<Hypothesis, 'target' | 'change'>;

/** What an action is asked to do, and where. */
export interface Request {
  service: ServiceRef;
  parameters: Parameters;
  environment: string;
  action: Action;
  cause?: Cause;
  /** Why the rules keep the action from an object. Left out, they keep it from all but the workload. */
  whyOutOfReach?: (ref: ObjectRef, declaredAs?: string[]) => string | undefined;
}

export interface Place {
  target: EditableRef;
  path: Path;
  within?: Path;
}

export type Edit = Omit<ClusterEdit, 'verb'>;

/** Edits of one object, and whoever would put them back. */
export interface Change {
  edits: Edit[];
  owner?: Owner;
}

/** One thing that a verb drafts. */
export type Part =
  | Change
  | Omit<Exec, 'verb'>
  | { step: Omit<ObjectEdit, 'verb'> | Omit<PodReplacement, 'verb'>; owner?: Owner };

const INIT = 'initContainers';

/** What `Live.containerPath` can have given for an edit. `name` is the catalog's. */
export function containerPathOf(edit: Edit | undefined, name = containerIn(edit) ?? ''): Path {
  return containerPath(name, edit?.path.includes(INIT) ? INIT : undefined);
}

/** The live state as it was observed, which is all that a verb drafts from. */
export class Live {
  readonly workload: WorkloadRef;
  readonly parameters: Parameters;
  /** The revision to go back to, where the request names one. */
  readonly revision: number | undefined;
  readonly cause: Cause;
  readonly source: Source | undefined;
  readonly blast: Action['blast'];
  readonly whyOutOfReach: NonNullable<Request['whyOutOfReach']>;
  /** Only `read` looks at these. It asks for what is missing, so a draft can start from none. */
  readonly observations: Observation[];

  constructor(request: Request, source: Source | undefined, observations: Observation[]) {
    this.workload = request.service.workload;
    this.parameters = request.parameters;
    this.revision = takesRevision(request.action) ? request.parameters.revision : undefined;
    this.cause = request.cause ?? {};
    this.source = source;
    this.observations = observations;
    this.blast = request.action.blast;
    this.whyOutOfReach =
      request.whyOutOfReach ??
      ((ref) => (sameRef(ref, this.workload) ? undefined : 'no rules say that it may be changed'));
  }

  get state(): ToolData<'workload'> {
    return this.read('workload');
  }

  get target(): Exec['target'] {
    return { ...this.workload, uid: this.state.uid };
  }

  /** The journal's entry that the diagnosis blames. */
  get blamed(): NotedChange | undefined {
    const { change } = this.cause;
    if (change === undefined) return undefined;
    const found = this.read('changes', undefined, 'what changed').changes.find(
      ({ id }) => id === change,
    );
    if (!found) throw new Cannot('the journal no longer lists the blamed change');
    return found;
  }

  /** What a tool returned. `subject` names it, where that is not the workload. */
  read<T extends ToolName>(
    tool: T,
    extra?: Omit<ToolArguments<T>, keyof WorkloadRef>,
    subject = describeRef(this.workload),
  ): ToolData<T> {
    const args = { ...this.workload, ...extra } as ToolArguments<T>;
    const result = findObservation(this.observations, tool, args)?.result;
    if (result?.status === 'ok') return result.data;
    if (result?.status === 'empty')
      throw new Cannot(tool === 'rollouts' ? 'it has no revisions' : `${subject} does not exist`);
    const [why, more] = result
      ? [`could not be read: ${result.error}`, { sourceFailed: true }]
      : ['had not been looked at', { needs: { tool, args } }];
    throw Object.assign(new Cannot(`${subject} ${why}`), more);
  }

  /** The container that the diagnosis blames, if it is one of this workload's. */
  private get blamedContainer(): string | undefined {
    const { target } = this.cause;
    return target && sameRef(target, this.workload) ? target.container : undefined;
  }

  /** The one that the catalog names, or else the blamed one, or else the main one. */
  container(name = this.blamedContainer ?? this.state.defaultContainer): string {
    const { containers, initContainers = [] } = this.state;
    if (name !== undefined && [...containers, ...initContainers].includes(name)) return name;
    throw new Cannot(
      name !== undefined && name === this.blamedContainer
        ? `the trouble is in the container ${name}, which is not in its pod template. Change it where it is injected`
        : `name one of its containers in the catalog: ${containers.join(', ')}`,
    );
  }

  /** Where that container is in the pod template. */
  containerPath(name?: string): Path {
    const found = this.container(name);
    return containerPath(found, this.state.containers.includes(found) ? undefined : INIT);
  }

  /** Declines where a change to the pod template would replace no pods. */
  checkRollsOut(): void {
    if (this.state.rolloutsHeld !== undefined) throw new Cannot(this.state.rolloutsHeld);
  }

  /** Sets one field to what `value` makes of its present one. */
  setField({ target, path, within }: Place, value: (before: Json) => Json): Change {
    const call = { field: { object: target, path, within } };
    const { uid, owner, withheld, ...found } = this.read('field', call, describeRef(target));
    if (withheld !== undefined) throw new Cannot(withheld);
    const { before, creates, spelling } = found;
    const after = value(before);
    if (sameValue(path, before, after)) throw new Cannot(`it is already ${JSON.stringify(after)}`);
    const edit = { target: { ...target, uid }, path, within, before, after, creates, spelling };
    return { edits: [edit], owner };
  }
}
