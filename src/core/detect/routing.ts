import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Duration, Time } from '../base/time.ts';
import { deepestFirst, joins, servicesOf, type Calls, type Host } from '../incident/cascade.ts';
import type { Incident } from '../incident/fold.ts';
import { isHeard } from '../incident/status.ts';
import { describeRef } from '../kinds/objects.ts';
import { incidentKey, type Located, type Location } from './intake.ts';

/** Limit: Open incidents hold this many signals in memory. A busy incident's further signals go to its `surplus/` folder. */
export const MAX_HELD = 100_000;

/** Past that, an incident in which so many fire learns nothing from another of their severity. */
const ENOUGH_FIRING = 20;

// Every commit costs what is open, so without a limit a flood of distinct alerts would slow the one that matters.
/** Limit: With this many incidents open, further info alerts share one. Warnings have 200 more, and critical alerts 400. */
const MAX_OPEN = 1200;
const MORE_BY_SEVERITY = { info: 0, warning: 200, critical: 400 };

/** Only an incident with a service can get a fix. */
const MORE_FOR_SERVICES = 100;

const KIND = 'Overflow';

/** The incident that a signal shares with the others of its severity, if there is no room for its own. */
export function overflowFor(
  { signal, service, about }: Located,
  open: number,
): Location | undefined {
  const most = MAX_OPEN + MORE_BY_SEVERITY[signal.severity] + (service ? MORE_FOR_SERVICES : 0);
  if (open < most || about?.kind === KIND) return undefined;
  return {
    about: { kind: KIND, namespace: '', name: `${signal.severity}-overflow` },
    unmatched: `${most} incidents were open, so further ${signal.severity} alerts share this one`,
  };
}

/** Causes before their effects, so that callers find the incident of what they call. */
export function inFilingOrder(reports: Located[], calls: Calls): Located[] {
  const order = deepestFirst(servicesOf(reports), calls);
  const ranks = new Map(order.map(({ workload }, rank) => [describeRef(workload), rank]));
  return reports
    .map((report) => ({
      report,
      rank: (report.service && ranks.get(describeRef(report.service.workload))) ?? 0,
    }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ report }) => report);
}

/** One service's signals in one incident. */
interface Share {
  first: Signal;
  /** Those that fire, by the window in which they began, and then by fingerprint. */
  firing: Map<number, Map<string, Signal>>;
}

/**
 * An incident that is open, or is about to be, and what is to be added to it. No question that is
 * asked for each report goes through all of its signals.
 */
class Destination {
  readonly key: string;
  readonly open?: Incident;
  /** The report that opens it, if it is not open yet. */
  readonly opener?: Located;
  readonly added: Located[] = [];
  /** Signals for which there is no room among those that are held. */
  readonly surplus: Signal[] = [];
  /** How many of its signals fire, at each severity. */
  readonly firing = { critical: 0, warning: 0, info: 0 };
  readonly #window: Duration;
  readonly #latest = new Map<string, Signal>();
  readonly #shares = new Map<string, Share>();
  #aboveInfo = 0;

  constructor(key: string, from: { open?: Incident; opener?: Located }, window: Duration) {
    this.key = key;
    this.open = from.open;
    this.opener = from.opener;
    this.#window = window;
  }

  /** The latest word on each fingerprint. */
  get signals(): Signal[] {
    return [...this.#latest.values()];
  }

  get isOnlyInfo(): boolean {
    return this.#aboveInfo === 0;
  }

  put(signal: Signal): void {
    const { fingerprint } = signal;
    const before = this.#latest.get(fingerprint);
    if (before) this.#peersOf(before)?.delete(fingerprint);
    const peers = this.#peersOf(signal);
    if (signal.endedAt === undefined) peers?.set(fingerprint, signal);
    if (before && before.severity !== 'info') this.#aboveInfo--;
    if (signal.severity !== 'info') this.#aboveInfo++;
    if (before && before.endedAt === undefined) this.firing[before.severity]--;
    if (signal.endedAt === undefined) this.firing[signal.severity]++;
    this.#latest.set(fingerprint, signal);
  }

  /** Whether a signal fires on the service that began within the window of `time`. */
  firesNear({ workload }: ServiceRef, time: Time): boolean {
    const share = this.#shares.get(describeRef(workload));
    return share !== undefined && this.#near(share, time, () => true).length > 0;
  }

  /** With just the signals that say which services it has, and which of them began near `time`. */
  asHostAt(time: Time): Host {
    const signals = [...this.#shares.values()].flatMap((share) => [
      { ...share.first, endedAt: time },
      ...this.#near(share, time, isHeard),
    ]);
    const targets = (this.open?.attempts ?? []).flatMap(
      ({ diagnosis }) => (diagnosis?.choice && diagnosis.hypotheses[0]?.service) ?? [],
    );
    return { signals, targets };
  }

  #slotOf(time: Time): number {
    return Math.floor(time / (this.#window || 1));
  }

  #peersOf(signal: Signal): Map<string, Signal> | undefined {
    if (!signal.service) return undefined;
    const [name, slot] = [describeRef(signal.service.workload), this.#slotOf(signal.startedAt)];
    const share: Share = this.#shares.get(name) ?? { first: signal, firing: new Map() };
    const peers = share.firing.get(slot) ?? new Map<string, Signal>();
    this.#shares.set(name, share);
    share.firing.set(slot, peers);
    return peers;
  }

  /** One such signal, or none. */
  #near({ firing }: Share, time: Time, counts: (signal: Signal) => boolean): Signal[] {
    for (const offset of this.#window > 0 ? [0, -1, 1] : []) {
      for (const signal of firing.get(this.#slotOf(time) + offset)?.values() ?? [])
        if (Math.abs(signal.startedAt - time) < this.#window && counts(signal)) return [signal];
    }
    return [];
  }
}

/** Decides which incident each signal belongs to. */
export class Router {
  readonly #environment: string;
  readonly #calls: Calls;
  readonly #window: Duration;
  readonly #byKey = new Map<string, Destination>();
  readonly #byFingerprint = new Map<string, { to: Destination; signal: Signal }>();
  readonly #byService = new Map<string, { service: ServiceRef; hosts: Set<Destination> }>();
  /** Where two could take a signal, the older does. */
  readonly #order = new Map<Destination, number>();

  constructor(environment: string, open: Incident[], calls: Calls, window: Duration) {
    this.#environment = environment;
    this.#calls = calls;
    this.#window = window;
    for (const incident of open.toSorted((a, b) => a.opening.at - b.opening.at)) {
      const to = this.#open(incident.opening.key, { open: incident });
      for (const signal of incident.signals) this.#hold(to, signal);
    }
  }

  /** Those that something was added to. */
  get changed(): Destination[] {
    return [...this.#byKey.values()].filter(
      ({ added, surplus }) => added.length + surplus.length > 0,
    );
  }

  /** The latest word on a fingerprint in any open incident. */
  held(fingerprint: string): Signal | undefined {
    return this.#byFingerprint.get(fingerprint)?.signal;
  }

  add(report: Located): void {
    const { signal } = report;
    const key = incidentKey(this.#environment, report, signal);
    const own = this.#byKey.get(key);
    // An incident that only a lasting `info` keeps open must not take a service out of a cascade.
    const to =
      this.#holder(signal) ?? (own?.isOnlyInfo === false ? own : (this.#host(report) ?? own));
    const chosen = to ?? this.#open(key, { opener: report });
    const isFull = this.#byFingerprint.size >= MAX_HELD && !this.held(signal.fingerprint);
    if (isFull && chosen.firing[signal.severity] >= ENOUGH_FIRING) {
      chosen.surplus.push(signal);
      return;
    }
    chosen.added.push(report);
    this.#hold(chosen, signal);
  }

  #open(key: string, from: { open?: Incident; opener?: Located }): Destination {
    const to = new Destination(key, from, this.#window);
    this.#byKey.set(key, to);
    this.#order.set(to, this.#order.size);
    return to;
  }

  #hold(to: Destination, signal: Signal): void {
    const { fingerprint, service, startedAt } = signal;
    to.put(signal);
    if (startedAt >= (this.held(fingerprint)?.startedAt ?? -Infinity))
      this.#byFingerprint.set(fingerprint, { to, signal });
    if (!service) return;
    const name = describeRef(service.workload);
    const found = this.#byService.get(name) ?? { service, hosts: new Set() };
    found.hosts.add(to);
    this.#byService.set(name, found);
  }

  /** A signal ends, and flaps, where it began. */
  #holder({ fingerprint, startedAt }: Signal): Destination | undefined {
    const held = this.#byFingerprint.get(fingerprint);
    return startedAt - (held?.signal.endedAt ?? Infinity) <= this.#window ? held?.to : undefined;
  }

  #host({ service, signal: { startedAt } }: Located): Destination | undefined {
    if (!service) return undefined;
    const inOrder = (hosts: Iterable<Destination>): Destination[] =>
      [...new Set(hosts)].sort((a, b) => (this.#order.get(a) ?? 0) - (this.#order.get(b) ?? 0));
    const own = this.#byService.get(describeRef(service.workload))?.hosts ?? [];
    const firing = inOrder(own).find((host) => host.firesNear(service, startedAt));
    if (firing) return firing;
    const neighbours = [...this.#byService.values()]
      .filter(({ service: other }) => this.#calls(service, other) || this.#calls(other, service))
      .flatMap(({ hosts }) => [...hosts]);
    return inOrder(neighbours).find((host) =>
      joins(host.asHostAt(startedAt), { service, startedAt }, this.#calls, this.#window),
    );
  }
}
