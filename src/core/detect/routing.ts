import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Duration } from '../base/time.ts';
import { deepestFirst, joins, servicesOf, type Calls } from '../incident/cascade.ts';
import type { Incident } from '../incident/fold.ts';
import { describeRef } from '../kinds/objects.ts';
import { Destination } from './destination.ts';
import { bare, subjectIn, subjectKey, type Located, type Location } from './intake.ts';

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

/** Decides which incident each signal belongs to. */
export class Router {
  readonly #environment: string;
  readonly #calls: Calls;
  readonly #window: Duration;
  /** With its place in the order of opening. Where two could take a signal, the older does. */
  readonly #all = new Map<Destination, number>();
  /** By subject, of those that are not over. */
  readonly #newest = new Map<string, Destination>();
  readonly #byFingerprint = new Map<string, { to: Destination; signal: Signal }>();
  readonly #byService = new Map<string, { service: ServiceRef; hosts: Set<Destination> }>();

  /** Of an incident that is over, `incidents` has only the background that it has left firing. */
  constructor(environment: string, incidents: Incident[], calls: Calls, window: Duration) {
    this.#environment = environment;
    this.#calls = calls;
    this.#window = window;
    for (const stored of incidents.toSorted((a, b) => a.opening.at - b.opening.at)) {
      const to = this.#open(subjectIn(stored.opening.key), { stored });
      for (const signal of stored.signals) this.#hold(to, signal);
    }
  }

  /** Those that something was added to. */
  get changed(): Destination[] {
    return [...this.#all.keys()].filter(({ added, surplus }) => added.length + surplus.length > 0);
  }

  /** The latest word on a fingerprint in any of the incidents. */
  held(fingerprint: string): Signal | undefined {
    return this.#byFingerprint.get(fingerprint)?.signal;
  }

  add(report: Located): void {
    const { signal } = report;
    const to = this.#holder(report) ?? this.#choose(report);
    const isFull = this.#byFingerprint.size >= MAX_HELD && !this.held(signal.fingerprint);
    if (isFull && to.firing[signal.severity] >= ENOUGH_FIRING) {
      to.surplus.push(signal);
      return;
    }
    to.added.push(report);
    this.#hold(to, signal);
  }

  #choose(report: Located): Destination {
    const { signal } = report;
    const subject = subjectKey(this.#environment, report, signal);
    const newest = this.#newest.get(subject);
    const own = newest?.takes(signal) ? newest : undefined;
    // A rollout gives a noisy alert new fingerprints, which must not follow the harm into its incident.
    const isAgain = this.#byFingerprint.has(signal.fingerprint);
    const alike = this.#hostsOf(isAgain ? undefined : report.service).find(
      (host) => host !== own && host.hasSymptom(signal) && !own?.hasSymptom(signal),
    );
    // An incident that has only an `info` must not take a service out of a cascade.
    const to = alike ?? (own?.isSerious ? own : (this.#host(report) ?? own));
    return to ?? this.#open(subject, { opener: report });
  }

  #open(subject: string, from: { stored?: Incident; opener?: Located }): Destination {
    const to = new Destination(subject, from, this.#window);
    this.#all.set(to, this.#all.size);
    if (!to.isOver) this.#newest.set(subject, to);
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

  /** A signal ends, and flaps, where it began. But one that starts anew is background no longer. */
  #holder(report: Located): Destination | undefined {
    const { fingerprint, startedAt } = report.signal;
    const { to, signal } = this.#byFingerprint.get(fingerprint) ?? {};
    if (!to || !signal) return undefined;
    if (!to.isOver)
      return startedAt - (signal.endedAt ?? Infinity) <= this.#window ? to : undefined;
    if (signal.endedAt !== undefined) return undefined;
    if (startedAt === signal.startedAt) return to;
    // The end of the last episode was lost, and nothing else would free the incident of it.
    const ended = { ...bare(signal), endedAt: startedAt };
    to.added.push({ ...report, signal: ended });
    to.put(ended);
    return undefined;
  }

  #inOrder(hosts: Iterable<Destination>): Destination[] {
    return [...new Set(hosts)].sort((a, b) => (this.#all.get(a) ?? 0) - (this.#all.get(b) ?? 0));
  }

  #hostsOf(service: ServiceRef | undefined): Destination[] {
    return this.#inOrder(
      (service && this.#byService.get(describeRef(service.workload))?.hosts) ?? [],
    );
  }

  #host({ service, signal: { startedAt } }: Located): Destination | undefined {
    if (!service) return undefined;
    const firing = this.#hostsOf(service).find(
      (host) => !host.isOver && host.firesNear(service, startedAt),
    );
    if (firing) return firing;
    const neighbours = [...this.#byService.values()]
      .filter(({ service: other }) => this.#calls(service, other) || this.#calls(other, service))
      .flatMap(({ hosts }) => [...hosts].filter(({ isOver }) => !isOver));
    return this.#inOrder(neighbours).find((host) =>
      joins(host.asHostAt(startedAt), { service, startedAt }, this.#calls, this.#window),
    );
  }
}
