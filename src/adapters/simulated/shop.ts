import { present } from '../../core/base/lists.ts';
import { DAY, type Time } from '../../core/base/time.ts';
import type { ObjectRef } from '../../core/kinds/objects.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Series, Telemetry } from '../../ports/telemetry.ts';
import { SimulatedAlertmanager, type ActiveAlert, type Notification } from './alertmanager.ts';
import { SimulatedCluster } from './cluster.ts';
import type { Reads } from './config.ts';
import type { PodSummary } from './pod.ts';
import { Timeline } from './timeline.ts';

/** A service's value at an instant, or `undefined` where there is no sample. */
type Metric = (service: string, time: Time) => number | undefined;

/** Answers `metric{service="name"}`. Anything else fails, so a mistyped query is never "no data". */
export function simulatedTelemetry(clock: Clock, metrics: Record<string, Metric>): Telemetry {
  const known = Object.keys(metrics).map((each) => `${each}{service="NAME"}`);
  const range: Telemetry['range'] = (query, span) => {
    const [, name = '', service = ''] = /^(\w+)\{service="([^"\\]*)"\}$/.exec(query) ?? [];
    const metric = Object.hasOwn(metrics, name) ? metrics[name] : undefined;
    if (!metric) {
      const only = known.join(' and ');
      return Promise.reject(new Error(`The simulated shop answers only ${only}, not: ${query}`));
    }
    if (span.step <= 0 || span.to < span.from) {
      return Promise.reject(new Error('A range needs a positive step, and must run forwards.'));
    }

    const samples: Series['samples'] = [];
    for (let at = span.from; at <= Math.min(span.to, clock.now()); at += span.step) {
      const value = metric(service, at);
      if (value !== undefined && Number.isFinite(value)) samples.push({ at, value });
    }
    const labels = { __name__: name, service };
    return Promise.resolve(samples.length > 0 ? [{ labels, samples }] : []);
  };
  return { range };
}

const SHOP_NAMESPACE = 'shop';

export type ShopService = 'frontend' | 'checkout' | 'cart' | 'catalog' | 'payments' | 'search';

/** Each service, with those that it calls. */
const SHOP_CALLS: Record<ShopService, ShopService[]> = {
  frontend: ['cart', 'catalog', 'checkout'],
  checkout: ['cart', 'payments'],
  cart: [],
  catalog: [],
  payments: [],
  search: [],
};

const SERVICES = Object.keys(SHOP_CALLS) as ShopService[];
const BASELINE_ERRORS = 0.001;
const DEFECT_ERRORS = 0.42;
const OUTSIDE_ERRORS = 0.3;
const CONTENDED_SATURATION = 0.97;
const ERROR_RATIO_LIMIT = 0.05;
const SATURATION_LIMIT = 0.9;

/** What bears on a service from outside the cluster, where no patch can reach. */
interface Conditions {
  load: number;
  brokenOutside: boolean;
  contended: boolean;
}

const CALM: Conditions = { load: 0.8, brokenOutside: false, contended: false };

function isService(name: string): name is ShopService {
  return Object.hasOwn(SHOP_CALLS, name);
}

export function shopRef(service: ShopService): ObjectRef<'Deployment'> {
  return { kind: 'Deployment', namespace: SHOP_NAMESPACE, name: service };
}

/** Six services on a simulated cluster. Signals follow from state, so only the right fix heals. */
export class SimulatedShop {
  readonly cluster: SimulatedCluster;
  readonly telemetry: Telemetry;
  readonly alertmanager: SimulatedAlertmanager;
  /** The share of a service's errors that its callers show. Even a total outage leaves them just under the alert's limit. */
  protected attenuation = 0.04;
  readonly #clock: Clock;
  readonly #start: Time;
  readonly #conditions = new Timeline<Partial<Record<ShopService, Conditions>>>({});
  readonly #defectiveImages = new Set<string>();

  constructor(
    clock: Clock,
    cluster = new SimulatedCluster(clock),
    reads: Partial<Record<ShopService, Reads>> = {},
  ) {
    this.#clock = clock;
    this.#start = clock.now();
    this.cluster = cluster;
    this.alertmanager = new SimulatedAlertmanager(clock);
    this.telemetry = simulatedTelemetry(clock, {
      shop_error_ratio: (name, time) => (isService(name) ? this.errorRatio(name, time) : undefined),
      shop_saturation: (name, time) => (isService(name) ? this.saturation(name, time) : undefined),
    });
    for (const name of SERVICES) {
      const image = `shop/${name}:1.0.0`;
      const since = this.#start - 3 * DAY;
      this.cluster.deploy({
        namespace: SHOP_NAMESPACE,
        name,
        image,
        replicas: 2,
        since,
        reads: reads[name],
      });
    }
  }

  /** Starts a rollout. A defect belongs to the image, so it comes back whenever the image does. */
  release(
    service: ShopService,
    image: string,
    { defect, manager }: { defect?: 'errors'; manager?: string } = {},
  ): void {
    if (defect === 'errors') this.#defectiveImages.add(image);
    this.cluster.edit(
      shopRef(service),
      ({ spec }) => {
        for (const container of spec.template.spec.containers.slice(0, 1)) container.image = image;
      },
      manager,
    );
  }

  /** Saturation is this load over the ready replicas. It starts at 0.8. */
  setLoad(service: ShopService, replicasWorthOfWork: number): void {
    this.change(service, { load: replicasWorthOfWork });
  }

  /** Errors that no change to the cluster heals. */
  breakOutside(service: ShopService): void {
    this.change(service, { brokenOutside: true });
  }

  /** Saturation that more replicas do not relieve. */
  lockContention(service: ShopService): void {
    this.change(service, { contended: true });
  }

  /** Evaluates the alert rules now, and reports what began or ended since the last call. */
  notifications(): Notification[] {
    const now = this.#clock.now();
    const active = SERVICES.flatMap((name) => this.activeAlerts(name, now));
    return this.alertmanager.notify(active);
  }

  /** The shop's alert rules. As in Prometheus, a rule with no data does not fire. */
  protected activeAlerts(name: ShopService, now: Time): ActiveAlert[] {
    const errorRatio = this.errorRatio(name, now) ?? 0;
    const saturation = this.saturation(name, now) ?? 0;
    // As under kube-prometheus, `service` and `job` name the exporter and not what is broken.
    const exporter = { service: 'shop-exporter', job: 'shop-exporter' };
    const target = { namespace: SHOP_NAMESPACE, deployment: name, ...exporter };
    return present(
      errorRatio > ERROR_RATIO_LIMIT && {
        labels: { alertname: 'HighErrorRate', severity: 'critical', ...target },
        summary: `${Math.round(errorRatio * 100)}% of requests to ${name} are failing.`,
      },
      saturation > SATURATION_LIMIT && {
        labels: { alertname: 'HighSaturation', severity: 'warning', ...target },
        summary: `${name} is at ${Math.round(saturation * 100)}% of its capacity.`,
      },
    );
  }

  protected change(service: ShopService, change: Partial<Conditions>): void {
    const now = this.#clock.now();
    const changed = { ...this.#conditionsOf(service, now), ...change };
    this.#conditions.set(now, { ...this.#conditions.at(now), [service]: changed });
  }

  #conditionsOf(service: ShopService, time: Time): Conditions {
    return this.#conditions.at(time)[service] ?? CALM;
  }

  #readyPods(service: ShopService, time: Time): PodSummary[] {
    return this.cluster.podsAt(shopRef(service), time).filter((pod) => pod.ready);
  }

  /** As callers see it: with no ready pod, every request fails. */
  protected errorRatio(service: ShopService, time: Time): number | undefined {
    const ready = this.#readyPods(service, time);
    if (ready.length === 0) return time < this.#start ? undefined : 1;
    const defective = ready.filter((pod) => this.#defectiveImages.has(pod.image));
    const called = SHOP_CALLS[service].map((callee) => this.errorRatio(callee, time) ?? 0);
    return Math.max(
      BASELINE_ERRORS,
      (DEFECT_ERRORS * defective.length) / ready.length,
      this.#conditionsOf(service, time).brokenOutside ? OUTSIDE_ERRORS : 0,
      this.attenuation * Math.max(0, ...called),
    );
  }

  protected saturation(service: ShopService, time: Time): number | undefined {
    const replicas = this.#readyPods(service, time).length;
    if (replicas === 0) return undefined;
    const { load, contended } = this.#conditionsOf(service, time);
    return Math.max(load / replicas, contended ? CONTENDED_SATURATION : 0);
  }
}
