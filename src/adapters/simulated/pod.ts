import { SECOND, type Time } from '../../core/base/time.ts';
import type { ReplicaSet } from '../../core/kinds/definitions/replica-set.ts';
import type { ObjectRef } from '../../core/kinds/objects.ts';
import { readConfig, type Config } from './config.ts';
import { timestamp, type ObjectStore } from './store.ts';

const STARTUP = 10 * SECOND;

/** What a pod was doing at some instant. */
export interface PodSummary {
  image: string;
  ready: boolean;
  /** The variables that it started with, and its mounted keys as they are now. */
  config: Config;
}

/** One pod, and the kubelet's part in its life. It keeps its Pod in the store. */
export class SimulatedPod {
  readonly ref: ObjectRef<'Pod'>;
  readonly owner: ReplicaSet;
  ready = false;
  /** When the kubelet next looks at it. A ready pod needs no more looks. */
  nextCheck: Time;
  readonly #store: ObjectStore;
  readonly #createdAt: Time;
  #variables: Config = {};
  #files: Config = {};

  constructor(store: ObjectStore, name: string, owner: ReplicaSet, time: Time) {
    this.ref = { kind: 'Pod', namespace: owner.metadata.namespace, name };
    this.owner = owner;
    this.nextCheck = time + STARTUP;
    this.#store = store;
    this.#createdAt = time;
    this.#publish(time);
  }

  get summary(): PodSummary {
    const image = this.owner.spec.template.spec.containers[0]?.image ?? '';
    return { image, ready: this.ready, config: { ...this.#variables, ...this.#files } };
  }

  check(time: Time): void {
    const missing = this.start();
    this.ready = missing === undefined;
    this.nextCheck = this.ready ? Infinity : time + STARTUP;
    this.#publish(time, missing);
  }

  /** A running pod keeps the files of a ConfigMap that has been deleted. */
  syncFiles(): void {
    const { files, missing } = this.#readConfig();
    if (this.ready && missing === undefined) this.#files = files;
  }

  /** Reads its config afresh. Says what is missing, if that keeps it from starting. */
  protected start(): string | undefined {
    const { variables, files, missing } = this.#readConfig();
    [this.#variables, this.#files] = [variables, files];
    return missing;
  }

  #readConfig(): ReturnType<typeof readConfig> {
    return readConfig(this.#store, this.ref.namespace, this.owner.spec.template.spec);
  }

  #publish(time: Time, missing?: string): void {
    const { ready, ref, owner } = this;
    const { metadata, spec } = owner.spec.template;
    const ownerReferences = [
      { kind: 'ReplicaSet', name: owner.metadata.name, uid: owner.metadata.uid, controller: true },
    ];
    const readiness = {
      type: 'Ready',
      status: ready ? 'True' : 'False',
      reason: ready ? undefined : 'ContainersNotReady',
      lastTransitionTime: timestamp(ready ? time : this.#createdAt),
    };
    const reason = missing === undefined ? 'ContainerCreating' : 'CreateContainerConfigError';
    const state = ready ? { running: {} } : { waiting: { reason, message: missing } };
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
