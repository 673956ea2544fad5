import jsonPatch from 'fast-json-patch';
import { messageOf, Refusal } from '../../core/base/errors.ts';
import { textAt } from '../../core/base/select.ts';
import { toInstant, type Time } from '../../core/base/time.ts';
import type { ClusterReader, LogRequest } from '../../core/kinds/cluster-reader.ts';
import { definitionOf, refuseUnlessEditable, type ObjectOf } from '../../core/kinds/kinds.ts';
import {
  describeRef,
  selects,
  type ObjectRef,
  type PodTemplate,
} from '../../core/kinds/objects.ts';
import type { Clock } from '../../ports/clock.ts';
import type { ClusterWatcher, Informer } from '../../ports/cluster-watcher.ts';
import type { ClusterWriter, Patch, PodCommand } from '../../ports/cluster-writer.ts';
import { admit, invalid } from './admission.ts';
import { DeploymentController } from './deployment-controller.ts';
import type { PodFault, PodSummary } from './pod.ts';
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
export class SimulatedCluster implements ClusterReader, ClusterWatcher, ClusterWriter {
  /** Every patch that was applied, dry runs aside. */
  readonly writes: Patch[] = [];
  /** Every command that was run. */
  readonly commands: PodCommand[] = [];
  /** What running a command does. */
  onCommand: (command: PodCommand) => { exitCode: number; output: string } = () => ({
    exitCode: 0,
    output: '',
  });
  readonly #clock: Clock;
  readonly #store = new ObjectStore();
  readonly #controllers = new Map<string, DeploymentController>();
  readonly #imageFaults = new Map<string, PodFault>();
  readonly #logs = new Map<string, { at: Time; text: string }[]>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  get<K extends string>(ref: ObjectRef<K>): Promise<ObjectOf<K> | undefined> {
    return this.#read(ref.kind, () => this.#store.get(ref));
  }

  list<K extends string>(
    kind: K,
    namespace: string,
    labels?: Record<string, string>,
    node?: string,
  ): Promise<ObjectOf<K>[]> {
    return this.#read(kind, () =>
      this.#store
        .list(kind, namespace)
        .filter((object) => node === undefined || textAt(object, 'spec.nodeName') === node)
        .filter((object) => selects({ matchLabels: labels }, object.metadata.labels)),
    );
  }

  async logs(request: LogRequest): Promise<string | undefined> {
    const { pod, container, previous = false, sinceTime = 0, tailLines, limitBytes } = request;
    const statuses = (await this.get(pod))?.status?.containerStatuses;
    const status = statuses?.find(({ name }) => name === container);
    const crashed = status?.lastState?.terminated !== undefined;
    if (!status || (!crashed && (previous || status.state?.waiting))) return undefined;
    const lines = (this.#logs.get(describeRef(pod)) ?? [])
      .slice(tailLines === undefined ? 0 : -tailLines)
      .filter(({ at }) => at >= sinceTime && at <= this.#clock.now())
      .map(({ at, text }) => `${toInstant(at)} ${text}\n`);
    return Buffer.from(lines.join('')).subarray(0, limitBytes).toString();
  }

  /** Adds a line to what a pod has printed. Give them oldest first. */
  print(pod: ObjectRef<'Pod'>, text: string, at: Time = this.#clock.now()): void {
    const lines = this.#logs.get(describeRef(pod)) ?? [];
    lines.push({ at, text });
    this.#logs.set(describeRef(pod), lines);
  }

  watch<K extends string, T>(
    kind: K,
    namespace: string,
    keep: (object: ObjectOf<K>) => T[],
  ): Informer<T> {
    return {
      read: () => {
        const version = String(this.#catchUp());
        return { version, items: this.#store.list(kind, namespace).flatMap((one) => keep(one)) };
      },
      stop: () => undefined,
    };
  }

  patch(patch: Patch): Promise<'applied' | 'conflict'> {
    // A promise turns a refusal that is thrown inside it into a rejection.
    return new Promise((resolve) => resolve(this.#patch(patch)));
  }

  async exec(command: PodCommand): Promise<{ exitCode: number; output: string }> {
    if (!(await this.get(command.pod)))
      throw new Refusal(`${describeRef(command.pod)} does not exist.`);
    this.commands.push(command);
    return this.onCommand(command);
  }

  /** Creates a Deployment that rolls out and runs pods. Its one container shares its name. */
  deploy({ namespace, name, image, replicas, since }: NewDeployment): void {
    const now = this.#catchUp();
    const ref = { kind: 'Deployment', namespace, name } as const;
    if (this.#store.get(ref)) throw new Error(`${describeRef(ref)} already exists.`);
    const labels = { app: name };
    const template = { metadata: { labels }, spec: { containers: [{ name, image }] } };
    this.#store.save(
      'Deployment',
      {
        metadata: { name, namespace, labels, generation: 1 },
        spec: { replicas, selector: { matchLabels: labels }, template },
      },
      since ?? now,
    );
    const controller =
      this.#controllers.get(describeRef(ref)) ??
      new DeploymentController(this.#store, ref, (pod) => this.#faultOf(pod));
    this.#controllers.set(describeRef(ref), controller);
    controller.reconcile(since ?? now);
  }

  /** Stores an object as it is, and starts no controller for it. It gets a new version. */
  put<K extends string>(kind: K, object: Draft<K>): void {
    this.#store.save(kind, object, this.#catchUp());
  }

  /** Someone else's change. It is validated like any other, and is not listed in `writes`. */
  edit<K extends string>(ref: ObjectRef<K>, mutate: (object: ObjectOf<K>) => void): void {
    const now = this.#catchUp();
    const before = this.#store.get(ref);
    if (!before) throw new Error(`${describeRef(ref)} does not exist.`);
    const after = copy(before);
    mutate(after);
    admit(ref, before, after);
    this.#store.save(ref.kind, after, now);
    this.#reconcile(ref, now);
  }

  /** What the object owned goes with it, and what a controller owned is replaced. */
  remove(ref: ObjectRef): void {
    const now = this.#catchUp();
    this.#store.delete(ref);
    this.#reconcile(ref, now);
  }

  /** Every pod that starts with this image from now on has the fault. */
  breakImage(image: string, fault: PodFault): void {
    this.#catchUp();
    this.#imageFaults.set(image, fault);
  }

  /** The Deployment's present pods keep running, but are never ready again. */
  hang(ref: ObjectRef<'Deployment'>): void {
    const controller = this.#controllers.get(describeRef(ref));
    if (!controller) throw new Error(`${describeRef(ref)} runs no pods.`);
    controller.hang(this.#catchUp());
  }

  /** What a Deployment's pods were doing at `time`, which may be in the past. */
  podsAt(ref: ObjectRef<'Deployment'>, time: Time): readonly Readonly<PodSummary>[] {
    this.#catchUp();
    return this.#controllers.get(describeRef(ref))?.history.at(time) ?? [];
  }

  #read<T>(kind: string, read: () => T): Promise<T> {
    this.#catchUp();
    return new Promise((resolve) => {
      definitionOf(kind);
      resolve(read());
    });
  }

  #patch(patch: Patch): 'applied' | 'conflict' {
    refuseUnlessEditable(patch.target.kind);
    const now = this.#catchUp();
    const { target, expect } = patch;
    const before = this.#store.get(target);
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

    this.#store.save(target.kind, after, now);
    this.writes.push(copy(patch));
    this.#reconcile(target, now);
    return 'applied';
  }

  #reconcile(changed: ObjectRef, time: Time): void {
    if (changed.kind === 'Deployment') {
      this.#controllers.get(describeRef(changed))?.reconcile(time);
    } else {
      for (const controller of this.#controllers.values()) controller.reconcile(time);
    }
  }

  /** Goes in time order across Deployments, because they share one sequence of versions. */
  #catchUp(): Time {
    const now = this.#clock.now();
    const controllers = [...this.#controllers.values()];
    for (;;) {
      const time = Math.min(...controllers.map((controller) => controller.nextCheck));
      if (time > now) return now;
      controllers.find((controller) => controller.nextCheck === time)?.checkPods(time);
    }
  }

  #faultOf(template: PodTemplate): PodFault | undefined {
    return template.spec.containers.map(({ image }) => this.#imageFaults.get(image)).find(Boolean);
  }
}
