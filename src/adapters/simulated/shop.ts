import { DAY, type Time } from '../../core/base/time.ts';
import type { ObjectRef } from '../../core/kinds/objects.ts';
import type { Clock } from '../../ports/clock.ts';
import { activeAlerts, SimulatedAlertmanager, type Notification } from './alertmanager.ts';
import { SimulatedCluster } from './cluster.ts';
import type { PodSummary } from './pod.ts';
import { SimulatedTelemetry } from './telemetry.ts';
import { Timeline } from './timeline.ts';

const SHOP_NAMESPACE = 'shop';

type ShopService = 'frontend' | 'checkout' | 'cart' | 'catalog' | 'payments' | 'search';

/** Each service, with those that it calls. */
const SHOP_CALLS: Record<ShopService, ShopService[]> = {
  frontend: ['cart', 'catalog', 'checkout'],
  checkout: ['cart', 'payments'],
  cart: [],
  catalog: [],
  payments: [],
  search: [],
};

type Defect = 'errors' | 'crash' | 'bad-image';

const SERVICES = Object.keys(SHOP_CALLS) as ShopService[];
const BASELINE_ERRORS = 0.001;
const DEFECT_ERRORS = 0.42;
const OUTSIDE_ERRORS = 0.3;
const CONTENDED_SATURATION = 0.97;

/** What bears on a service from outside the cluster, where no patch can reach. */
interface Conditions {
  load: number;
  brokenOutside: boolean;
  contended: boolean;
}

const CALM: Conditions = { load: 0.8, brokenOutside: false, contended: false };

export function shopRef(service: ShopService): ObjectRef<'Deployment'> {
  return { kind: 'Deployment', namespace: SHOP_NAMESPACE, name: service };
}

/** Six services on a simulated cluster. Signals follow from state, so only the right fix heals. */
export class SimulatedShop {
  readonly cluster: SimulatedCluster;
  readonly telemetry: SimulatedTelemetry;
  readonly #clock: Clock;
  readonly #start: Time;
  readonly #attenuation: number;
  readonly #alertmanager = new SimulatedAlertmanager();
  readonly #conditions = new Timeline<Partial<Record<ShopService, Conditions>>>({});
  readonly #noData = new Timeline(false);
  /** Every image that was ever released. */
  readonly #defects = new Map<string, Defect | undefined>();

  /**
   * `attenuation` is the share of a service's errors that its callers show. By default even a
   * total outage leaves them just under the alert's limit.
   */
  constructor(clock: Clock, { attenuation = 0.04 }: { attenuation?: number } = {}) {
    this.#clock = clock;
    this.#start = clock.now();
    this.#attenuation = attenuation;
    this.cluster = new SimulatedCluster(clock);
    this.telemetry = new SimulatedTelemetry(clock, {
      shop_error_ratio: (name, time) =>
        this.#isScraped(name, time) ? this.#errorRatio(name, time) : undefined,
      shop_saturation: (name, time) =>
        this.#isScraped(name, time) ? this.#saturation(name, time) : undefined,
    });
    for (const name of SERVICES) {
      const image = `shop/${name}:1.0.0`;
      const since = this.#start - 3 * DAY;
      this.#defects.set(image, undefined);
      this.cluster.deploy({ namespace: SHOP_NAMESPACE, name, image, replicas: 2, since });
    }
  }

  /** Starts a rollout. A defect belongs to the image, so it comes back whenever the image does. */
  release(service: ShopService, image: string, { defect }: { defect?: Defect } = {}): void {
    if (!this.#defects.has(image)) {
      this.#defects.set(image, defect);
      if (defect && defect !== 'errors') this.cluster.breakImage(image, defect);
    } else if (defect && defect !== this.#defects.get(image)) {
      throw new Error(`${image} was already released without that defect. Use a new tag.`);
    }
    this.cluster.edit(shopRef(service), ({ spec }) => {
      for (const container of spec.template.spec.containers.slice(0, 1)) container.image = image;
    });
  }

  /** Saturation is this load over the ready replicas. It starts at 0.8. */
  setLoad(service: ShopService, replicasWorthOfWork: number): void {
    this.#change(service, { load: replicasWorthOfWork });
  }

  /** Errors that no change to the cluster heals. */
  breakOutside(service: ShopService): void {
    this.#change(service, { brokenOutside: true });
  }

  /** Saturation that more replicas do not relieve. */
  lockContention(service: ShopService): void {
    this.#change(service, { contended: true });
  }

  /** Ends `breakOutside` and `lockContention`. */
  mend(service: ShopService): void {
    this.#change(service, { brokenOutside: false, contended: false });
  }

  /** The present pods keep running, but are unready until they are replaced. */
  hang(service: ShopService): void {
    this.cluster.hang(shopRef(service));
  }

  /** Queries fail. Samples are still taken, and alerts still fire. */
  telemetryDown(down = true): void {
    this.telemetry.down = down;
  }

  /** No samples are taken, which leaves a gap. Alerts on them resolve, though nothing has healed. */
  noData(missing = true): void {
    this.#noData.set(this.#clock.now(), missing);
  }

  /** Evaluates the alert rules now, and reports what began or ended since the last call. */
  notifications(): Notification[] {
    const now = this.#clock.now();
    const active = SERVICES.flatMap((name) => {
      const scraped = !this.#noData.at(now);
      const reading = {
        namespace: SHOP_NAMESPACE,
        name,
        errorRatio: scraped ? this.#errorRatio(name, now) : undefined,
        saturation: scraped ? this.#saturation(name, now) : undefined,
        pods: this.cluster.podsAt(shopRef(name), now),
      };
      return activeAlerts(reading, now);
    });
    return this.#alertmanager.notify(active, now);
  }

  #change(service: ShopService, change: Partial<Conditions>): void {
    const now = this.#clock.now();
    const changed = { ...this.#conditionsOf(service, now), ...change };
    this.#conditions.set(now, { ...this.#conditions.at(now), [service]: changed });
  }

  #conditionsOf(service: ShopService, time: Time): Conditions {
    return this.#conditions.at(time)[service] ?? CALM;
  }

  #isScraped(name: string, time: Time): name is ShopService {
    return Object.hasOwn(SHOP_CALLS, name) && !this.#noData.at(time);
  }

  #readyPods(service: ShopService, time: Time): PodSummary[] {
    return this.cluster.podsAt(shopRef(service), time).filter((pod) => pod.state === 'ready');
  }

  /** As callers see it: with no ready pod, every request fails. */
  #errorRatio(service: ShopService, time: Time): number | undefined {
    const ready = this.#readyPods(service, time);
    if (ready.length === 0) return time < this.#start ? undefined : 1;
    const defective = ready.filter((pod) => this.#defects.get(pod.image) === 'errors');
    const called = SHOP_CALLS[service].map((callee) => this.#errorRatio(callee, time) ?? 0);
    return Math.max(
      BASELINE_ERRORS,
      (DEFECT_ERRORS * defective.length) / ready.length,
      this.#conditionsOf(service, time).brokenOutside ? OUTSIDE_ERRORS : 0,
      this.#attenuation * Math.max(0, ...called),
    );
  }

  #saturation(service: ShopService, time: Time): number | undefined {
    const replicas = this.#readyPods(service, time).length;
    if (replicas === 0) return undefined;
    const { load, contended } = this.#conditionsOf(service, time);
    return Math.max(load / replicas, contended ? CONTENDED_SATURATION : 0);
  }
}
