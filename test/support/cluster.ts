import { SimulatedCluster } from '../../src/adapters/simulated/cluster.ts';
import { DeploymentController } from '../../src/adapters/simulated/deployment-controller.ts';
import { SimulatedPod } from '../../src/adapters/simulated/pod.ts';
import { timestamp } from '../../src/adapters/simulated/store.ts';
import { Refusal } from '../../src/core/base/errors.ts';
import { digest } from '../../src/core/base/json.ts';
import { MINUTE, SECOND, toInstant } from '../../src/core/base/time.ts';
import { describeRef } from '../../src/core/kinds/objects.ts';

const BACKOFF = 10 * SECOND;
const LONGEST_BACKOFF = 5 * MINUTE;

/** How each fault shows in a pod's status, and in its warning event. */
const FAULTS = {
  crash: ({ name, container, failures }, time) => ({
    phase: 'Running',
    status: {
      restartCount: failures,
      state: { waiting: { reason: 'CrashLoopBackOff' } },
      lastState: { terminated: { reason: 'Error', exitCode: 1, finishedAt: timestamp(time) } },
    },
    reason: 'BackOff',
    message: `Back-off restarting failed container ${container} in pod ${name}`,
  }),
  'bad-image': ({ image }) => ({
    phase: 'Pending',
    status: { state: { waiting: { reason: 'ImagePullBackOff' } } },
    reason: 'Failed',
    message: `Failed to pull image "${image}": not found`,
  }),
  unready: () => ({
    phase: 'Running',
    status: { state: { running: {} } },
    reason: 'Unhealthy',
    message: 'Readiness probe failed: context deadline exceeded',
  }),
};

/** While it has a `fault`, it fails each of the kubelet's checks. */
class FalliblePod extends SimulatedPod {
  fault;
  /** It crashes for as long as it starts with one of these in its config. */
  fatalValues;
  #store;
  #failing;
  #failures = 0;
  #since;

  constructor(store, name, owner, time) {
    super(store, name, owner, time);
    this.#store = store;
    this.#since = time;
  }

  get summary() {
    return {
      ...super.summary,
      name: this.ref.name,
      container: this.owner.spec.template.spec.containers[0].name,
      crashing: this.#failing === 'crash',
      since: this.#since,
    };
  }

  check(time) {
    if (!this.fault) this.start();
    const isFatal = Object.values(this.summary.config).some((value) => this.fatalValues.has(value));
    const fault = (this.#failing = this.fault ?? (isFatal ? 'crash' : undefined));
    if (!fault) return super.check(time);
    if (this.#failures++ === 0) this.#since = time;
    this.ready = false;
    this.nextCheck = time + Math.min(BACKOFF * 2 ** this.#failures, LONGEST_BACKOFF);

    const count = this.#failures;
    const shown = FAULTS[fault]({ ...this.summary, failures: count }, time);
    const { phase, status, ...warning } = shown;
    const pod = this.#store.get(this.ref);
    pod.status.phase = phase;
    Object.assign(pod.status.conditions[0], {
      status: 'False',
      reason: 'ContainersNotReady',
      lastTransitionTime: timestamp(this.#since),
    });
    for (const each of pod.status.containerStatuses) Object.assign(each, { ready: false }, status);
    const { name, namespace, uid } = this.#store.save('Pod', pod, time).metadata;
    const event = {
      metadata: { name: `${name}.${digest([uid, warning])}`, namespace },
      involvedObject: { ...this.ref, uid },
      type: 'Warning',
      ...warning,
      count,
      lastTimestamp: timestamp(time),
      eventTime: null,
    };
    this.#store.save('Event', event, time);
  }
}

/** Its pods can fail. */
class TestController extends DeploymentController {
  #store;
  #imageFaults;
  #fatalValues;

  constructor(store, ref, imageFaults, fatalValues) {
    super(store, ref);
    this.#store = store;
    this.#fatalValues = fatalValues;
    this.#imageFaults = imageFaults;
  }

  newPod(name, owner, time) {
    const pod = new FalliblePod(this.#store, name, owner, time);
    const { containers } = owner.spec.template.spec;
    pod.fault = containers.map(({ image }) => this.#imageFaults.get(image)).find(Boolean);
    pod.fatalValues = this.#fatalValues;
    return pod;
  }

  hang(time) {
    for (const pod of this.pods) {
      pod.fault ??= 'unready';
      if (pod.ready) pod.check(time);
    }
    this.reconcile(time);
  }
}

/** The demo's cluster, with watches, logs, commands and ways to break it. */
export class TestCluster extends SimulatedCluster {
  /** Every command that was run. */
  commands = [];
  /** What running a command does. */
  onCommand = () => ({ exitCode: 0, output: '' });
  #imageFaults = new Map();
  #fatalValues = new Set();
  #logs = new Map();

  newController(ref) {
    return new TestController(this.store, ref, this.#imageFaults, this.#fatalValues);
  }

  async logs({ pod, container, previous = false, sinceTime = 0, tailLines, limitBytes }) {
    const statuses = (await this.get(pod))?.status?.containerStatuses;
    const status = statuses?.find(({ name }) => name === container);
    const crashed = status?.lastState?.terminated !== undefined;
    if (!status || (!crashed && (previous || status.state?.waiting))) return undefined;
    const lines = (this.#logs.get(describeRef(pod)) ?? [])
      .slice(tailLines === undefined ? 0 : -tailLines)
      .filter(({ at }) => at >= sinceTime)
      .map(({ at, text }) => `${toInstant(at)} ${text}\n`);
    return Buffer.from(lines.join('')).subarray(0, limitBytes).toString();
  }

  /** Adds a line to what a pod has printed. */
  print(pod, text) {
    const lines = this.#logs.get(describeRef(pod)) ?? [];
    lines.push({ at: this.catchUp(), text });
    this.#logs.set(describeRef(pod), lines);
  }

  watch(kind, namespace, keep) {
    return {
      read: () => {
        const version = String(this.catchUp());
        return { version, items: this.store.list(kind, namespace).flatMap((one) => keep(one)) };
      },
      stop: () => undefined,
    };
  }

  async exec(command) {
    if (!(await this.get(command.pod)))
      throw new Refusal(`${describeRef(command.pod)} does not exist.`);
    this.commands.push(command);
    return this.onCommand(command);
  }

  /** Every pod that starts with this image from now on has the fault: `crash`, `bad-image` or `unready`. */
  breakImage(image, fault) {
    this.catchUp();
    this.#imageFaults.set(image, fault);
  }

  /** A pod that starts with this value in its config crashes. */
  crashOn(value) {
    this.catchUp();
    this.#fatalValues.add(value);
  }

  /** The Deployment's present pods keep running, but are never ready again. */
  hang(ref) {
    this.controllers.get(describeRef(ref)).hang(this.catchUp());
  }
}
