import type { IncidentEvent, Opening, Signal } from '../api/v1/incident.ts';
import type { Time } from '../base/time.ts';

/** The latest word on a fingerprint. It is `silenced` while planned work or a silence covers it. */
export type KnownSignal = Signal & {
  recordedAt: Time;
  /** For one that was quiet from its start: when it was first heard, which is Infinity until it is. */
  heardAt?: Time;
};

/** Every word on every signal, in the order that they were recorded. */
export function allReported(opening: Opening, events: IncidentEvent[]): Signal[] {
  return [opening, ...events].flatMap((event) => ('signals' in event ? event.signals : []));
}

/** The latest word on each fingerprint, after these events. */
export function latestSignals(opening: Opening, events: IncidentEvent[]): KnownSignal[] {
  const signals = new Map<string, KnownSignal>();
  /** Once a quiet event has spoken of a fingerprint, no report of it says otherwise. */
  const marks = new Map<string, Pick<KnownSignal, 'silenced' | 'heardAt'>>();
  for (const event of [opening, ...events]) {
    for (const signal of 'signals' in event ? event.signals : [])
      signals.set(signal.fingerprint, { ...signal, recordedAt: event.at });
    if (!('heard' in event)) continue;
    const from = Math.min(...event.why.map((quiet) => quiet.from));
    for (const fingerprint of event.silenced) {
      const wasHeard = (signals.get(fingerprint)?.startedAt ?? from) < from;
      const { heardAt } = marks.get(fingerprint) ?? { heardAt: wasHeard ? undefined : Infinity };
      marks.set(fingerprint, { silenced: true, heardAt });
    }
    for (const fingerprint of event.heard) {
      const heardAt = marks.get(fingerprint)?.heardAt;
      marks.set(fingerprint, {
        silenced: undefined,
        heardAt: heardAt === Infinity ? event.at : heardAt,
      });
    }
  }
  return [...signals.values()].map((signal) =>
    Object.assign(signal, marks.get(signal.fingerprint)),
  );
}
