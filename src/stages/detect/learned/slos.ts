import type { ServiceRef, Signal } from '../../../core/api/v1/incident.ts';
import { digest, same } from '../../../core/base/json.ts';
import { someOf } from '../../../core/base/text.ts';
import { DAY, formatDuration, MINUTE, type Duration, type Time } from '../../../core/base/time.ts';
import { dependenciesOf, edgesOf } from '../../../core/config/graph.ts';
import type { Slo } from '../../../core/config/telemetry-sources.ts';
import {
  budgetOf,
  burnConfidence,
  findBurn,
  hasRecovered,
  LONG_WINDOWS,
  RECENT,
  RECENT_WINDOWS,
  type Burn,
} from '../../../core/detect/slo.ts';
import { frozenUntil } from '../../../core/govern/freeze.ts';
import { firing } from '../../../core/incident/status.ts';
import { formatValue } from '../../../core/metrics/measure.ts';
import { errorRatio, requestRates } from '../../../core/metrics/presets.ts';
import type { Look, Source, SourceKind } from '../source.ts';
import {
  coverage,
  errorOf,
  measure,
  nextLook,
  presentAt,
  rounded,
  STEP,
  type Measured,
} from './measure.ts';
import { RaisedSignals } from './raised.ts';
import { keyOf, runsIn, type LearnedPorts, type Listed, type Scope } from './services.ts';

/** A long window is costly to query and slow to change, so it is read this many times in its length. */
const READS_PER_WINDOW = 60;
/** A caller goes on burning for a few minutes after its dependency is well. */
const DOUBTS_LINGER: Duration = 10 * MINUTE;
/** A burn that a person dismissed is raised again once it is this old. */
const DISMISSAL: Duration = DAY;

export function sloSources(ports: LearnedPorts): SourceKind {
  return (config, { namespaces }) =>
    config.settings.sources.slos
      .filter((slo) => runsIn(ports.environment, slo))
      .map((slo) => ({
        name: `slo/${slo.name}`,
        settings: [slo, namespaces, config.services],
        start: (saved) =>
          watchSlo(ports, slo, { config, namespaces, services: slo.services }, saved),
      }));
}

function watchSlo(ports: LearnedPorts, slo: Slo, scope: Scope, saved: unknown): Source {
  const { clock, telemetry, store, listServices } = ports;
  const { preset, errors = '', total = '' } = slo;
  const promql = errorRatio(preset ? requestRates(preset) : { errors, total });
  const raised = new RaisedSignals(Array.isArray(saved) ? (saved as Signal[]) : []);
  const longWindows = new Map<Duration, Measured & { at: Time; of: string }>();
  const doubtedAt = new Map<string, Time>();

  async function look(shown: Signal[]): Promise<Look> {
    const dismissed = raised.dismissed();
    raised.follow(shown);
    const at = presentAt(clock.now());
    const listed = await listServices(scope, promql);
    const { services, problems, isGone } = listed;
    raised.endGone(isGone, at);
    const times = Array.from({ length: RECENT_WINDOWS }, (_, back) => at - back * RECENT).reverse();
    // These times are whole minutes, but seldom multiples of their spacing, to which a server may move them.
    const span = { from: Math.min(...times), to: at, step: STEP };
    const short = await measure(telemetry, listed, RECENT, span);
    if (short.series.size > 0) problems.push(...(await readLongWindows(listed, at)));
    const alerting = await alertingServices();

    const absent: ServiceRef[] = [];
    for (const service of services) {
      const read = short.series.get(keyOf(service));
      if (!read) continue;
      const long = [...longWindows].map(
        ([window, { series }]) => [window, series.get(keyOf(service))] as const,
      );
      const ratios = {
        recent: times.map((time) => read.samples.find((sample) => sample.at === time)?.value),
        over: new Map(long.map(([window, series]) => [window, series?.samples[0]?.value])),
      };
      const silent = ratios.recent.at(-1) === undefined;
      if (silent) absent.push(service);
      const stale =
        silent || [read, ...long.map(([, series]) => series)].some((each) => !each || each.partial);
      const burn = findBurn(slo, ratios);
      if (burn) raise(service, burn, doubtsAbout(service, stale, alerting, at), at);
      else if (!read.partial && hasRecovered(slo, ratios)) raised.end(fingerprintOf(service), at);
    }
    for (const fingerprint of doubtedAt.keys())
      if (!raised.get(fingerprint)) doubtedAt.delete(fingerprint);

    const seen = coverage(at, services, absent, slo.services !== undefined);
    return {
      signals: raised.take(),
      cursor: short.series.size > 0 ? seen.cursor : undefined,
      error: errorOf([...short.problems, ...problems, ...seen.problems]),
      save: same(dismissed, raised.dismissed()) ? undefined : raised.dismissed(),
      next: nextLook(clock.now()),
    };
  }

  async function readLongWindows(listed: Listed, at: Time): Promise<string[]> {
    const of = listed.services.map(keyOf).join();
    for (const window of LONG_WINDOWS) {
      const last = longWindows.get(window);
      const holds = last?.of === of && last.problems.length === 0;
      if (holds && at < last.at + window / READS_PER_WINDOW) continue;
      const measured = await measure(telemetry, listed, window, { from: at, to: at, step: MINUTE });
      longWindows.set(window, { ...measured, at, of });
    }
    return [...longWindows.values()].flatMap(({ problems }) => problems);
  }

  async function alertingServices(): Promise<Set<string | undefined>> {
    const incidents = await store.latest.openIncidents();
    return new Set(
      incidents.flatMap((incident) =>
        firing(incident)
          .filter(({ severity }) => severity !== 'info')
          .map(({ service = incident.opening.service }) => service?.name),
      ),
    );
  }

  function doubtsAbout(
    service: ServiceRef,
    stale: boolean,
    alerting: Set<unknown>,
    at: Time,
  ): string[] {
    const dependencies = dependenciesOf(edgesOf(scope.config), service.name)
      .map((reached) => reached.service)
      .filter((name) => alerting.has(name));
    const exclusion = slo.exclusions.find((window) => frozenUntil(window, at) !== undefined);
    return [
      ...(stale ? ['stale data'] : []),
      ...(dependencies.length > 0 ? [`sick dependency ${someOf(dependencies, 5)}`] : []),
      ...(exclusion ? [`exclusion window ${exclusion.name}`] : []),
    ];
  }

  function fingerprintOf(service: ServiceRef): string {
    return digest(['slo', slo.name, keyOf(service)]);
  }

  /** A repeat adds no record, so a burn that has grown more severe or surer begins anew. */
  function raise(service: ServiceRef, burn: Burn, doubts: string[], at: Time): void {
    const fingerprint = fingerprintOf(service);
    if (doubts.length > 0) doubtedAt.set(fingerprint, at);
    const known = raised.get(fingerprint);
    if (known) {
      const { signal, status } = known;
      const worse = burn.severity === 'critical' && signal.severity !== 'critical';
      const surer =
        signal.facts?.doubts !== undefined &&
        signal.severity === burn.severity &&
        at >= (doubtedAt.get(fingerprint) ?? signal.startedAt) + DOUBTS_LINGER;
      const lapsed = status === 'dismissed' && at >= signal.startedAt + DISMISSAL;
      if (!worse && !surer && !lapsed) return;
    }
    const { name, objective } = slo;
    const [window, budget] = [formatDuration(burn.window), budgetOf(slo)];
    raised.raise({
      source: `slo/${name}`,
      fingerprint,
      name: 'SloBurn',
      severity: burn.severity,
      summary: `${name}: ${formatValue(burn.ratio, 'ratio')} bad over ${window}, where ${formatValue(budget, 'ratio')} is allowed (${burn.speed} burn)`,
      labels: { namespace: service.workload.namespace, service: service.name, slo: name },
      service,
      facts: {
        value: rounded(burn.ratio),
        window,
        speed: burn.speed,
        burnRate: rounded(burn.rate),
        burnThreshold: rounded(burn.threshold),
        objective: Number(objective.toPrecision(8)),
        ...(doubts.length > 0 && { doubts: doubts.join('; ') }),
      },
      baseline: budget,
      confidence: burnConfidence(burn, doubts),
      startedAt: at,
    });
  }

  return { look };
}
