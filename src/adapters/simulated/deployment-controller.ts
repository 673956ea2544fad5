import { digest } from '../../core/base/json.ts';
import type { Time } from '../../core/base/time.ts';
import type { ReplicaSet } from '../../core/kinds/definitions/replica-set.ts';
import { ALPHABET } from '../../core/kinds/generated-names.ts';
import type { ObjectRef, Workload } from '../../core/kinds/objects.ts';
import { SimulatedPod, type PodSummary } from './pod.ts';
import type { ObjectStore } from './store.ts';
import { Timeline } from './timeline.ts';

const REVISION = 'deployment.kubernetes.io/revision';
const HASH = 'pod-template-hash';
const HISTORY_LIMIT = 10;

/** Does for one Deployment what Kubernetes' Deployment and ReplicaSet controllers do. */
export class DeploymentController {
  readonly history = new Timeline<PodSummary[]>([]);
  readonly #store: ObjectStore;
  readonly #ref: ObjectRef<'Deployment'>;
  /** Oldest first. */
  protected pods: SimulatedPod[] = [];
  #podsMade = 0;

  constructor(store: ObjectStore, ref: ObjectRef<'Deployment'>) {
    this.#store = store;
    this.#ref = ref;
  }

  get nextCheck(): Time {
    return Math.min(...this.pods.map((pod) => pod.nextCheck));
  }

  checkPods(time: Time): void {
    for (const pod of this.pods) if (pod.nextCheck === time) pod.check(time);
    this.reconcile(time);
  }

  reconcile(time: Time): void {
    const deployment = this.#store.get(this.#ref);
    this.#collectGarbage(deployment !== undefined);
    if (deployment) {
      const current = this.#ensureReplicaSet(deployment, time);
      if (current) this.#roll(current, deployment.spec.replicas ?? 1, time);
      this.#publishReplicaSets(time);
      this.#publishStatus(deployment, current, time);
    }
    this.#noteHistory(time);
  }

  /** After a change to a ConfigMap. */
  syncFiles(time: Time): void {
    for (const pod of this.pods) pod.syncFiles();
    this.#noteHistory(time);
  }

  #noteHistory(time: Time): void {
    const summaries = this.pods.map((pod) => pod.summary);
    this.history.set(time, summaries);
  }

  /** Clears up after what was deleted or is out of date. */
  #collectGarbage(exists: boolean): void {
    const sets = this.#replicaSets();
    const idle = sets.slice(0, -1).filter((set) => this.#podsOf(set).length === 0);
    const unwanted = exists ? idle.slice(0, -HISTORY_LIMIT) : sets;
    for (const { metadata } of unwanted) this.#store.delete({ kind: 'ReplicaSet', ...metadata });
    const owned = exists ? sets.flatMap((set) => this.#podsOf(set)) : [];
    for (const pod of this.pods) if (!owned.includes(pod)) this.#store.delete(pod.ref);
    this.pods = this.pods.filter((pod) => this.#store.has(pod.ref));
  }

  /** Oldest revision first. */
  #replicaSets(): ReplicaSet[] {
    return this.#store
      .list(
        'ReplicaSet',
        this.#ref.namespace,
        (set) => set.metadata.ownerReferences?.[0]?.name === this.#ref.name,
      )
      .sort((a, b) => revisionOf(a) - revisionOf(b));
  }

  #podsOf(set: ReplicaSet | undefined): SimulatedPod[] {
    return this.pods.filter((pod) => pod.owner.metadata.uid === set?.metadata.uid);
  }

  /** A template that comes back takes its old ReplicaSet, under a new revision number. */
  #ensureReplicaSet(deployment: Workload, time: Time): ReplicaSet | undefined {
    const sets = this.#replicaSets();
    const newest = sets.at(-1);
    if (deployment.spec.paused) return newest;

    const { name, namespace, uid, annotations } = deployment.metadata;
    const { template, selector } = deployment.spec;
    const ownLabels = { ...template.metadata?.labels, [HASH]: undefined };
    const hash = generatedName([{ ...template.metadata, labels: ownLabels }, template.spec], 9);
    const labels = { ...template.metadata?.labels, [HASH]: hash };
    const existing = sets.find((set) => set.metadata.labels?.[HASH] === hash);
    const revision = revisionOf(newest) + (existing && existing === newest ? 0 : 1);
    const draft = existing ?? {
      metadata: {
        name: `${name}-${hash}`,
        namespace,
        labels,
        annotations: {},
        ownerReferences: [{ kind: 'Deployment', name, uid, controller: true }],
      },
      spec: {
        selector: { matchLabels: { ...selector.matchLabels, [HASH]: hash } },
        template: { ...template, metadata: { ...template.metadata, labels } },
      },
    };
    // Kubernetes copies a Deployment's annotations onto its current ReplicaSet.
    draft.metadata.annotations = {
      ...draft.metadata.annotations,
      ...annotations,
      ...(existing &&
        existing !== newest && { [`${REVISION}-history`]: String(revisionOf(existing)) }),
      [REVISION]: String(revision),
    };
    return this.#store.save('ReplicaSet', draft, time);
  }

  /** The default rolling update: a quarter more pods at most, and a quarter unavailable. */
  #roll(current: ReplicaSet, desired: number, time: Time): void {
    const most = desired + Math.ceil(desired / 4);
    const fewestReady = desired - Math.floor(desired / 4);
    for (;;) {
      const fresh = this.#podsOf(current);
      const old = this.pods.filter((pod) => !fresh.includes(pod));
      if (fresh.length > desired) {
        this.#deleteOneOf(fresh);
      } else if (fresh.length < desired && this.pods.length < most) {
        const suffix = generatedName([current.metadata.uid, this.#podsMade++], 5);
        this.pods.push(this.newPod(`${current.metadata.name}-${suffix}`, current, time));
      } else if (old.length > 0 && old.length + countReady(fresh) > fewestReady) {
        this.#deleteOneOf(old);
      } else {
        return;
      }
    }
  }

  protected newPod(name: string, owner: ReplicaSet, time: Time): SimulatedPod {
    return new SimulatedPod(this.#store, name, owner, time);
  }

  /** As Kubernetes would choose: an unready one, or else the youngest. */
  #deleteOneOf(pods: SimulatedPod[]): void {
    const chosen = pods.findLast((pod) => !pod.ready) ?? pods.at(-1);
    if (chosen) this.#store.delete(chosen.ref);
    this.pods = this.pods.filter((pod) => pod !== chosen);
  }

  #publishReplicaSets(time: Time): void {
    for (const set of this.#replicaSets()) {
      const pods = this.#podsOf(set);
      const status = { replicas: pods.length, readyReplicas: omitZero(countReady(pods)) };
      const next = { ...set, spec: { ...set.spec, replicas: pods.length }, status };
      this.#store.save('ReplicaSet', next, time);
    }
  }

  #publishStatus(deployment: Workload, current: ReplicaSet | undefined, time: Time): void {
    const { metadata } = deployment;
    const ready = countReady(this.pods);
    const status = {
      observedGeneration: metadata.generation,
      replicas: omitZero(this.pods.length),
      updatedReplicas: omitZero(this.#podsOf(current).length),
      readyReplicas: omitZero(ready),
    };
    metadata.annotations = { ...metadata.annotations, [REVISION]: String(revisionOf(current)) };
    this.#store.save('Deployment', { ...deployment, status }, time);
  }
}

function revisionOf(set: ReplicaSet | undefined): number {
  return Number(set?.metadata.annotations?.[REVISION] ?? 0);
}

function countReady(pods: SimulatedPod[]): number {
  return pods.filter((pod) => pod.ready).length;
}

/** The API server leaves out a count of zero, and readers must cope with that. */
function omitZero(count: number): number | undefined {
  return count === 0 ? undefined : count;
}

/** Looks random, but follows from `seed`, so that a run replays exactly. */
function generatedName(seed: unknown, length: number): string {
  return [...Buffer.from(digest(seed, 2 * length), 'hex')]
    .map((byte) => ALPHABET.charAt(byte % ALPHABET.length))
    .join('');
}
