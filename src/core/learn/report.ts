import type { Decline } from '../api/v1/diagnosis.ts';
import { groupBy } from '../base/lists.ts';
import type { Duration, Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { actionsFor, tierOf } from '../config/services.ts';
import { floorReasons } from '../govern/policy.ts';
import { describeMade } from '../incident/changes.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import { beganAt, recoveredAt } from '../incident/status.ts';
import { runsOf } from '../predict/track-record.ts';

/** `null` where there is nothing to measure. */
export interface Spread {
  count: number;
  median: Duration | null;
  slowest: Duration | null;
}

export interface Report {
  from: Time;
  to: Time;
  /** Left out, it is about every service. */
  service?: string;
  /** `byOthers` recovered after a change that Pullcord did not make. */
  incidents: { total: number; open: number; byOthers: number };
  times: Record<'propose' | 'approve' | 'recover', Spread>;
  actions: {
    action: string;
    proposed: number;
    ran: number;
    judged: number;
    worked: number;
    undone: number;
  }[];
  declines: { reason: Decline['code']; count: number }[];
  confidence: { from: number; to: number; judged: number; worked: number }[];
  predictions: Record<'match' | 'partial' | 'deviation', number>;
  models: { name: string; diagnoses: number; fellBack: number; steps: number; tokens: number }[];
  /** Proposals that met the floor and never wrote anything, beside what did change. */
  shadow: {
    incident: string;
    service: string;
    action: string;
    ended: string;
    recovered: boolean;
    changed?: string[];
  }[];
  /** Services that Pullcord cannot act on yet. */
  gaps: { service: string; why: string }[];
}

type Tried = Attempt & { incident: Incident; worked?: boolean };

const CONFIDENCE_BANDS = [0, 0.6, 0.7, 0.8, 0.9, 1];

function groups<T, K>(items: T[], keyOf: (item: T) => K | undefined): [K, T[]][] {
  return [...groupBy(items, keyOf)]
    .filter((group): group is [K, T[]] => group[0] !== undefined)
    .sort(([, a], [, b]) => b.length - a.length);
}

function spreadOf(durations: (Duration | undefined)[]): Spread {
  const sorted = durations
    .filter((duration) => duration !== undefined)
    .map((duration) => Math.max(0, duration))
    .sort((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return {
    count: sorted.length,
    median: low === undefined || high === undefined ? null : (low + high) / 2,
    slowest: sorted.at(-1) ?? null,
  };
}

function between(from: Time | undefined, to: Time | undefined): Duration | undefined {
  return from === undefined || to === undefined ? undefined : to - from;
}

function timeToPropose(incident: Incident): Duration | undefined {
  const first = incident.attempts.find(({ diagnosis }) => diagnosis?.choice);
  return between(beganAt(incident), first?.diagnosis?.at);
}

function timeToApprove({ execution }: Attempt): Duration | undefined {
  if (!execution?.approvers.length) return undefined;
  return between(execution.proposal.proposedAt, execution.consent.merge?.at);
}

function timeToRecover(incident: Incident): Duration | undefined {
  return between(beganAt(incident), incident.resolution && recoveredAt(incident));
}

/** Whether each attempt worked is the track record's word, so a symptom that returned counts against it here too. */
function attemptsIn(incidents: Incident[], now: Time): Tried[] {
  const proposals = incidents.flatMap(({ attempts }) =>
    attempts.flatMap(({ execution }) => execution?.proposal ?? []),
  );
  const subjects = groups(proposals, ({ environment, service, action }) =>
    JSON.stringify([environment, service.workload, action]),
  );
  const runs = subjects.flatMap(([, [first]]) =>
    first ? runsOf(incidents, { ...first, workload: first.service.workload }, now) : [],
  );
  const worked = new Map(
    runs
      .filter(({ result }) => result !== 'rejected')
      .map(({ attempt, result }) => [attempt, result === 'worked']),
  );
  return incidents.flatMap((incident) =>
    incident.attempts.map((attempt) => ({
      ...attempt,
      incident,
      worked: worked.get(attempt.path),
    })),
  );
}

function tally(attempts: Tried[]): { judged: number; worked: number } {
  return {
    judged: attempts.filter(({ worked }) => worked !== undefined).length,
    worked: attempts.filter(({ worked }) => worked).length,
  };
}

/** Why the present floor refuses a proposal. One that was claimed met the floor of its day. */
function belowFloor(
  { opening }: Incident,
  { diagnosis, execution }: Attempt,
  config: Config | undefined,
): string | undefined {
  const cause = diagnosis?.choice && diagnosis.hypotheses[0];
  const policy = config?.policies.get(opening.environment);
  if (!cause || !config || !policy || execution || diagnosis.request) return undefined;
  return floorReasons(cause, config, policy)[0]?.message;
}

function shadowOf(incidents: Incident[], config: Config | undefined): Report['shadow'] {
  return incidents.flatMap((incident) => {
    const { diagnosis, outcome } =
      incident.attempts.findLast(
        (attempt) => attempt.diagnosis?.choice && !belowFloor(incident, attempt, config),
      ) ?? {};
    const service = diagnosis?.hypotheses[0]?.service.name;
    if (
      !diagnosis?.choice ||
      service === undefined ||
      incident.attempts.some(({ outcome }) => outcome?.written)
    )
      return [];
    const { id, resolution } = incident;
    const recovered = !!resolution && !resolution.by && recoveredAt(incident) !== undefined;
    return {
      incident: id,
      service,
      action: diagnosis.choice.action,
      ended: outcome?.result ?? 'waiting',
      recovered,
      changed: resolution?.credited?.map(describeMade) ?? resolution?.changed,
    };
  });
}

/** A service's latest attempt says whether it is still out of reach. */
function gapsOf(attempts: Tried[], config: Config | undefined, only?: string): Report['gaps'] {
  // Having tried everything on a service is not being unable to act on it.
  const outOfReach = ({ diagnosis, incident }: Tried): boolean =>
    diagnosis?.declined !== undefined &&
    diagnosis.declined.code !== 'duplicate' &&
    !incident.attempts.some(({ outcome }) => outcome?.written);
  const telling = attempts.filter((attempt) => attempt.diagnosis?.choice ?? outOfReach(attempt));
  const nameOf = ({ diagnosis, incident }: Tried): string =>
    diagnosis?.hypotheses[0]?.service.name ??
    incident.opening.service?.name ??
    `(${incident.opening.signals[0]?.name ?? ''})`;
  const seen = groups(telling, nameOf).flatMap(([service, own]) => {
    const last = own.reduce((latest, next) =>
      (next.diagnosis?.at ?? 0) > (latest.diagnosis?.at ?? 0) ? next : latest,
    );
    const { diagnosis, outcome, incident } = last;
    const why =
      diagnosis?.declined?.reason ??
      belowFloor(incident, last, config) ??
      (outcome?.result === 'failed' && outcome.written === 0 ? outcome.reason : undefined);
    return why === undefined ? [] : { service, why };
  });
  if (!config) return seen;
  const environments = [...config.policies.keys()];
  const uncovered = config.services
    .filter(({ name }) => (only ?? name) === name && !seen.some(({ service }) => service === name))
    .filter(({ name }) => !environments.some((each) => actionsFor(config, each, name).length > 0))
    .map((service) => ({
      service: service.name,
      why: `no action in the catalog is for it, on tier ${tierOf(config, service)}`,
    }));
  return [...seen, ...uncovered];
}

/** Everything here comes from the records alone. */
export function reportOn(
  incidents: Incident[],
  config: Config | undefined,
  { from, to, service }: Pick<Report, 'from' | 'to' | 'service'>,
): Report {
  const attempts = attemptsIn(incidents, to);
  const verdicts = (verdict: string): number =>
    attempts.filter(({ outcome }) => outcome?.verdict === verdict).length;
  const sum = (some: Tried[], field: 'steps' | 'tokens'): number =>
    some.reduce((total, { diagnosis }) => total + (diagnosis?.model?.used[field] ?? 0), 0);
  const bandOf = ({ diagnosis, worked }: Tried): number | undefined =>
    worked === undefined || diagnosis?.request
      ? undefined
      : CONFIDENCE_BANDS.slice(0, -1).findLastIndex(
          (floor) => (diagnosis?.hypotheses[0]?.confidence ?? 0) >= floor,
        );
  return {
    from,
    to,
    service,
    incidents: {
      total: incidents.length,
      open: incidents.filter(({ resolution }) => !resolution).length,
      byOthers: incidents.filter(({ resolution }) => resolution?.credited?.length).length,
    },
    times: {
      propose: spreadOf(incidents.map(timeToPropose)),
      approve: spreadOf(attempts.map(timeToApprove)),
      recover: spreadOf(incidents.map(timeToRecover)),
    },
    actions: groups(attempts, ({ diagnosis }) => diagnosis?.choice?.action).map(
      ([action, own]) => ({
        action,
        proposed: own.length,
        ran: own.filter(({ outcome }) => outcome?.written).length,
        ...tally(own),
        undone: own.filter(({ undo }) => undo?.steps.length).length,
      }),
    ),
    declines: groups(attempts, ({ diagnosis }) => diagnosis?.declined?.code).map(
      ([reason, own]) => ({ reason, count: own.length }),
    ),
    confidence: groups(attempts, bandOf)
      .sort(([a], [b]) => a - b)
      .map(([band, own]) => ({
        from: CONFIDENCE_BANDS[band] ?? 0,
        to: CONFIDENCE_BANDS[band + 1] ?? 1,
        ...tally(own),
      })),
    predictions: {
      match: verdicts('match'),
      partial: verdicts('partial'),
      deviation: verdicts('deviation'),
    },
    models: groups(attempts, ({ diagnosis }) => diagnosis?.model?.name).map(([name, own]) => ({
      name,
      diagnoses: own.length,
      fellBack: own.filter(({ diagnosis }) => diagnosis?.model?.setback).length,
      steps: sum(own, 'steps'),
      tokens: sum(own, 'tokens'),
    })),
    shadow: shadowOf(incidents, config),
    gaps: gapsOf(attempts, config, service),
  };
}
