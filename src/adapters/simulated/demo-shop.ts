import { SECOND, toInstant, toTime, type Time } from '../../core/base/time.ts';
import type { LogRequest } from '../../core/kinds/cluster-reader.ts';
import type { Clock } from '../../ports/clock.ts';
import { SimulatedCluster } from './cluster.ts';
import { shopRef, SimulatedShop, type ShopService } from './shop.ts';

const SETTINGS = { kind: 'ConfigMap', namespace: 'shop', name: 'checkout-settings' } as const;
const FILE = 'settings.json';
const TAX_MODES = ['inclusive', 'exclusive'];
const BAD_SETTING_ERRORS = 0.6;
const LOG_EVERY = 5 * SECOND;

function settingsWith(mode: string): Record<string, string> {
  const database = 'postgres://checkout:not-for-git@db/shop';
  return { [FILE]: JSON.stringify({ currency: 'EUR', tax: { mode }, database }, null, 2) };
}

function taxModeIn(config: Record<string, string> | undefined): string | undefined {
  const text = config?.[FILE];
  return text === undefined ? undefined : (JSON.parse(text) as { tax: { mode: string } }).tax.mode;
}

/** Checkout reads its settings for each request. It and payments log how each went. */
class DemoCluster extends SimulatedCluster {
  providerFailsAt = Infinity;
  readonly #clock: Clock;

  constructor(clock: Clock) {
    super(clock);
    this.#clock = clock;
    const { namespace, name } = SETTINGS;
    this.put(
      'ConfigMap',
      { metadata: { namespace, name }, data: settingsWith('inclusive') },
      'helm',
    );
  }

  /** The tax mode that checkout has at `time`, if it is one that it cannot use. */
  badModeAt(time: Time): string | undefined {
    const mode = taxModeIn(this.podsAt(shopRef('checkout'), time)[0]?.config);
    return mode === undefined || TAX_MODES.includes(mode) ? undefined : mode;
  }

  #lineAt(time: Time, container: string): string {
    if (container === 'payments')
      return time < this.providerFailsAt
        ? 'INFO card charged'
        : 'ERROR request to https://cards.example.com/charge failed: status 503';
    const mode = this.badModeAt(time);
    return mode === undefined
      ? 'INFO order priced'
      : `ERROR cannot price order: unknown tax mode "${mode}"`;
  }

  override async logs(request: LogRequest): Promise<string | undefined> {
    const [pod, quiet] = [await this.get(request.pod), await super.logs(request)];
    const { container } = request;
    if (!pod || quiet === undefined || !['checkout', 'payments'].includes(container)) return quiet;
    const from = Math.max(request.sinceTime ?? 0, toTime(pod.metadata.creationTimestamp));
    const lines = [];
    const most = request.tailLines ?? Infinity;
    const last = Math.floor(this.#clock.now() / LOG_EVERY) * LOG_EVERY;
    for (let at = last; at >= from && lines.length < most; at -= LOG_EVERY)
      lines.push(`${toInstant(at)} ${this.#lineAt(at, container)}\n`);
    return lines.reverse().join('').slice(0, request.limitBytes);
  }
}

/** The shop, with a ConfigMap that can be edited badly. */
export class DemoShop extends SimulatedShop {
  readonly #cluster: DemoCluster;

  constructor(clock: Clock) {
    const cluster = new DemoCluster(clock);
    super(clock, cluster, { checkout: { live: SETTINGS.name } });
    this.#cluster = cluster;
  }

  breakProvider(at: Time): void {
    this.#cluster.providerFailsAt = at;
    this.breakOutside('payments');
  }

  setTaxMode(mode: string): void {
    this.cluster.edit(SETTINGS, (map) => (map.data = settingsWith(mode)), 'kubectl-edit');
  }

  async taxMode(): Promise<string | undefined> {
    return taxModeIn((await this.cluster.get(SETTINGS))?.data);
  }

  protected override errorRatio(service: ShopService, time: Time): number | undefined {
    const isBad = service === 'checkout' && this.#cluster.badModeAt(time) !== undefined;
    return isBad ? BAD_SETTING_ERRORS : super.errorRatio(service, time);
  }
}
