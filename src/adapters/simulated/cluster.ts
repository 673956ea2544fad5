import jsonPatch from 'fast-json-patch';
import { messageOf, Refusal } from '../../core/base/errors.ts';
import { textAt } from '../../core/base/select.ts';
import type { Time } from '../../core/base/time.ts';
import { refuseUnlessReplaceable } from '../../core/edit/forbidden.ts';
import type { ClusterReader, LogRequest } from '../../core/kinds/cluster-reader.ts';
import { isReady } from '../../core/kinds/definitions/pod.ts';
import {
  isWorkload,
  refuseUnlessEditable,
  refuseUnlessReadable,
  type ObjectOf,
} from '../../core/kinds/kinds.ts';
import { describeRef, selects, type KubeObject, type ObjectRef } from '../../core/kinds/objects.ts';
import type { Clock } from '../../ports/clock.ts';
import type { ClusterFollower, Follower } from '../../ports/cluster-watcher.ts';
import type { ClusterWriter, Creation, Deletion, Patch } from '../../ports/cluster-writer.ts';
import { admit, invalid, noteManager } from './admission.ts';
import { podSpecReading, type Reads } from './config.ts';
import { DeploymentController } from './deployment-controller.ts';
import type { PodSummary } from './pod.ts';
import { copy, ObjectStore, type Draft } from './store.ts';
import { Watches } from './watches.ts';

interface NewDeployment {
  namespace: string;
  name: string;
  image: string;
  replicas: number;
  /** When it was first rolled out, if that was before now. */
  since?: Time;
  reads?: Reads;
}

/**
 * A cluster in memory. It sets no timers: each call first plays out what has happened since the
 * last, so what it holds depends on the time alone, and never on how often it was read.
 */
export class SimulatedCluster implements ClusterReader, ClusterWriter, ClusterFollower {
  /** Every write that was applied, dry runs aside. */
  readonly writes: (Patch | Creation | Deletion)[] = [];
  readonly #clock: Clock;
  protected readonly store = new ObjectStore();
  readonly #watches = new Watches(this.store);
  protected readonly controllers = new Map<string, DeploymentController>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get<K extends string>(ref: ObjectRef<K>): Promise<ObjectOf<K> | undefined> {
    return this.#read(ref.kind, () => this.store.get(ref));
  }

  list<K extends string>(
    kind: K,
    namespace: string,
    labels?: Record<string, string>,
    node?: string,
  ): Promise<ObjectOf<K>[]> {
    return this.#read(kind, () =>
      this.store.list(
        kind,
        namespace,
        (object) =>
          (node === undefined || textAt(object, 'spec.nodeName') === node) &&
          selects({ matchLabels: labels }, object.metadata.labels),
      ),
    );
  }

  follow(
    kind: string,
    namespace: string,
    version: string | undefined,
    follower: Follower,
  ): () => void {
    this.catchUp();
    return this.#watches.follow({ kind, namespace, follower }, version);
  }

  /** As when the API server compacts its history. */
  expireWatches(): void {
    this.#watches.expire();
  }

  /** Its pods print nothing. */
  async logs({ pod: ref }: LogRequest): Promise<string | undefined> {
    const pod = await this.get(ref);
    return pod && isReady(pod) ? '' : undefined;
  }

  patch(patch: Patch): Promise<'applied' | 'conflict'> {
    return this.#write(patch, () => {
      refuseUnlessEditable(patch.target.kind);
      const before = this.#expected(patch);
      if (!before) return 'conflict';
      const after = copy(before);
      try {
        jsonPatch.applyPatch(after, copy(patch.operations), true);
      } catch (error) {
        // The lines after the first repeat the whole object.
        throw invalid(patch.target, messageOf(error).replace(/\n.*/s, ''));
      }
      admit(patch.target, before, after);
      return after;
    });
  }

  create(creation: Creation): Promise<'applied' | 'conflict'> {
    return this.#write(creation, () => {
      refuseUnlessReplaceable(creation.target.kind);
      if (this.store.has(creation.target)) return 'conflict';
      const object = copy(creation.object) as unknown as KubeObject;
      admit(creation.target, object, object);
      if (isWorkload(creation.target)) object.metadata.generation = 1;
      return object;
    });
  }

  delete(deletion: Deletion): Promise<'applied' | 'conflict'> {
    return this.#write(deletion, () => {
      if (deletion.target.kind !== 'Pod') refuseUnlessReplaceable(deletion.target.kind);
      return this.#expected(deletion) ? undefined : 'conflict';
    });
  }

  exec(): Promise<never> {
    return Promise.reject(new Refusal('The simulated cluster runs no commands.'));
  }

  /** Creates a Deployment that rolls out and runs pods. Its one container shares its name. */
  deploy({ namespace, name, image, replicas, since, reads }: NewDeployment): void {
    const now = this.catchUp();
    const ref = { kind: 'Deployment', namespace, name } as const;
    if (this.store.get(ref)) throw new Error(`${describeRef(ref)} already exists.`);
    const labels = { app: name };
    const template = { metadata: { labels }, spec: podSpecReading({ name, image }, reads) };
    const metadata = { name, namespace, labels, generation: 1 };
    const spec = { replicas, selector: { matchLabels: labels }, template };
    this.store.save('Deployment', { metadata, spec }, since ?? now);
    this.#startController(ref);
    this.#react(ref, since ?? now);
  }

  /** Stores an object as it is, and starts no controller for it. It gets a new version. */
  put<K extends string>(kind: K, object: Draft<K>, manager?: string): void {
    const now = this.catchUp();
    const draft = copy(object);
    if (manager !== undefined) noteManager(draft, manager, now);
    this.store.save(kind, draft, now);
    if (kind === 'ConfigMap') this.#react({ ...draft.metadata, kind }, now);
  }

  /** Someone else's deletion. What the object owned goes with it, and what a controller owned is replaced. */
  remove(ref: ObjectRef): void {
    const now = this.catchUp();
    this.store.delete(ref);
    for (const controller of this.controllers.values()) controller.reconcile(now);
  }

  /** Someone else's change. It is validated like any other, and is not listed in `writes`. */
  edit<K extends string>(
    ref: ObjectRef<K>,
    mutate: (object: ObjectOf<K>) => void,
    manager?: string,
  ): void {
    const now = this.catchUp();
    const before = this.store.get(ref);
    if (!before) throw new Error(`${describeRef(ref)} does not exist.`);
    const after = copy(before);
    mutate(after);
    admit(ref, before, after);
    if (manager !== undefined) noteManager(after, manager, now);
    this.store.save(ref.kind, after, now);
    this.#react(ref, now);
  }

  /** What a Deployment's pods were doing at `time`, which may be in the past. */
  podsAt(ref: ObjectRef<'Deployment'>, time: Time): readonly Readonly<PodSummary>[] {
    this.catchUp();
    return this.controllers.get(describeRef(ref))?.history.at(time) ?? [];
  }

  protected newController(ref: ObjectRef<'Deployment'>): DeploymentController {
    return new DeploymentController(this.store, ref);
  }

  #read<T>(kind: string, read: () => T): Promise<T> {
    this.catchUp();
    return new Promise((resolve) => {
      refuseUnlessReadable(kind);
      resolve(read());
    });
  }

  #expected({ target, expect }: Deletion): KubeObject | undefined {
    const object = this.store.get(target);
    const { uid, resourceVersion } = object?.metadata ?? {};
    return uid === expect.uid && resourceVersion === expect.resourceVersion ? object : undefined;
  }

  /** `admitted` gives the object to store, or nothing to delete it. */
  #write(
    write: Patch | Creation | Deletion,
    admitted: () => KubeObject | undefined | 'conflict',
  ): Promise<'applied' | 'conflict'> {
    const { target } = write;
    const now = this.catchUp();
    // A promise turns a refusal that is thrown inside it into a rejection.
    return new Promise((resolve) => {
      const object = admitted();
      resolve(object === 'conflict' ? object : 'applied');
      if (object === 'conflict' || write.dryRun) return;
      this.writes.push(copy(write));
      if (!object) {
        this.remove(target);
        return;
      }
      noteManager(object, ('fieldManager' in write && write.fieldManager) || 'pullcord', now);
      this.store.save(target.kind, object, now);
      if ('object' in write && target.kind === 'Deployment')
        this.#startController({ ...target, kind: target.kind });
      this.#react(target, now);
    });
  }

  #startController(ref: ObjectRef<'Deployment'>): void {
    const key = describeRef(ref);
    if (!this.controllers.has(key)) this.controllers.set(key, this.newController(ref));
  }

  /** What controllers and kubelets do about a change. */
  #react(ref: ObjectRef, now: Time): void {
    this.controllers.get(describeRef(ref))?.reconcile(now);
    if (ref.kind === 'ConfigMap')
      for (const controller of this.controllers.values()) controller.syncFiles(now);
  }

  /** Goes in time order across Deployments, because they share one sequence of versions. */
  protected catchUp(): Time {
    const now = this.#clock.now();
    const controllers = [...this.controllers.values()];
    for (;;) {
      const time = Math.min(...controllers.map((controller) => controller.nextCheck));
      if (time > now) return now;
      controllers.find((controller) => controller.nextCheck === time)?.checkPods(time);
    }
  }
}
