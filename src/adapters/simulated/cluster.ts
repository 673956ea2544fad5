import jsonPatch from 'fast-json-patch';
import { messageOf, Refusal } from '../../core/base/errors.ts';
import { textAt } from '../../core/base/select.ts';
import type { Time } from '../../core/base/time.ts';
import type { ClusterReader, LogRequest } from '../../core/kinds/cluster-reader.ts';
import { isReady } from '../../core/kinds/definitions/pod.ts';
import { definitionOf, refuseUnlessEditable, type ObjectOf } from '../../core/kinds/kinds.ts';
import { describeRef, selects, type ObjectRef } from '../../core/kinds/objects.ts';
import type { Clock } from '../../ports/clock.ts';
import type { ClusterWriter, Patch } from '../../ports/cluster-writer.ts';
import { admit, invalid } from './admission.ts';
import { DeploymentController } from './deployment-controller.ts';
import type { PodSummary } from './pod.ts';
import { copy, ObjectStore, type Draft } from './store.ts';

interface NewDeployment {
  namespace: string;
  name: string;
  image: string;
  replicas: number;
  /** When it was first rolled out, if that was before now. */
  since?: Time;
}

/**
 * A cluster in memory. It sets no timers: each call first plays out what has happened since the
 * last, so what it holds depends on the time alone, and never on how often it was read.
 */
export class SimulatedCluster implements ClusterReader, ClusterWriter {
  /** Every patch that was applied, dry runs aside. */
  readonly writes: Patch[] = [];
  readonly #clock: Clock;
  protected readonly store = new ObjectStore();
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
      this.store
        .list(kind, namespace)
        .filter((object) => node === undefined || textAt(object, 'spec.nodeName') === node)
        .filter((object) => selects({ matchLabels: labels }, object.metadata.labels)),
    );
  }

  /** Its pods print nothing. */
  async logs({ pod: ref }: LogRequest): Promise<string | undefined> {
    const pod = await this.get(ref);
    return pod && isReady(pod) ? '' : undefined;
  }

  patch(patch: Patch): Promise<'applied' | 'conflict'> {
    // A promise turns a refusal that is thrown inside it into a rejection.
    return new Promise((resolve) => resolve(this.#patch(patch)));
  }

  exec(): Promise<never> {
    return Promise.reject(new Refusal('The simulated cluster runs no commands.'));
  }

  /** Creates a Deployment that rolls out and runs pods. Its one container shares its name. */
  deploy({ namespace, name, image, replicas, since }: NewDeployment): void {
    const now = this.catchUp();
    const ref = { kind: 'Deployment', namespace, name } as const;
    if (this.store.get(ref)) throw new Error(`${describeRef(ref)} already exists.`);
    const labels = { app: name };
    const template = { metadata: { labels }, spec: { containers: [{ name, image }] } };
    const metadata = { name, namespace, labels, generation: 1 };
    const spec = { replicas, selector: { matchLabels: labels }, template };
    this.store.save('Deployment', { metadata, spec }, since ?? now);
    const controller = this.controllers.get(describeRef(ref)) ?? this.newController(ref);
    this.controllers.set(describeRef(ref), controller);
    controller.reconcile(since ?? now);
  }

  /** Stores an object as it is, and starts no controller for it. It gets a new version. */
  put<K extends string>(kind: K, object: Draft<K>): void {
    this.store.save(kind, object, this.catchUp());
  }

  /** Someone else's change. It is validated like any other, and is not listed in `writes`. */
  edit<K extends string>(ref: ObjectRef<K>, mutate: (object: ObjectOf<K>) => void): void {
    const now = this.catchUp();
    const before = this.store.get(ref);
    if (!before) throw new Error(`${describeRef(ref)} does not exist.`);
    const after = copy(before);
    mutate(after);
    admit(ref, before, after);
    this.store.save(ref.kind, after, now);
    this.controllers.get(describeRef(ref))?.reconcile(now);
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
      definitionOf(kind);
      resolve(read());
    });
  }

  #patch(patch: Patch): 'applied' | 'conflict' {
    refuseUnlessEditable(patch.target.kind);
    const now = this.catchUp();
    const { target, expect } = patch;
    const before = this.store.get(target);
    if (before?.metadata.uid !== expect.uid) return 'conflict';
    if (before.metadata.resourceVersion !== expect.resourceVersion) return 'conflict';

    const after = copy(before);
    try {
      jsonPatch.applyPatch(after, copy(patch.operations), true);
    } catch (error) {
      // The lines after the first repeat the whole object.
      throw invalid(target, messageOf(error).replace(/\n.*/s, ''));
    }
    admit(target, before, after);
    if (patch.dryRun) return 'applied';

    this.store.save(target.kind, after, now);
    this.writes.push(copy(patch));
    this.controllers.get(describeRef(target))?.reconcile(now);
    return 'applied';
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
