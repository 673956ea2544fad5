import type { Revision } from '../api/v1/workload.ts';
import { digest } from '../base/json.ts';
import { someOf } from '../base/text.ts';
import { formatTime, toTime, type Time } from '../base/time.ts';
import type { ControllerRevision } from './definitions/controller-revision.ts';
import { isReady, type Pod } from './definitions/pod.ts';
import type { ReplicaSet } from './definitions/replica-set.ts';
import { ownedBy, type PodTemplate } from './objects.ts';
import {
  CHART_LABEL,
  changedFields,
  containersOf,
  diffTemplates,
  templateDigest,
  withoutRestart,
} from './pod-template.ts';

/** How many of the newest revisions come with their diff. */
const DIFFS = 3;

/** For a release that cannot be gone back from, as after a migration. */
export function markedUnsafe(...metadata: PodTemplate['metadata'][]): true | undefined {
  const marks = metadata.map((each) => each?.annotations?.['pullcord/rollback']);
  return marks.includes('unsafe') || undefined;
}

export type RevisionObject = ReplicaSet | ControllerRevision;

/** The template as its workload had it, less what the controller added when it kept a copy. */
export function templateOf(object: RevisionObject): PodTemplate {
  const template = structuredClone(
    'data' in object ? object.data.spec.template : object.spec.template,
  );
  Reflect.deleteProperty(template, '$patch');
  delete template.metadata?.labels?.['pod-template-hash'];
  return template;
}

function shapeOf(template: PodTemplate): string {
  const copy = structuredClone(template);
  for (const container of containersOf(copy)) container.image = '';
  return digest(copy.spec);
}

function numberOf(object: RevisionObject): number {
  if ('data' in object) return object.revision;
  return Number(object.metadata.annotations?.['deployment.kubernetes.io/revision'] ?? 0);
}

/** A ControllerRevision owns no pods. A StatefulSet's are labelled with its name, and a DaemonSet's with the end of it. */
function isOf(pod: Pod, object: RevisionObject): boolean {
  const hash = pod.metadata.labels?.['controller-revision-hash'];
  return ownedBy(pod, object) || (hash !== undefined && object.metadata.name.endsWith(hash));
}

function rolledOutAt(object: RevisionObject, pods: Pod[]): Time {
  const reused = object.metadata.annotations?.['deployment.kubernetes.io/revision-history'];
  const own = reused === undefined ? [] : pods.filter((pod) => ownedBy(pod, object));
  const created = own.length > 0 ? own : [object];
  return Math.min(...created.map(({ metadata }) => toTime(metadata.creationTimestamp)));
}

/** Newest first. */
export function summariseRevisions(objects: RevisionObject[], pods: Pod[]): Revision[] {
  const sorted = objects.toSorted((a, b) => numberOf(b) - numberOf(a));
  return sorted.map((object, index) => {
    const template = templateOf(object);
    const older = sorted[index + 1];
    const earlier = older && templateOf(older);
    const diff = earlier && index < DIFFS ? diffTemplates(earlier, template) : [];
    return {
      number: numberOf(object),
      digest: templateDigest(template),
      release: templateDigest(withoutRestart(template)),
      shape: shapeOf(template),
      images: Object.fromEntries(containersOf(template).map(({ name, image }) => [name, image])),
      chart: template.metadata?.labels?.[CHART_LABEL],
      createdAt: toTime(object.metadata.creationTimestamp),
      rolledOutAt: rolledOutAt(object, pods),
      changed: earlier ? changedFields(earlier, template) : [],
      unsafeToRollBack: markedUnsafe(object.metadata, template.metadata),
      serving:
        pods.some((pod) => isOf(pod, object) && isReady(pod) && !pod.metadata.deletionTimestamp) ||
        undefined,
      ...(diff.length > 0 && { diff }),
    };
  });
}

/** For a person who has to choose among them. */
export function listRevisions(revisions: Revision[]): string {
  const [current, ...earlier] = revisions.map(({ number, images, changed, createdAt }) => {
    const what = changed.length > 0 ? `, changed ${someOf(changed, 2)}` : '';
    return `${number} (${Object.values(images).join(', ')}, made ${formatTime(createdAt)}${what})`;
  });
  const choice = `Name one of these with revision=NUMBER: ${someOf(earlier, 10)}`;
  return `It runs revision ${current ?? ''}. ${earlier.length > 0 ? choice : 'The cluster keeps no other'}`;
}

export interface Release {
  current: Revision;
  /** The revision that brought this release in. Any after it are restarts. */
  first: Revision;
  /** The one to go back to. */
  previous: Revision;
}

/** The running release and the one before it, unless there is none or this one was a way back. */
export function latestRelease(revisions: Revision[]): Release | undefined {
  const [current] = revisions;
  const index = revisions.findIndex(({ release }) => release !== current?.release);
  const [first, previous] = [revisions[index - 1], revisions[index]];
  if (!current || !first || !previous) return undefined;
  if (previous.createdAt > first.createdAt) return undefined;
  // If an older release still has ready pods, those that came after it never took over.
  const serving = revisions
    .slice(index)
    .find(({ serving, release }) => serving && release !== current.release);
  return { current, first, previous: serving ?? previous };
}
