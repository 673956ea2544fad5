import type { Signal } from '../../../core/api/v1/incident.ts';
import { DAY, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { WEBHOOK } from '../../../core/detect/alerts.ts';
import { whyDropped, type Drop } from '../../../core/detect/drops.ts';
import type { Report } from '../../../core/detect/intake.ts';
import { count } from '../../../core/metrics/measure.ts';
import { redactAndCap } from '../../../core/redact/redact.ts';
import type { StageContext } from '../../../runtime/stage.ts';
import type { Sorted } from './sort.ts';

/** The source that fails while Grafana cannot evaluate some rule. */
const DATASOURCES = `${WEBHOOK}grafana/datasources`;

/** Grafana repeats what still fires every four hours by default, and its end may never be sent. */
const REMEMBERED = DAY;
const MAX_RULES = 10_000;

/** Alertmanager's alerts have one source, whether they were pushed or polled. */
function sourceOf({ signal: { source }, current }: Report): string {
  return source === 'alertmanager' && !current ? WEBHOOK + source : source;
}

export interface Drops {
  judge(config: Config): (signal: Signal) => Drop | undefined;
  /** Counts them, and reports the rules that Grafana cannot evaluate. */
  note(dropped: Sorted['dropped'], config: Config): Promise<void>;
}

export function openDrops({ environment, health, clock }: StageContext): Drops {
  const blind = new Map<string, { rule: string; at: Time }>();

  function judge(config: Config): (signal: Signal) => Drop | undefined {
    const dropOf = whyDropped(config, environment);
    // The end of a rule that fired for its query's failure does not say so.
    const endsBlindness = ({ fingerprint, endedAt }: Signal): boolean =>
      endedAt !== undefined && blind.has(fingerprint);
    return (signal) => (endsBlindness(signal) ? { reason: 'datasource' } : dropOf(signal));
  }

  async function note(dropped: Sorted['dropped'], config: Config): Promise<void> {
    for (const report of dropped) {
      const { drop, signal, receivedAt } = report;
      health.noteDrop(sourceOf(report), drop);
      const { rulename, alertname = '' } = signal.labels;
      if (signal.endedAt !== undefined) blind.delete(signal.fingerprint);
      else if (drop.reason === 'datasource' && blind.size < MAX_RULES)
        blind.set(signal.fingerprint, {
          rule: (rulename ?? alertname).slice(0, 1000),
          at: receivedAt,
        });
    }
    for (const [fingerprint, { at }] of blind)
      if (at + REMEMBERED < clock.now()) blind.delete(fingerprint);

    const rules = [...new Set([...blind.values()].map(({ rule }) => rule))];
    if (rules.length === 0) {
      health.forget(DATASOURCES);
      return;
    }
    const { value: names } = await redactAndCap(rules.slice(0, 3), config.settings.redact);
    health.note(DATASOURCES, {
      error: `Grafana gets an error or no data for ${count(rules.length, 'rule')}, which cannot alert meanwhile: ${names.join(', ')}`,
    });
  }

  return { judge, note };
}
