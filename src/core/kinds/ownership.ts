import type { Owner, WorkloadRef } from '../api/v1/refs.ts';
import { valueAt } from '../base/path.ts';
import type { Pod } from './definitions/pod.ts';
import type { Rollout } from './definitions/rollout.ts';
import { isWorkload, traitsOf, WORKLOAD_KINDS } from './kinds.ts';
import { controllerOf, sameRef, type Metadata, type ObjectRef } from './objects.ts';
import { RESTARTED_AT } from './pod-template.ts';

const ARGO_MANAGERS = ['argocd-controller', 'argocd-application-controller'];
const GITOPS_MANAGERS = [...ARGO_MANAGERS, 'kustomize-controller', 'helm-controller'];

function argoApplication(
  ref: ObjectRef,
  { labels = {}, annotations = {}, managedFields = [] }: Metadata,
): string | undefined {
  const [application, groupKind, tracked] =
    annotations['argocd.argoproj.io/tracking-id']?.split(':') ?? [];
  // The annotation counts only where it names the object itself: copies of it travel.
  if (groupKind?.endsWith(`/${ref.kind}`) && tracked === `${ref.namespace}/${ref.name}`)
    return application;
  // Helm sets the instance label too, so it takes a field that Argo CD itself manages to tell.
  const applied = managedFields.some(({ manager = '' }) => ARGO_MANAGERS.includes(manager));
  return (
    labels['argocd.argoproj.io/instance'] ??
    (applied ? labels['app.kubernetes.io/instance'] : undefined)
  );
}

/**
 * Whether an application that Argo CD has reported on deploys the object. Its word for the name is
 * what the instance label alone lacks. One outside Argo CD's own namespace is marked NAMESPACE_NAME.
 */
export function isDeployedBy(application: string, ref: ObjectRef, metadata: Metadata): boolean {
  const marked = argoApplication(ref, metadata) ?? metadata.labels?.['app.kubernetes.io/instance'];
  return marked?.split('_').at(-1) === application;
}

export function ownerOf(
  ref: ObjectRef,
  metadata: Metadata,
  rollouts: Rollout[] = [],
): Owner | undefined {
  const { labels = {}, annotations = {}, ownerReferences = [] } = metadata;
  const operator = ownerReferences.find(({ controller }) => controller);
  const product = operator?.kind === 'ScaledObject' ? 'KEDA ' : '';
  if (operator) return { kind: 'other', name: `${product}${operator.kind} ${operator.name}` };
  const rollout = rollouts.find(
    ({ metadata: { namespace }, spec: { workloadRef: { kind = '', name = '' } = {} } }) =>
      sameRef({ kind, namespace, name }, ref),
  );
  if (rollout) return { kind: 'other', name: `Argo Rollout ${rollout.metadata.name}` };

  const application = argoApplication(ref, metadata);
  if (application !== undefined)
    return { kind: 'argo-cd', name: `Argo CD application ${application}` };
  const release = labels['helm.toolkit.fluxcd.io/name'];
  if (release) return { kind: 'flux', name: `Flux HelmRelease ${release}` };
  const kustomization = labels['kustomize.toolkit.fluxcd.io/name'];
  const paused =
    { ...labels, ...annotations }['kustomize.toolkit.fluxcd.io/reconcile'] === 'disabled';
  if (kustomization && !paused)
    return { kind: 'flux', name: `Flux Kustomization ${kustomization}` };

  // Some operators, such as Strimzi, do not mark themselves as the controller.
  const [owner] = ownerReferences;
  return owner && { kind: 'other', name: `${owner.kind} ${owner.name}` };
}

/** If git declares the restart annotation, the next sync would put it back and restart everything again. */
export function gitDeclaresRestart({ managedFields = [] }: Metadata): boolean {
  const field = ['f:spec', 'f:template', 'f:metadata', 'f:annotations', `f:${RESTARTED_AT}`];
  return managedFields.some(
    ({ manager = '', fieldsV1 }) =>
      GITOPS_MANAGERS.includes(manager) && valueAt(fieldsV1, field) !== null,
  );
}

/** Whether a commit to the manifests reaches the object. Of an owner that it does not know, Pullcord assumes not. */
export function readsGit(owner: Owner | undefined): boolean {
  return owner?.kind === 'argo-cd' || owner?.kind === 'flux';
}

/** By the pod's owner, and the hash that a workload adds to the names of its ReplicaSets. */
export function workloadOf({ metadata }: Pod): WorkloadRef | undefined {
  const owner = controllerOf(metadata);
  if (!owner || isWorkload(owner)) return owner;
  const kind = WORKLOAD_KINDS.find((each) => traitsOf(each).revisions === owner.kind);
  const suffix = `-${metadata.labels?.['pod-template-hash'] ?? ''}`;
  return kind && owner.name.endsWith(suffix)
    ? { ...owner, kind, name: owner.name.slice(0, -suffix.length) }
    : undefined;
}

/** What Istio reports as the canonical service of a workload's pods. */
export function canonicalName(workload: string, podLabels: Record<string, string> = {}): string {
  return (
    podLabels['service.istio.io/canonical-name'] ??
    podLabels['app.kubernetes.io/name'] ??
    podLabels.app ??
    workload
  );
}
