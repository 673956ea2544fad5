import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import { Result, Undo } from '../../core/api/v1/execution.ts';
import { SECOND, type Time } from '../../core/base/time.ts';
import { DROP_REASONS } from '../../core/detect/drops.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Repository } from '../../ports/repository.ts';
import type { Backlog } from '../../ports/spool.ts';
import { resultsIn, type ProcessStatus } from '../../runtime/health.ts';
import type { StepWatcher } from '../../runtime/queue.ts';
import type { NewCommit } from '../../store/records.ts';

export const CONTENT_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

interface Readings {
  ready: boolean;
  backlog?: Backlog;
  /** Left out until the repository has been reached. */
  status?: ProcessStatus;
}

export interface Metrics {
  alertsTaken: (count: number) => void;
  alertsRefused: (status: number) => void;
  watchStep: StepWatcher;
  pushed: (drafts: NewCommit[]) => void;
  /** The same repository, with its pushes and fetches counted. */
  metered: (repository: Repository) => Repository;
  render: (readings: Readings) => Promise<string>;
}

/**
 * Each metric's help, and then its labels. No label takes its value from an alert, a service or an
 * incident.
 */
export const METRICS = {
  ready: ['Whether this replica can take alerts.'],
  leader: ['Whether this is the active replica.'],
  spool_alerts: ['Alerts on disk that are not yet in git.'],
  spool_oldest_age_seconds: ['How long the oldest of them has waited.'],
  spool_damaged_files: ['Spool files that have been set aside.'],
  config_valid: ['Whether the config on the default branch is valid.'],
  kill_switch_engaged: ['Whether a kill switch stops writes.'],
  open_incidents: ["This environment's open incidents."],
  last_fetch_timestamp_seconds: ['When the default branch was last fetched.'],
  stalled_work: ['Keys whose last step stalled or failed.', 'stage'],
  source_failing: ['Whether the latest look at a source failed.', 'source'],
  alerts_dropped_total: ['Alerts that were taken and led to no incident.', 'source', 'reason'],
  alerts_taken_total: ['Alerts that were put on disk and acknowledged.'],
  alert_requests_refused_total: ['Deliveries that were refused.', 'code'],
  pushes_total: ['Pushes to the operations repository.', 'result'],
  outcomes_total: ['Outcomes that were recorded.', 'result'],
  undos_total: ['Undos that were recorded.', 'result'],
  step_duration_seconds: ['How long steps took.', 'stage', 'result'],
} as const;
type Name = keyof typeof METRICS;

function configOf(
  name: Name,
  registry: Registry,
): { name: string; help: string; labelNames: string[]; registers: Registry[] } {
  const [help, ...labelNames] = METRICS[name];
  return { name: `pullcord_${name}`, help, labelNames, registers: [registry] };
}

/** Made anew for each scrape, so that what is unknown is absent rather than zero or stale. */
function gauges({ ready, backlog, status }: Readings, now: Time, fetchedAt?: Time): Registry {
  const registry = new Registry();
  const set = (name: Name, value: number | boolean | undefined): void => {
    if (value !== undefined) new Gauge(configOf(name, registry)).set(Number(value));
  };

  set('ready', ready);
  set('leader', status?.leads ?? false);
  set('spool_alerts', backlog?.alerts);
  set('spool_oldest_age_seconds', backlog && (now - (backlog.since ?? now)) / SECOND);
  set('spool_damaged_files', backlog?.damaged);
  set('config_valid', status?.configValid);
  set('kill_switch_engaged', status?.killSwitch);
  set('open_incidents', status?.openIncidents);
  set('last_fetch_timestamp_seconds', fetchedAt && fetchedAt / SECOND);
  const stalled = new Gauge(configOf('stalled_work', registry));
  for (const { controller } of status?.stalled ?? []) stalled.inc({ stage: controller });
  const failing = new Gauge(configOf('source_failing', registry));
  for (const source of status?.sources ?? [])
    failing.set({ source: source.name }, Number(source.failing));
  const drops = new Counter(configOf('alerts_dropped_total', registry));
  for (const { name: source, dropped = [] } of status?.sources ?? []) {
    for (const reason of DROP_REASONS) drops.inc({ source, reason }, 0);
    for (const { reason, total } of dropped) drops.inc({ source, reason }, total);
  }
  return registry;
}

export function openMetrics(clock: Clock): Metrics {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  let fetchedAt: Time | undefined;

  /** Each known series starts at zero, or `increase` would miss its first event. */
  function counter(name: Name, values: readonly string[] = []): Counter {
    const made = new Counter(configOf(name, registry));
    for (const value of values) made.labels(value).inc(0);
    return made;
  }
  const taken = counter('alerts_taken_total');
  const refused = counter('alert_requests_refused_total', ['400', '401', '404', '413', '503']);
  const pushes = counter('pushes_total', ['pushed', 'moved', 'failed']);
  const outcomes = counter('outcomes_total', Result.known);
  const undos = counter('undos_total', Undo.shape.result.known);
  const steps = new Histogram({
    ...configOf('step_duration_seconds', registry),
    buckets: [0.01, 0.1, 0.5, 2, 10, 60],
  });

  return {
    alertsTaken: (count) => taken.inc(count),
    alertsRefused: (status) => refused.labels(String(status)).inc(),
    watchStep({ stage }) {
      const end = steps.startTimer({ stage });
      return (result) => end({ result });
    },
    pushed(drafts) {
      const results = resultsIn(drafts);
      for (const result of results.outcomes) outcomes.labels(result).inc();
      for (const result of results.undos) undos.labels(result).inc();
    },
    metered: (repository) => ({
      ...repository,
      async fetch(ref) {
        const tip = await repository.fetch(ref);
        if (ref === repository.main) fetchedAt = clock.now();
        return tip;
      },
      async push(...update) {
        const result = await repository.push(...update).catch((error: unknown) => {
          pushes.labels('failed').inc();
          throw error;
        });
        pushes.labels(result).inc();
        return result;
      },
    }),
    render: (readings) =>
      Registry.merge([gauges(readings, clock.now(), fetchedAt), registry]).metrics(),
  };
}
