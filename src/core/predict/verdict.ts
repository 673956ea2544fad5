import type { Execution, Outcome } from '../api/v1/execution.ts';
import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Observed, Verdict } from '../api/v1/prediction.ts';
import { groupBy, uniqueBy } from '../base/lists.ts';
import { isMoreSevere } from '../base/severity.ts';
import { DAY, HOUR, SECOND, type Duration, type Time } from '../base/time.ts';
import { CHANGES } from '../detect/harm.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import { beganAt, firingOn, lastCommand } from '../incident/status.ts';
import { describeRef, sameRef } from '../kinds/objects.ts';
import { isMiss, type Symptom } from './verification.ts';

/** Every time that an alert fired in these incidents, with the last word on it and the service that it was about. */
export function firingsIn(incidents: Incident[]): (Signal & { service: ServiceRef })[] {
  const firings = new Map<string, Signal & { service: ServiceRef }>();
  for (const { opening, events } of incidents) {
    for (const report of [opening, ...events]) {
      for (const signal of 'signals' in report ? report.signals : []) {
        const service = signal.service ?? opening.service;
        if (service)
          firings.set(`${signal.fingerprint} ${signal.startedAt}`, { ...signal, service });
      }
    }
  }
  return [...firings.values()].sort((a, b) => a.startedAt - b.startedAt);
}

/**
 * What a fix has to end: all that had fired in its incident by the claim, on its callers too. A signal
 * counts by its name and service, since one with a pod among its labels comes back as another.
 */
export function symptomsOf(incident: Incident, { at, proposal }: Execution): Symptom[] {
  const nameOf = ({ name, service = incident.opening.service }: Signal): string =>
    service ? `${name} on ${service.name}` : name;
  // The claim may be by a clock that is behind.
  const until = Math.max(at, beganAt(incident) + 1);
  const earlier = firingsIn([incident]).filter(({ startedAt }) => startedAt < until);
  // What had long been firing when worse began is another story.
  const latest = uniqueBy(earlier, ({ severity }) => severity);
  const isBackground = ({ startedAt, severity }: Signal): boolean =>
    latest.some((other) => {
      if (other.severity === 'info') return false;
      const lead = other.startedAt - startedAt;
      return (
        severity === 'info' ||
        (isMoreSevere(other.severity, severity)
          ? lead > HOUR
          : other.severity === severity && lead > DAY)
      );
    });
  const names = new Set(earlier.filter((signal) => !isBackground(signal)).map(nameOf));
  return incident.signals
    .filter((signal) => names.has(nameOf(signal)))
    .map((signal) => {
      const { source, endedAt, unwatched, recordedAt, service = incident.opening.service } = signal;
      return {
        name: nameOf(signal),
        goneAt: endedAt === undefined || unwatched ? undefined : recordedAt,
        current: source === CHANGES && endedAt === undefined,
        ofPods:
          source === 'kubernetes' &&
          service &&
          sameRef(service.workload, proposal.service.workload),
      };
    });
}

/** `incidents` must hold all that were open at any time since the claim. */
export function observe(
  { at: from, proposal }: Execution,
  incidents: Incident[],
  to: Time,
  took: Duration | undefined,
): Observed {
  const { environment, service, prediction } = proposal;
  const here = incidents.filter(({ opening }) => opening.environment === environment);
  const firings = firingsIn(here).filter(({ severity }) => severity !== 'info');
  const earlier = firings.filter(
    ({ startedAt, endedAt = to }) => startedAt < from && endedAt >= from,
  );
  const isOwn = (signal: { service: ServiceRef }): boolean =>
    sameRef(signal.service.workload, service.workload);
  // The changed service is unhealthy by definition, so only a critical alert of a new kind counts there.
  const expected = [...prediction.clears, ...earlier.filter(isOwn).map(({ name }) => name)];
  // Any other that was alerting already did not begin to meanwhile.
  const isNews = (signal: (typeof firings)[number]): boolean =>
    isOwn(signal)
      ? signal.severity === 'critical' && !expected.includes(signal.name)
      : !earlier.some((each) => sameRef(each.service.workload, signal.service.workload));
  const news = firings
    .filter(({ startedAt }) => startedAt >= from && startedAt <= to)
    .filter(isNews);
  const byWorkload = groupBy(news, (signal) => describeRef(signal.service.workload));
  const firing = here.flatMap((incident) => firingOn(incident, service.workload));
  return {
    took: took === undefined ? undefined : Math.max(0, Math.round(took / SECOND) * SECOND),
    firing: prediction.clears.filter((name) => firing.some((signal) => signal.name === name)),
    troubled: [...byWorkload.values()]
      .flatMap((signals) => signals.slice(0, 1))
      .map((signal) => ({
        service: signal.service.name,
        alert: signal.name,
        at: signal.startedAt,
      })),
  };
}

type Measured = Pick<Outcome, 'result' | 'measured' | 'observed'>;

/** Where what was observed departs from what was predicted. */
export interface Differences {
  missed: boolean;
  unforeseen: Observed['troubled'];
  short: boolean;
  late: boolean;
  uncleared: string[];
}

export function differencesOf(
  { proposal }: Pick<Execution, 'proposal'>,
  outcome: Measured,
): Differences {
  const { forecast, baseline, disturbed } = proposal.prediction;
  const { result, measured, observed } = outcome;
  const { sustain, window } = proposal.success;
  const judgedAfter = (observed?.took ?? 0) + sustain;
  const expected =
    forecast?.value === undefined || baseline === null ? 0 : forecast.value - baseline;
  return {
    missed: isMiss(result),
    unforeseen: (observed?.troubled ?? []).filter(
      ({ service }) => !disturbed.some((predicted) => predicted.service === service),
    ),
    // It has to come at least half of the way.
    short:
      result === 'partly-fixed' ||
      (expected !== 0 && measured !== undefined && (measured - (baseline ?? 0)) / expected < 0.5),
    late: (observed?.took ?? 0) > (forecast?.within ?? Infinity),
    // An alert lags behind its measure, so it counts only once its time is up.
    uncleared: judgedAfter >= (forecast?.within ?? window) ? (observed?.firing ?? []) : [],
  };
}

/** Nothing is said of a change that was never measured, unless an alert fired that nobody predicted. */
export function judgePrediction(
  execution: Pick<Execution, 'proposal'>,
  outcome: Measured,
): Verdict | undefined {
  const { missed, unforeseen, short, late, uncleared } = differencesOf(execution, outcome);
  if (missed || unforeseen.length > 0) return 'deviation';
  if (outcome.result !== 'fixed' && outcome.result !== 'partly-fixed') return undefined;
  return short || late || uncleared.length > 0 ? 'partial' : 'match';
}

/** The attempt whose deviation no person has yet resolved. It keeps its incident open. */
export function openDeviation(incident: Incident): Attempt | undefined {
  if (incident.resolution) return undefined;
  const resolvedAt = lastCommand(incident, 'resolve')?.at ?? -Infinity;
  return incident.attempts.findLast(
    ({ outcome }) => outcome?.verdict === 'deviation' && outcome.at > resolvedAt,
  );
}
