import { shopRef, SimulatedShop } from '../../src/adapters/simulated/shop.ts';
import { Timeline } from '../../src/adapters/simulated/timeline.ts';
import { formatDuration, SECOND } from '../../src/core/base/time.ts';
import { TestCluster } from './cluster.ts';

const UNREADY_LIMIT = 30 * SECOND;
const EXPORTER = { service: 'kube-state-metrics', job: 'kube-state-metrics' };

function podAlerts(namespace, { name, container, ready, crashing, since }, now) {
  const labels = { namespace, pod: name, ...EXPORTER, severity: 'warning' };
  const subject = `Pod ${namespace}/${name}`;
  if (crashing)
    return {
      labels: { alertname: 'KubePodCrashLooping', container, ...labels },
      summary: `${subject} is in waiting state (reason: "CrashLoopBackOff").`,
    };
  if (ready || now - since < UNREADY_LIMIT) return [];
  return {
    labels: { alertname: 'KubePodNotReady', ...labels },
    summary: `${subject} has not been ready for ${formatDuration(now - since)}.`,
  };
}

/** The demo's shop, with pods that can fail, alerts about them, and telemetry that can go missing. */
export class TestShop extends SimulatedShop {
  #clock;
  #down = false;
  #noData = new Timeline(false);
  /** Of every image that was ever released. */
  #defects = new Map();

  constructor(clock, { attenuation } = {}) {
    super(clock, new TestCluster(clock));
    this.#clock = clock;
    this.attenuation = attenuation ?? this.attenuation;
    const { range } = this.telemetry;
    this.telemetry.range = (...args) =>
      this.#down ? Promise.reject(new Error('The simulated telemetry is down.')) : range(...args);
  }

  /** A defect may also be `crash` or `bad-image`. */
  release(service, image, { defect, manager } = {}) {
    this.#defects.set(`shop/${service}:1.0.0`, undefined);
    if (!this.#defects.has(image)) this.#defects.set(image, defect);
    if (defect && defect !== this.#defects.get(image))
      throw new Error(`${image} was already released without that defect. Use a new tag.`);
    if (defect && defect !== 'errors') this.cluster.breakImage(image, defect);
    super.release(service, image, { defect, manager });
  }

  /** Ends `breakOutside` and `lockContention`. */
  mend(service) {
    this.change(service, { brokenOutside: false, contended: false });
  }

  /** The present pods keep running, but are unready until they are replaced. */
  hang(service) {
    this.cluster.hang(shopRef(service));
  }

  /** Queries fail. Samples are still taken, and alerts still fire. */
  telemetryDown(down = true) {
    this.#down = down;
  }

  /** No samples are taken, which leaves a gap. Alerts on them resolve, though nothing has healed. */
  noData(missing = true) {
    this.#noData.set(this.#clock.now(), missing);
  }

  errorRatio(service, time) {
    return this.#noData.at(time) ? undefined : super.errorRatio(service, time);
  }

  saturation(service, time) {
    return this.#noData.at(time) ? undefined : super.saturation(service, time);
  }

  activeAlerts(service, now) {
    const ref = shopRef(service);
    const ofPods = this.cluster
      .podsAt(ref, now)
      .flatMap((pod) => podAlerts(ref.namespace, pod, now));
    return [...super.activeAlerts(service, now), ...ofPods];
  }
}
