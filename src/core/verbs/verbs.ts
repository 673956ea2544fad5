import type { ToolData } from '../api/v1/observation.ts';
import type { EditableRef, Owner, WorkloadRef } from '../api/v1/refs.ts';
import type { ClusterEdit, Exec, RevisionRef } from '../api/v1/step.ts';
import type { Revision, WorkloadState } from '../api/v1/workload.ts';
import { isObject, type Json } from '../base/json.ts';
import type { Path } from '../base/path.ts';
import { sameValue } from '../edit/swap.ts';
import { describeRef } from '../kinds/objects.ts';
import { CHART_LABEL, RESTARTED_AT } from '../kinds/pod-template.ts';
import { formatQuantity, parseQuantity } from '../kinds/quantity.ts';
import { latestRelease, type Release } from '../kinds/revisions.ts';
import { PARAMETER, type Authored, type AuthoredStep, type Parameters } from './steps.ts';

/** Thrown by a verb, to say why there can be no step. */
export class Cannot extends Error {}

const TIME_OF_CLAIM = 'the time of the claim';

/** The live state, as it was observed. */
export interface Live {
  workload: WorkloadRef;
  state: WorkloadState;
  parameters: Parameters;
  /** Whether a rollback in git may move the chart's version. */
  hasChartKey: boolean;
  revisions(): Revision[];
  field(object: EditableRef, path: Path, within?: Path): ToolData<'field'>;
}

/** Edits of one object, and whoever would put them back. */
export interface Change {
  edits: ClusterEdit[];
  owner?: Owner;
}

const TEMPLATE = ['spec', 'template'];

function filled<T extends Json>(value: T, { parameters }: Live): T | number {
  return typeof value === 'string' && PARAMETER.test(value)
    ? (parameters[value.slice(1)] ?? Number.NaN)
    : value;
}

function targetOf({ workload, state }: Live): Exec['target'] {
  return { ...workload, uid: state.uid };
}

function containerOf(authored: string | undefined, { state }: Live): string {
  const name = authored ?? state.defaultContainer;
  if (name !== undefined && state.containers.includes(name)) return name;
  throw new Cannot(`name one of its containers in the catalog: ${state.containers.join(', ')}`);
}

function containerPath(name: string, list = 'containers'): Path {
  return [...TEMPLATE, 'spec', list, { name }];
}

function rollsOut({ state }: Live): void {
  if (state.rolloutsHeld !== undefined) throw new Cannot(state.rolloutsHeld);
}

/** Sets one field to what `value` makes of its present one. */
function setField(
  verb: ClusterEdit['verb'],
  live: Live,
  object: EditableRef,
  [path, within]: [Path, Path?],
  value: (before: Json) => Json,
): Change {
  const { uid, owner, withheld, ...field } = live.field(object, path, within);
  if (withheld !== undefined) throw new Cannot(withheld);
  const after = value(field.before);
  if (sameValue(path, field.before, after))
    throw new Cannot(`it is already ${JSON.stringify(after)}`);
  const { before, creates, spelling } = field;
  return {
    edits: [{ verb, target: { ...object, uid }, path, within, before, after, creates, spelling }],
    owner,
  };
}

function scale(step: Authored<'scale'>, live: Live): Change {
  const { workload, state } = live;
  if (workload.kind === 'DaemonSet') throw new Cannot('a DaemonSet has no replica count');
  const before = state.replicas.wanted;
  const after =
    step.to === undefined
      ? before + Number(filled(step.by ?? 0, live))
      : Number(filled(step.to, live));
  if (after === before) throw new Cannot(`it already has ${before} replicas`);
  if (!(after >= 0)) throw new Cannot(`it has only ${before} replicas`);
  if (after > (step.limit ?? Infinity))
    throw new Cannot(`${after} replicas is past the action's limit of ${step.limit ?? ''}`);

  // An autoscaler is switched off while its target is at zero, so then the count itself must move.
  // KEDA is not: it is what took the count there, and it would do so again.
  const { autoscaler } = state;
  if (!autoscaler || before === 0) {
    return {
      edits: [{ verb: 'scale', target: targetOf(live), path: ['spec', 'replicas'], before, after }],
      owner: autoscaler?.owner?.kind === 'other' ? autoscaler.owner : state.owner,
    };
  }
  if (after === 0)
    throw new Cannot(`HorizontalPodAutoscaler ${autoscaler.name} cannot go down to zero`);
  const { name, uid, min, max, owner } = autoscaler;
  const target = {
    kind: 'HorizontalPodAutoscaler',
    namespace: workload.namespace,
    name,
    uid,
  } as const;
  const bound = (field: string, was: number): ClusterEdit => ({
    verb: 'scale',
    target,
    path: ['spec', field],
    before: was,
    after,
  });
  // In this order, the minimum is never above the maximum.
  const edits =
    after > before
      ? [
          ...(after > max ? [bound('maxReplicas', max)] : []),
          ...(after > min ? [bound('minReplicas', min)] : []),
        ]
      : [
          ...(after < min ? [bound('minReplicas', min)] : []),
          ...(after < max ? [bound('maxReplicas', max)] : []),
        ];
  if (edits.length === 0)
    throw new Cannot(`HorizontalPodAutoscaler ${name} is already taking it there`);
  return { edits, owner };
}

function restart(live: Live): Change {
  rollsOut(live);
  const { restartedAt, owner, gitDeclaresRestart } = live.state;
  if (gitDeclaresRestart)
    throw new Cannot(
      'its manifests set the restart annotation, so the next sync would restart it a second time',
    );
  const path = [...TEMPLATE, 'metadata', 'annotations', RESTARTED_AT];
  // Argo CD and Flux leave alone an annotation that git does not mention.
  const edit = {
    verb: 'restart',
    target: targetOf(live),
    path,
    before: restartedAt,
    after: TIME_OF_CLAIM,
  } as const;
  return owner?.kind === 'other'
    ? { edits: [edit], owner }
    : { edits: [{ ...edit, beside: owner }] };
}

/** Git has no revisions of the template, so there a rollback restores the images or the chart's version. */
function rollbackInGit({ current, first, previous }: Release, live: Live): ClusterEdit[] {
  const edit = (path: Path, before: Json, after: Json): ClusterEdit => ({
    verb: 'rollback',
    target: targetOf(live),
    path,
    before,
    after,
  });
  const chartMoves =
    live.hasChartKey &&
    current.chart !== undefined &&
    previous.chart !== undefined &&
    current.chart !== previous.chart;
  const images = Object.entries(previous.images).flatMap(([name, image]) => {
    const running = current.images[name];
    const list = live.state.containers.includes(name) ? 'containers' : 'initContainers';
    return running === undefined || running === image
      ? []
      : [edit([...containerPath(name, list), 'image'], running, image)];
  });
  if (chartMoves)
    return [
      edit(
        [...TEMPLATE, 'metadata', 'labels', CHART_LABEL],
        current.chart ?? null,
        previous.chart ?? null,
      ),
      ...images,
    ];
  if (images.length > 0 && current.shape === previous.shape) return images;
  throw new Cannot(
    `${live.state.owner?.name ?? ''} owns it, and revision ${first.number} changed more than an image; revert the commit that changed ${first.changed.join(', ')}`,
  );
}

function rollback(live: Live): Change {
  rollsOut(live);
  const { owner, template, unsafeToRollBack } = live.state;
  const revisions = live.revisions();
  const release = latestRelease(revisions);
  if (!release) throw new Cannot('it has no earlier release to go back to');
  const { current, first, previous } = release;
  if (current.digest !== template) throw new Cannot('a new rollout has only just begun');
  const unsafe =
    revisions.findLast((found) => found.number > previous.number && found.unsafeToRollBack) ??
    (unsafeToRollBack ? first : undefined);
  if (unsafe) throw new Cannot(`revision ${unsafe.number} is annotated as unsafe to roll back`);
  if (owner && owner.kind !== 'other') return { edits: rollbackInGit(release, live), owner };
  const refer = ({ number, digest, images }: Revision): RevisionRef => ({
    revision: number,
    digest,
    images: Object.values(images),
  });
  return {
    edits: [
      {
        verb: 'rollback',
        target: targetOf(live),
        path: TEMPLATE,
        before: refer(current),
        after: refer(previous),
      },
    ],
    owner,
  };
}

function setResources(
  { container, of, resource, to, byPercent = 0, limit }: Authored<'setResources'>,
  live: Live,
): Change {
  rollsOut(live);
  return setField(
    'setResources',
    live,
    live.workload,
    [[...containerPath(containerOf(container, live)), 'resources', of, resource]],
    (before) => {
      const amount =
        parseQuantity(to) ??
        ((parseQuantity(before) ?? 0) * (100 + Number(filled(byPercent, live)))) / 100;
      if (!(amount > 0))
        throw new Cannot(`it has no ${resource} ${of.slice(0, -1)} to change by a percentage`);
      const after = to ?? formatQuantity(resource, amount);
      if (amount > (parseQuantity(limit) ?? Infinity))
        throw new Cannot(`${after} is past the action's limit of ${limit ?? ''}`);
      return after;
    },
  );
}

function setEnv({ container, name, value }: Authored<'setEnv'>, live: Live): Change {
  rollsOut(live);
  const path = [...containerPath(containerOf(container, live)), 'env', { name }, 'value'];
  return setField('setEnv', live, live.workload, [path], () => String(filled(value, live)));
}

function setConfig({ configMap, key, path, value }: Authored<'setConfig'>, live: Live): Change {
  const object = {
    kind: 'ConfigMap',
    namespace: live.workload.namespace,
    name: configMap,
  } as const;
  return setField('setConfig', live, object, [['data', key], path], (before) => {
    if (isObject(before) || Array.isArray(before))
      throw new Cannot(`that path in ${describeRef(object)} holds more than one value`);
    const after = filled(value, live);
    return path && !(typeof before === 'string' && value !== after) ? after : String(after);
  });
}

function cordon({ node }: Authored<'cordon'>, live: Live): Change {
  const { troubledNodes } = live.state;
  const name = node ?? (troubledNodes.length === 1 ? troubledNodes[0] : undefined);
  if (name === undefined)
    throw new Cannot(
      `its troubled pods are on ${troubledNodes.length} nodes, where it takes exactly one to blame`,
    );
  const { edits } = setField(
    'cordon',
    live,
    { kind: 'Node', namespace: '', name },
    [['spec', 'unschedulable']],
    () => true,
  );
  return { edits };
}

/** A verb is a pure function from parameters and live state to what it changes. */
export function changeFor(step: AuthoredStep, live: Live): Change | Exec {
  switch (step.verb) {
    case 'scale':
      return scale(step, live);
    case 'restart':
      return restart(live);
    case 'rollback':
      return rollback(live);
    case 'setResources':
      return setResources(step, live);
    case 'setEnv':
      return setEnv(step, live);
    case 'setConfig':
      return setConfig(step, live);
    case 'cordon':
      return cordon(step, live);
    case 'exec':
      return { ...step, target: targetOf(live), container: containerOf(step.container, live) };
  }
}
