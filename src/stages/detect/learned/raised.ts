import type { ServiceRef, Signal } from '../../../core/api/v1/incident.ts';
import { MINUTE, type Duration, type Time } from '../../../core/base/time.ts';

/** A workload that is deleted and made again is back sooner than this. */
const GONE_FOR_GOOD: Duration = 10 * MINUTE;

export interface Entry {
  signal: Signal;
  /**
   * `sent`: on its way to an incident. `shown`: an open incident has it.
   * `dismissed`: a person resolved that incident while it was firing.
   */
  status: 'sent' | 'shown' | 'dismissed';
}

/** What a source has said is firing, kept in step with what the incidents show. */
export class RaisedSignals {
  readonly #entries = new Map<string, Entry>();
  /** An incident goes on showing a signal until its end has left the spool. */
  readonly #ending = new Map<string, Time>();
  #goneSince = new Map<string, Time>();
  #updates: Signal[] = [];

  /** The incidents remember the rest. */
  constructor(dismissed: Signal[] = []) {
    for (const signal of dismissed)
      this.#entries.set(signal.fingerprint, { signal, status: 'dismissed' });
  }

  /** Gives the signals that a person has dismissed since the last call. */
  follow(firing: Signal[]): Signal[] {
    const shown = new Set(firing.map(({ fingerprint }) => fingerprint));
    for (const fingerprint of this.#ending.keys())
      if (!shown.has(fingerprint)) this.#ending.delete(fingerprint);
    for (const signal of firing) {
      if (signal.startedAt <= (this.#ending.get(signal.fingerprint) ?? -Infinity)) continue;
      const sent = this.#entries.get(signal.fingerprint);
      if (sent?.status === 'sent' && signal.startedAt < sent.signal.startedAt) continue;
      this.#entries.set(signal.fingerprint, { signal, status: 'shown' });
    }
    const gone = this.entries().filter(
      ({ signal, status }) => status === 'shown' && !shown.has(signal.fingerprint),
    );
    for (const entry of gone) entry.status = 'dismissed';
    return gone.map(({ signal }) => signal);
  }

  get(fingerprint: string): Entry | undefined {
    return this.#entries.get(fingerprint);
  }

  entries(): Entry[] {
    return [...this.#entries.values()];
  }

  dismissed(): Signal[] {
    return this.entries().flatMap(({ signal, status }) => (status === 'dismissed' ? signal : []));
  }

  raise(signal: Signal): void {
    this.#entries.set(signal.fingerprint, { signal, status: 'sent' });
    this.#updates.push(signal);
  }

  /** An end from before the signal began, as when history is read again, is some earlier one's. */
  end(fingerprint: string, at: Time, how?: Pick<Signal, 'unwatched'>): void {
    const entry = this.#entries.get(fingerprint);
    if (!entry || at < entry.signal.startedAt) return;
    this.#entries.delete(fingerprint);
    if (entry.status === 'dismissed') return;
    this.#ending.set(fingerprint, entry.signal.startedAt);
    this.#updates.push({ ...entry.signal, ...how, endedAt: at });
  }

  /** Ends the signals of services that have stayed gone, which no data will ever end. Gives those services. */
  endGone(isGone: (service: ServiceRef) => boolean, at: Time): ServiceRef[] {
    const [before, ended] = [this.#goneSince, [] as ServiceRef[]];
    this.#goneSince = new Map();
    for (const { signal } of this.entries()) {
      if (!signal.service || !isGone(signal.service)) continue;
      const since = before.get(signal.fingerprint) ?? at;
      this.#goneSince.set(signal.fingerprint, since);
      if (at < since + GONE_FOR_GOOD) continue;
      this.end(signal.fingerprint, at, { unwatched: true });
      ended.push(signal.service);
    }
    return ended;
  }

  /** What began and ended since the last call. */
  take(): Signal[] {
    return this.#updates.splice(0);
  }
}
