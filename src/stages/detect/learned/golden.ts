import type { ServiceRef, Signal } from '../../../core/api/v1/incident.ts';
import { digest, isObject } from '../../../core/base/json.ts';
import { groupBy } from '../../../core/base/lists.ts';
import {
  DAY,
  formatTime,
  HOUR,
  MINUTE,
  toInstant,
  type Duration,
  type Time,
} from '../../../core/base/time.ts';
import type { MetricKind } from '../../../core/metrics/bounds.ts';
import {
  MetricDetector,
  type MetricDetection,
  type MetricState,
} from '../../../core/metrics/detector.ts';
import { formatValue } from '../../../core/metrics/measure.ts';
import { presetSignals, type GoldenSignal } from '../../../core/metrics/presets.ts';
import type { Series } from '../../../ports/telemetry.ts';
import type { Look, Source, SourceKind } from '../source.ts';
import {
  coverage,
  errorOf,
  measure,
  nextLook,
  onStep,
  presentAt,
  rounded,
  STEP,
} from './measure.ts';
import { RaisedSignals } from './raised.ts';
import { keyOf, runsIn, type LearnedPorts, type Listed, type Scope } from './services.ts';

/** As much as a detector keeps. */
const HISTORY: Duration = 8 * DAY;
const WINDOW: Duration = 5 * MINUTE;
/** Older history is read once in each window, and not each minute. */
const FINE_HISTORY: Duration = 2 * HOUR;
/** For each series in a request. Prometheus refuses 11,000, and may time out long before. */
const [MAX_POINTS, MIN_POINTS] = [360, 12];
/** Read again at each look, for samples that arrive late. A detector ignores those that it has had. */
const OVERLAP: Duration = 5 * MINUTE;
/** What was learned since the last save is learned again from Prometheus. */
const SAVE_EVERY: Duration = HOUR;

interface Track {
  detector: MetricDetector;
  readTo: Time;
  latest?: Series['samples'][number];
  partial?: boolean;
}

interface Saved {
  /** A baseline is good only for the query that it was learned from. */
  of: string;
  tracks: [key: string, readTo: Time, state: MetricState][];
  dismissed: Signal[];
}

export function goldenSources(ports: LearnedPorts): SourceKind {
  return (config, { namespaces, prometheus }) => {
    const { presets, queries, ...defaults } = config.settings.sources.goldenSignals;
    return [...[...new Set(presets)].flatMap(presetSignals), ...queries]
      .map((query) => ({ ...defaults, ...query }))
      .filter((query) => runsIn(ports.environment, query))
      .map((query) => ({
        name: `golden/${query.name}`,
        settings: [query, namespaces, prometheus, config.services],
        start: (saved) =>
          watchGoldenSignal(ports, query, { config, namespaces, services: query.services }, saved),
      }));
  };
}

function watchGoldenSignal(
  { clock, telemetry, listServices }: LearnedPorts,
  query: GoldenSignal,
  scope: Scope,
  saved: unknown,
): Source {
  const of = digest([query.promql, query.kind]);
  const kept = isObject(saved) && saved.of === of ? (saved as unknown as Saved) : undefined;
  const raised = new RaisedSignals(kept?.dismissed);
  const tracks = new Map<string, Track>();
  for (const [key, readTo, state] of kept?.tracks ?? [])
    tracks.set(key, { readTo, detector: new MetricDetector(query, state) });
  let points = MAX_POINTS;
  let savedAt = -Infinity;

  async function look(firing: Signal[]): Promise<Look> {
    const present = presentAt(clock.now());
    const dismissed = raised.follow(firing);
    for (const signal of dismissed) adopt(signal, present);

    const listed = await listServices(scope, query.promql);
    const { services, problems, isGone } = listed;
    for (const gone of raised.endGone(isGone, present)) tracks.delete(keyOf(gone));
    const readUpTo = (service: ServiceRef): Time =>
      Math.max(trackOf(service).readTo, present - HISTORY);
    let more = false;
    for (const [readTo, group] of groupBy(services, readUpTo))
      if (readTo < present) more = (await read(listed, group, readTo, present)) || more;

    const current = services.filter((service) => trackOf(service).readTo >= present);
    for (const service of current) report(service, present);
    const absent = current.filter((service) => trackOf(service).latest === undefined);
    const readTo = Math.min(present, ...services.map((service) => trackOf(service).readTo));
    const seen = coverage(readTo, services, absent, scope.services !== undefined);
    const warming = current.filter(
      (service) => !absent.includes(service) && !trackOf(service).detector.isWarm(),
    );
    const due = dismissed.length > 0 || (!more && present >= savedAt + SAVE_EVERY);
    return {
      signals: raised.take(),
      cursor:
        readTo > 0
          ? seen.cursor + (warming.length > 0 ? `, ${warming.length} warming up` : '')
          : undefined,
      error: errorOf([...problems, ...seen.problems]),
      save: due ? save(services, present) : undefined,
      next: more ? clock.now() : nextLook(clock.now()),
    };
  }

  function trackOf(service: ServiceRef): Track {
    const key = keyOf(service);
    const track = tracks.get(key) ?? { detector: new MetricDetector(query), readTo: 0 };
    tracks.set(key, track);
    return track;
  }

  /** A person who resolves an incident says that its level is fine. Nobody can say so of running out. */
  function adopt({ service, fingerprint, name }: Signal, at: Time): void {
    if (service && name !== 'RunningOut' && trackOf(service).detector.adopt(at))
      raised.end(fingerprint, at);
  }

  /** Reads one stretch, and says whether the next can be read at once. */
  async function read(
    { queryFor, problems }: Listed,
    group: ServiceRef[],
    readTo: Time,
    present: Time,
  ): Promise<boolean> {
    const coarse = present - readTo > FINE_HISTORY + WINDOW;
    const [step, end] = coarse ? [WINDOW, present - FINE_HISTORY] : [STEP, present];
    const from = onStep(readTo + STEP - OVERLAP, step);
    const to = Math.min(onStep(end, step), from + (points - 1) * step);
    const span = { from, to, step };
    const measured = await measure(telemetry, { services: group, queryFor }, WINDOW, span);
    problems.push(...measured.problems);
    // A stretch that is too heavy for Prometheus would otherwise fail for ever.
    const failed = measured.series.size < group.length;
    points = failed ? Math.max(MIN_POINTS, points >> 1) : Math.min(MAX_POINTS, points + MIN_POINTS);

    for (const service of group) {
      const series = measured.series.get(keyOf(service));
      if (!series) continue;
      const track = trackOf(service);
      for (const { at, value } of series.samples) {
        // What is missing from a partial answer may be the fault itself.
        if (series.partial && track.detector.open().length > 0) break;
        for (const change of track.detector.observe(at, value))
          if (change.change === 'ended')
            raised.end(goldenFingerprint(query, service, change.finding.reason), at);
      }
      Object.assign(track, { readTo: to, latest: series.samples.at(-1), partial: series.partial });
    }
    return to < present && measured.series.size > 0;
  }

  /** Only what is still open at the present is raised, so history opens no incident. */
  function report(service: ServiceRef, present: Time): void {
    const { detector, latest, partial = false } = trackOf(service);
    for (const reason of REASONS) {
      const fingerprint = goldenFingerprint(query, service, reason);
      const finding = detector.open().find((open) => open.reason === reason);
      const known = raised.get(fingerprint);
      if (finding) {
        if (!known && latest) raised.raise(goldenSignal(query, service, finding, partial));
      } else if (known && latest && !partial && detector.isWarm()) {
        // A baseline learned afresh may have taken the incident for normal.
        if (isInside(known.signal, latest.value)) raised.end(fingerprint, present);
      }
    }
  }

  function save(services: ServiceRef[], present: Time): Saved {
    savedAt = present;
    const watched = new Set(services.map(keyOf));
    for (const [key, { readTo }] of tracks)
      if (!watched.has(key) && readTo < present - HOUR) tracks.delete(key);
    return {
      of,
      tracks: [...tracks].map(([key, track]) => [key, track.readTo, track.detector.snapshot()]),
      dismissed: raised.dismissed(),
    };
  }

  return { look };
}

const REASONS = ['rise', 'collapse', 'running-out'] as const;

const RISES: Record<MetricKind, string> = {
  errors: 'ErrorsRise',
  latency: 'LatencyRise',
  saturation: 'SaturationRise',
  traffic: 'TrafficRise',
};

function goldenFingerprint(
  query: GoldenSignal,
  service: ServiceRef,
  reason: MetricDetection['reason'],
): string {
  return digest(['golden', query.name, keyOf(service), reason]);
}

function goldenSignal(
  query: GoldenSignal,
  service: ServiceRef,
  { reason, value, baseline, threshold, runsOutAt, confidence, startedAt }: MetricDetection,
  stale: boolean,
): Signal {
  const shown = (number: number): string => formatValue(number, query.unit);
  const name = {
    rise: RISES[query.kind],
    collapse: 'TrafficCollapse',
    'running-out': 'RunningOut',
  };
  const context =
    runsOutAt === undefined
      ? `baseline ${shown(baseline)}`
      : `on course for ${shown(threshold)} at ${formatTime(runsOutAt)}`;
  return {
    source: `golden/${query.name}`,
    fingerprint: goldenFingerprint(query, service, reason),
    name: name[reason],
    severity: query.kind === 'traffic' && reason === 'rise' ? 'info' : 'warning',
    summary: `${query.name} ${shown(value)}, ${context}`,
    labels: { namespace: service.workload.namespace, service: service.name, query: query.name },
    service,
    facts: {
      value: rounded(value),
      threshold: rounded(threshold),
      ...(runsOutAt !== undefined && { runsOutAt: toInstant(runsOutAt) }),
      ...(stale && { doubts: 'stale data' }),
    },
    baseline: rounded(baseline),
    confidence: stale ? Math.round(70 * confidence) / 100 : confidence,
    startedAt,
  };
}

/** Whether a value is back inside the threshold that a signal was raised at. */
function isInside({ facts, baseline = 0 }: Signal, value: number): boolean {
  const threshold = Number(facts?.threshold);
  return threshold < baseline ? value > threshold : value < threshold;
}
