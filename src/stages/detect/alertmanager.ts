import { z } from 'zod';
import type { Signal } from '../../core/api/v1/incident.ts';
import { count } from '../../core/base/text.ts';
import { HOUR, type Time } from '../../core/base/time.ts';
import type { AlertmanagerSettings } from '../../core/config/alert-sources.ts';
import { whyDropped } from '../../core/detect/drops.ts';
import { isWithin, subjectOf } from '../../core/detect/subject.ts';
import type { AlertBoard, Alertmanager } from '../../ports/alertmanager.ts';
import type { Clock } from '../../ports/clock.ts';
import { reminders, type Source, type SourceKind, type SourcePorts } from './source.ts';

/** The fingerprints that the Alertmanager at `url` has been seen to hold. */
const Saved = z.object({ url: z.string(), seen: z.array(z.string()) });

/** How long an alert that has left the board is remembered, in case its webhook is still to be filed. */
const REMEMBERED = HOUR;

/** The Prometheus Operator calls a receiver `namespace/config/name`. */
function hasReceiver(names: string[], receiver: string): boolean {
  return names.some((name) => name === receiver || name.endsWith(`/${receiver}`));
}

/** Where Alertmanager and the open incidents disagree, as the signals that would settle it. */
function differences(
  board: AlertBoard,
  firing: Signal[],
  seen: ReadonlyMap<string, Time>,
  { receiver, warmUp }: AlertmanagerSettings,
  now: Time,
): Signal[] {
  const present = new Set(board.alerts.map(({ signal }) => signal.fingerprint));
  const recorded = new Set(firing.map(({ fingerprint }) => fingerprint));
  const begun = board.alerts
    .filter(({ signal }) => !signal.silenced && !recorded.has(signal.fingerprint))
    .filter(({ receivers }) => hasReceiver(receivers, receiver))
    .map(({ signal }) => signal);
  // After a restart it knows nothing until Prometheus tells it again, and absent is not recovered.
  // What it never held may be another Alertmanager's, and only that one's webhook can end it.
  const ended = firing
    .filter(({ fingerprint }) => seen.has(fingerprint))
    .filter(({ fingerprint }) => board.age >= warmUp && !present.has(fingerprint))
    .map((signal) => ({ ...signal, endedAt: Math.max(now, signal.startedAt) }));
  return [...begun, ...ended];
}

function poll(
  alertmanager: Alertmanager,
  settings: AlertmanagerSettings & { url: string },
  counts: (signal: Signal) => boolean,
  clock: Clock,
  saved: unknown,
): Source {
  const { url } = settings;
  const earlier = Saved.safeParse(saved).data;
  const seen = new Map((earlier?.url === url ? earlier.seen : []).map((one) => [one, clock.now()]));
  const due = reminders();
  const keyOf = ({ fingerprint, endedAt }: Signal): string => `${fingerprint} ${typeof endedAt}`;
  let missedBefore = new Set<string>();

  /** Brings up to date when each fingerprint was last seen, and says whether any came or went. */
  function remember(board: AlertBoard, firing: Signal[], now: Time): boolean {
    const before = seen.size;
    for (const { signal } of board.alerts) seen.set(signal.fingerprint, now);
    const most = seen.size;
    const recorded = new Set(firing.map(({ fingerprint }) => fingerprint));
    for (const [fingerprint, at] of seen)
      if (!recorded.has(fingerprint) && at + REMEMBERED < now) seen.delete(fingerprint);
    return before !== most || most !== seen.size;
  }

  return {
    async look(firing) {
      const board = await alertmanager.read();
      const now = clock.now();
      const changed = remember(board, firing, now);
      const missed = differences(board, firing, seen, settings, now);
      // Twice in a row, so that the webhook, and an alert that inhibits this one, get there first.
      const lost = missed.filter(
        (signal) =>
          missedBefore.has(keyOf(signal)) && (signal.endedAt !== undefined || counts(signal)),
      );
      missedBefore = new Set(missed.map(keyOf));
      return {
        signals: due(lost, now),
        current: true,
        save: changed ? { url, seen: [...seen.keys()] } : undefined,
        cursor: `${count(board.alerts.length, 'alert')} firing${board.age < settings.warmUp ? ', just after Alertmanager restarted' : ''}`,
        error: hasReceiver(board.receivers, settings.receiver)
          ? undefined
          : `Alertmanager has no receiver ${settings.receiver}, so a lost alert is not caught up on. Set sources.alertmanager.receiver to one of: ${board.receivers.join(', ')}`,
        next: now + settings.every,
      };
    },
  };
}

/** A webhook never tells of a silenced alert's end, and what it loses it may not say again for hours. */
export function alertmanagerSource({ alertmanagerAt, clock }: SourcePorts): SourceKind {
  return (config, own, environment) => {
    const { alertmanager: url, alertmanagerTenant: tenant, namespaces, match } = own;
    if (url === undefined || !alertmanagerAt) return [];
    const { alertmanager: settings, alerts } = config.settings.sources;
    const dropOf = whyDropped(config, environment);
    const { labels } = config.settings.detection;
    const counts = (signal: Signal): boolean =>
      dropOf(signal) === undefined && isWithin(subjectOf(signal.labels, labels), namespaces, true);
    return [
      {
        name: 'alertmanager',
        settings: { url, tenant, namespaces, match, labels, settings, alerts },
        start: (saved) =>
          poll(alertmanagerAt(url, { tenant }), { ...settings, url }, counts, clock, saved),
      },
    ];
  };
}
