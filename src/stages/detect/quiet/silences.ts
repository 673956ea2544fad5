import { messageOf } from '../../../core/base/errors.ts';
import { digest } from '../../../core/base/json.ts';
import { describeMatcher } from '../../../core/base/matchers.ts';
import { MINUTE, SECOND, type Duration, type Time } from '../../../core/base/time.ts';
import { alertSignal } from '../../../core/detect/alerts.ts';
import { whyDropped } from '../../../core/detect/drops.ts';
import { NO_ALERTMANAGER, type Covers, type Silencing } from '../../../core/detect/quiet.ts';
import { Silence, type Alerting } from '../../../core/detect/silences.ts';
import type { AlertBoard } from '../../../ports/alertmanager.ts';
import type { Context } from '../../../runtime/context.ts';
import { memo } from '../../../store/git/cache.ts';
import type { EnvironmentRules } from '../../../store/store.ts';
import type { SourcePorts } from '../source.ts';

/** Limit: Once Alertmanager has not answered for this long, its silences no longer count. */
const LONGEST_OUTAGE = 10 * MINUTE;

/** A quick Alertmanager is asked every time. One that is slow or hangs is seldom waited for. */
function restAfter(took: Duration): Duration {
  return took < SECOND / 2 ? 0 : Math.min(10 * took, MINUTE);
}

export type SilencePorts = Pick<SourcePorts, 'alertmanagerAt' | 'telemetry'>;

/** Gives what Alertmanager said at most `maxAge` ago. It never throws. */
type Reader = (rules: EnvironmentRules, maxAge: Duration) => Promise<Covers['silencing']>;

export function silenceReader(
  { environment, store, clock, log }: Context,
  { alertmanagerAt, telemetry }: SilencePorts,
): Reader {
  const redacted = memo<{ silence: string; by: string; reason: string }>(5000);
  let last:
    { url: string; at: Time; took: Duration; found?: Silencing; failingSince?: Time } | undefined;
  let reading: Promise<void> | undefined;

  /** Prometheus knows of an alert from when its rule first holds, which is `for` before Alertmanager does. */
  async function pending(common: Record<string, string>): Promise<Alerting[]> {
    const now = clock.now();
    const span = { from: now, to: now, step: SECOND };
    const series = await telemetry.range('ALERTS_FOR_STATE', span).catch(() => []);
    return series.flatMap(({ labels, samples }) =>
      samples.map(({ value }) =>
        alertSignal('alertmanager', {
          labels: { ...common, ...labels },
          startedAt: value * SECOND,
        }),
      ),
    );
  }

  async function interpret(
    board: AlertBoard,
    { config, settings }: EnvironmentRules,
  ): Promise<Silencing> {
    const asked = (settings.match ?? []).flat().filter(({ operator }) => operator === '=');
    const common = Object.fromEntries(asked.map(({ label, value }) => [label, value]));
    const labelling = { common, meanings: config.settings.detection.labels };
    const alerts = board.alerts.map(({ signal }) => signal);
    const dropOf = whyDropped(config, environment);
    const alerting = [
      ...alerts.filter((alert) => alert.silenced && !dropOf(alert)),
      ...(board.silences.length > 0 && settings.prometheus ? await pending(common) : []),
    ];
    const silences: Silence[] = [];
    for (const { matchers, by, comment, from, until } of board.silences) {
      const text = { silence: matchers.map(describeMatcher).join(', '), by, reason: comment };
      const safe = await redacted(digest([text, config.settings.redact]), () => store.redact(text));
      try {
        silences.push(new Silence({ ...safe, from, until }, matchers, alerting, labelling));
      } catch {
        // Its pattern does not compile here. Alertmanager still says which of its own alerts it silences.
      }
    }
    return { silences, alerts: new Map(alerts.map((alert) => [alert.fingerprint, alert])) };
  }

  async function read(
    url: string,
    board: Promise<AlertBoard>,
    rules: EnvironmentRules,
  ): Promise<void> {
    const began = clock.now();
    // Nothing asks while no incident is open, and what was known so long ago says nothing of now.
    const before = last?.url === url && began - last.at < LONGEST_OUTAGE ? last : undefined;
    const answer = await board
      .then((held) => interpret(held, rules))
      .then(
        (found) => ({ found }),
        (error: unknown) => {
          if (before?.failingSince === undefined)
            log.warn(
              { reason: messageOf(error) },
              'silences cannot be read, so work goes on without new ones',
            );
          return { found: before?.found, failingSince: before?.failingSince ?? began };
        },
      );
    last = { url, at: clock.now(), took: clock.now() - began, ...answer };
  }

  return async (rules, maxAge) => {
    const { alertmanager: url, alertmanagerTenant: tenant } = rules.settings;
    if (url === undefined || !alertmanagerAt) return NO_ALERTMANAGER;
    const age = last?.url === url ? Math.abs(clock.now() - last.at) : Infinity;
    if (age >= Math.max(maxAge, restAfter(last?.took ?? 0))) {
      reading ??= read(url, alertmanagerAt(url, { tenant }).read(), rules).finally(() => {
        reading = undefined;
      });
      await reading;
    }
    const isGone = clock.now() >= (last?.failingSince ?? Infinity) + LONGEST_OUTAGE;
    return isGone ? NO_ALERTMANAGER : last?.found;
  };
}
