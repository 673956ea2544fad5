import { SECOND, type Time } from '../../core/base/time.ts';
import type { ReplicaSet } from '../../core/kinds/definitions/replica-set.ts';
import type { ObjectRef } from '../../core/kinds/objects.ts';
import { timestamp, type ObjectStore } from './store.ts';

const STARTUP = 10 * SECOND;

/** What a pod was doing at some instant. */
export interface PodSummary {
  image: string;
  ready: boolean;
}

/** One pod, and the kubelet's part in its life. It keeps its Pod in the store. */
export class SimulatedPod {
  readonly ref: ObjectRef<'Pod'>;
  readonly owner: ReplicaSet;
  ready = false;
  /** When the kubelet next looks at it. A ready pod needs no more looks. */
  nextCheck: Time;
  readonly #store: ObjectStore;

  constructor(store: ObjectStore, name: string, owner: ReplicaSet, time: Time) {
    this.ref = { kind: 'Pod', namespace: owner.metadata.namespace, name };
    this.owner = owner;
    this.nextCheck = time + STARTUP;
    this.#store = store;
    this.#publish(time);
  }

  get summary(): PodSummary {
    return { image: this.owner.spec.template.spec.containers[0]?.image ?? '', ready: this.ready };
  }

  check(time: Time): void {
    this.ready = true;
    this.nextCheck = Infinity;
    this.#publish(time);
  }

  #publish(time: Time): void {
    const { ready, ref, owner } = this;
    const { metadata, spec } = owner.spec.template;
    const ownerReferences = [
      { kind: 'ReplicaSet', name: owner.metadata.name, uid: owner.metadata.uid, controller: true },
    ];
    const readiness = {
      type: 'Ready',
      status: ready ? 'True' : 'False',
      reason: ready ? undefined : 'ContainersNotReady',
      lastTransitionTime: timestamp(time),
    };
    const state = ready ? { running: {} } : { waiting: { reason: 'ContainerCreating' } };
    const shared = { ready, restartCount: 0, state, lastState: {} };
    const status = {
      phase: ready ? 'Running' : 'Pending',
      conditions: [readiness],
      containerStatuses: spec.containers.map(({ name, image }) => ({ name, image, ...shared })),
    };
    const named = { ...metadata, name: ref.name, namespace: ref.namespace, ownerReferences };
    this.#store.save('Pod', { metadata: named, spec, status }, time);
  }
}
