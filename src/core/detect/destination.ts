import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Duration, Time } from '../base/time.ts';
import type { Host } from '../incident/cascade.ts';
import type { Incident } from '../incident/fold.ts';
import { isNewProblem, newsAt, SAME_ONSET, symptomKey } from '../incident/problem.ts';
import { isHeard } from '../incident/status.ts';
import { describeRef } from '../kinds/objects.ts';
import type { Located } from './intake.ts';

/** One service's signals in one incident. */
interface Share {
  first: Signal;
  /** Those that fire, by the window in which they began, and then by fingerprint. */
  firing: Map<number, Map<string, Signal>>;
}

function noteSymptom(firedAt: Map<string, Time>, signal: Signal): Map<string, Time> {
  const key = symptomKey(signal);
  return firedAt.set(key, Math.max(firedAt.get(key) ?? -Infinity, signal.endedAt ?? Infinity));
}

/**
 * An incident that is open, is about to be, or has left background firing, and what is to be added to
 * it. No question that is asked for each report goes through all of its signals.
 */
export class Destination {
  readonly subject: string;
  readonly stored?: Incident;
  /** The report that opens it, if it is not stored yet. */
  readonly opener?: Located;
  readonly added: Located[] = [];
  /** Signals for which there is no room among those that are held. */
  readonly surplus: Signal[] = [];
  /** How many of its signals fire, at each severity. */
  readonly firing = { critical: 0, warning: 0, info: 0 };
  /** Whether it has had anything above `info`. */
  isSerious = false;
  readonly #window: Duration;
  readonly #latest = new Map<string, Signal>();
  readonly #shares = new Map<string, Share>();
  /** When each symptom last fired. Few incidents are asked, so it is made at the first question. */
  #symptoms?: Map<string, Time>;
  #newsAt = -Infinity;

  constructor(subject: string, from: { stored?: Incident; opener?: Located }, window: Duration) {
    this.subject = subject;
    this.stored = from.stored;
    this.opener = from.opener;
    this.#window = window;
  }

  /** The latest word on each fingerprint. */
  get signals(): Signal[] {
    return [...this.#latest.values()];
  }

  /** It takes no more than word of its background. */
  get isOver(): boolean {
    return (this.stored?.recovery ?? this.stored?.resolution) !== undefined;
  }

  put(signal: Signal): void {
    const { fingerprint } = signal;
    const before = this.#latest.get(fingerprint);
    if (before) this.#peersOf(before)?.delete(fingerprint);
    const peers = this.#peersOf(signal);
    if (signal.endedAt === undefined) peers?.set(fingerprint, signal);
    this.isSerious ||= signal.severity !== 'info';
    this.#newsAt = Math.max(this.#newsAt, newsAt(signal));
    if (this.#symptoms) noteSymptom(this.#symptoms, signal);
    if (before && before.endedAt === undefined) this.firing[before.severity]--;
    if (signal.endedAt === undefined) this.firing[signal.severity]++;
    this.#latest.set(fingerprint, signal);
  }

  /** Whether a symptom that it has not had yet is part of its problem. */
  takes(signal: Signal): boolean {
    if (this.isOver) return false;
    return signal.startedAt - this.#newsAt <= SAME_ONSET || !isNewProblem(signal, this.signals);
  }

  /** Whether it has this symptom on another pod, or had until a moment before. */
  hasSymptom(signal: Signal): boolean {
    const key = symptomKey(signal);
    if (key === signal.fingerprint) return false;
    this.#symptoms ??= this.signals.reduce(noteSymptom, new Map<string, Time>());
    return signal.startedAt - (this.#symptoms.get(key) ?? -Infinity) <= this.#window;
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
    const targets = (this.stored?.attempts ?? []).flatMap(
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
