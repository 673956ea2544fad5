import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Duration, Time } from '../base/time.ts';
import type { Host } from '../incident/cascade.ts';
import type { Incident } from '../incident/fold.ts';
import { isHeard } from '../incident/status.ts';
import { describeRef } from '../kinds/objects.ts';
import type { Located } from './intake.ts';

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
export class Destination {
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
