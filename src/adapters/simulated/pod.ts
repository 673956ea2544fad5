import { digest } from '../../core/base/json.ts';
import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import type { ContainerStatus } from '../../core/kinds/definitions/pod.ts';
import type { ReplicaSet } from '../../core/kinds/definitions/replica-set.ts';
import type { ObjectRef } from '../../core/kinds/objects.ts';
import { timestamp, type Draft, type ObjectStore } from './store.ts';

const STARTUP = 10 * SECOND;
const LONGEST_BACKOFF = 5 * MINUTE;

export type PodFault = 'crash' | 'bad-image' | 'unready';
type PodState = 'starting' | 'ready' | PodFault;

/** What a pod was doing at some instant. */
export interface PodSummary {
  name: string;
  container: string;
  image: string;
  state: PodState;
  since: Time;
}

/** One pod, and the kubelet's part in its life. It keeps its Pod and Event in the store. */
export class SimulatedPod {
  readonly ref: ObjectRef<'Pod'>;
  readonly owner: ReplicaSet;
  /** When the kubelet next looks at it. A ready pod needs no more looks. */
  nextCheck: Time | undefined;
  readonly #store: ObjectStore;
  #fault: PodFault | undefined;
  #state: PodState = 'starting';
  #since: Time;
  #failures = 0;

  constructor(
    store: ObjectStore,
    pod: { name: string; owner: ReplicaSet; fault: PodFault | undefined },
    time: Time,
  ) {
    this.ref = { kind: 'Pod', namespace: pod.owner.metadata.namespace, name: pod.name };
    this.owner = pod.owner;
    this.nextCheck = time + STARTUP;
    this.#store = store;
    this.#fault = pod.fault;
    this.#since = time;
    this.#publish(time);
  }

  get ready(): boolean {
    return this.#state === 'ready';
  }

  get summary(): PodSummary {
    const container = this.owner.spec.template.spec.containers[0];
    return {
      name: this.ref.name,
      container: container?.name ?? '',
      image: container?.image ?? '',
      state: this.#state,
      since: this.#since,
    };
  }

  check(time: Time): void {
    const state = this.#fault ?? 'ready';
    if (state !== this.#state) this.#since = time;
    this.#state = state;
    if (this.#fault) this.#failures += 1;
    this.nextCheck = this.#fault && time + Math.min(STARTUP * 2 ** this.#failures, LONGEST_BACKOFF);
    this.#publish(time);
  }

  hang(time: Time): void {
    this.#fault ??= 'unready';
    if (this.ready) this.check(time);
  }

  #publish(time: Time): void {
    const { name, namespace } = this.ref;
    const { metadata, spec } = this.owner.spec.template;
    const owner = { kind: 'ReplicaSet', name: this.owner.metadata.name, controller: true };
    const readiness = {
      type: 'Ready',
      status: this.ready ? 'True' : 'False',
      reason: this.ready ? undefined : 'ContainersNotReady',
      lastTransitionTime: timestamp(this.#since),
    };
    const draft = {
      metadata: {
        ...metadata,
        name,
        namespace,
        ownerReferences: [{ ...owner, uid: this.owner.metadata.uid }],
      },
      spec,
      status: {
        phase: this.#state === 'starting' || this.#state === 'bad-image' ? 'Pending' : 'Running',
        conditions: [readiness],
        containerStatuses: spec.containers.map((container) => ({
          name: container.name,
          image: container.image,
          ready: this.ready,
          restartCount: this.#state === 'crash' ? this.#failures : 0,
          ...containerState(this.#state, time),
        })),
      },
    };
    const { uid } = this.#store.save('Pod', draft, time).metadata;
    for (const warning of warnings(this.summary)) {
      const event: Draft<'Event'> = {
        metadata: { name: `${name}.${digest([uid, warning])}`, namespace },
        involvedObject: { ...this.ref, uid },
        type: 'Warning',
        ...warning,
        count: this.#failures,
        lastTimestamp: timestamp(time),
        eventTime: null,
      };
      this.#store.save('Event', event, time);
    }
  }
}

function containerState(state: PodState, time: Time): Pick<ContainerStatus, 'state' | 'lastState'> {
  switch (state) {
    case 'starting':
      return { state: { waiting: { reason: 'ContainerCreating' } }, lastState: {} };
    case 'bad-image':
      return { state: { waiting: { reason: 'ImagePullBackOff' } }, lastState: {} };
    case 'crash':
      return {
        state: { waiting: { reason: 'CrashLoopBackOff' } },
        lastState: { terminated: { reason: 'Error', exitCode: 1, finishedAt: timestamp(time) } },
      };
    default:
      return { state: { running: {} }, lastState: {} };
  }
}

function warnings(pod: PodSummary): { reason: string; message: string }[] {
  switch (pod.state) {
    case 'crash': {
      const message = `Back-off restarting failed container ${pod.container} in pod ${pod.name}`;
      return [{ reason: 'BackOff', message }];
    }
    case 'bad-image':
      return [{ reason: 'Failed', message: `Failed to pull image "${pod.image}": not found` }];
    case 'unready':
      return [
        { reason: 'Unhealthy', message: 'Readiness probe failed: context deadline exceeded' },
      ];
    default:
      return [];
  }
}
