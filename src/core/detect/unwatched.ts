import type { Signal } from '../api/v1/incident.ts';
import type { Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { needsReconciling, type Incident } from '../incident/fold.ts';
import { firing } from '../incident/status.ts';
import { WEBHOOK } from './alerts.ts';
import { bare } from './intake.ts';

/** The pulled sources that run, by name. */
type Plans = ReadonlyMap<string, { covers?: (signal: Signal) => boolean }>;

/** Whether anything could still say that a signal is over. */
function isWatched(signal: Signal, config: Config, plans: Plans): boolean {
  const { source } = signal;
  if (source === 'alertmanager' || source === `${WEBHOOK}grafana`) return true;
  if (source.startsWith(WEBHOOK))
    return Object.hasOwn(config.settings.sources.webhooks, source.slice(WEBHOOK.length));
  const plan = plans.get(source);
  return plan !== undefined && (plan.covers?.(signal) ?? true);
}

/**
 * The ends of the signals whose sources the config has switched off. `later` says that some must wait,
 * since a fix that is being judged would take their end for its success.
 */
export function leftUnwatched(
  incidents: Incident[],
  config: Config,
  plans: Plans,
  now: Time,
): { signals: Signal[]; later: boolean } {
  const [signals, waiting] = [[] as Signal[], [] as Signal[]];
  for (const incident of incidents) {
    const ends = incident.attempts.some(needsReconciling) ? waiting : signals;
    for (const signal of firing(incident))
      if (!isWatched(signal, config, plans))
        ends.push({ ...bare(signal), endedAt: Math.max(now, signal.startedAt), unwatched: true });
  }
  return { signals, later: waiting.length > 0 };
}
