import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { Execution, Outcome } from '../api/v1/execution.ts';
import type { Observed, Verdict } from '../api/v1/prediction.ts';
import { firstBy } from '../base/lists.ts';
import { SECOND, type Duration, type Time } from '../base/time.ts';
import { sameService, servicesOf } from '../incident/cascade.ts';
import { causeNamedBy } from '../incident/cause.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import { wasNeverHeard } from '../incident/mute.ts';
import { firingOn, lastCommand } from '../incident/status.ts';
import { describeRef } from '../kinds/objects.ts';
import {
  interferenceWith,
  ownDoing,
  seriousFirings,
  withinReach,
  type Interference,
  type Surroundings,
} from './reach.ts';
import type { Firing } from './symptoms.ts';
import {
  isAlmostFixed,
  isMiss,
  isUnmoved,
  judgeSamples,
  type Judgement,
  type Watch,
} from './verification.ts';

/** The prediction is compared with the records, so that a restart in the window hides nothing. */
function observe(
  execution: Execution,
  surroundings: Surroundings,
  to: Time,
  took: Duration | undefined,
): Observed {
  const { at: from, proposal } = execution;
  const { service, prediction } = proposal;
  const { incidents } = surroundings;
  // Planned work raises alerts of its own.
  const heard = incidents.filter((incident) => !wasNeverHeard(incident));
  const firings = seriousFirings(heard);
  const earlier = firings.filter(
    ({ startedAt, endedAt = to }) => startedAt < from && endedAt >= from,
  );
  const isOwn = (firing: Firing): boolean => sameService(firing.service, service);
  // The changed service is unhealthy by definition, so only a critical alert of a new kind counts there.
  const expected = new Set([
    ...prediction.clears,
    ...earlier.filter(isOwn).map(({ name }) => name),
  ]);
  // Any other that was alerting already did not begin to meanwhile.
  const alerting = servicesOf(earlier);
  const isNews = (firing: Firing): boolean =>
    isOwn(firing)
      ? firing.severity === 'critical' && !expected.has(firing.name)
      : !alerting.some((each) => sameService(each, firing.service));
  const meanwhile = firings.filter(({ startedAt }) => startedAt >= from && startedAt <= to);
  const news = ownDoing(execution, meanwhile, surroundings).filter(isNews);
  const firing = incidents.flatMap((incident) => firingOn(incident, service.workload));
  return {
    took: took === undefined ? undefined : Math.max(0, Math.round(took / SECOND) * SECOND),
    firing: prediction.clears.filter((name) => firing.some((signal) => signal.name === name)),
    troubled: firstBy(news, (each) => describeRef(each.service.workload)).map((first) => ({
      service: first.service.name,
      alert: first.name,
      at: first.startedAt,
    })),
  };
}

/**
 * What keeps the readings from counting against a fix, if anything does. A new fault
 * ends the watch at once, since its own fix has to wait until then.
 */
function hiddenBy(
  found: Interference[],
  watch: Watch,
  judged: Judgement | undefined,
  undoesAChange: boolean,
): Interference | undefined {
  const since = (watch.samples.at(-1)?.at ?? 0) - watch.criterion.sustain;
  const hasLasted = ({ faultSince = Infinity }: Interference): boolean => faultSince <= since;
  if (!judged) return isAlmostFixed(watch) ? undefined : found.find(hasLasted);
  if (judged.result === 'fixed' || judged.result === 'failed') return undefined;
  // To take back the undo of a guilty change is to break the service again, so any doubt is enough.
  const isInDoubt = undoesAChange || !isUnmoved(watch, judged);
  return found.find(({ faultSince }) => faultSince !== undefined || isInDoubt);
}

/** How a fix came out, on its own symptoms and within its reach. Nothing, while it is too early to say. */
export function judgeFix(
  execution: Execution,
  diagnosis: Diagnosis | undefined,
  watched: Watch,
  surroundings: Surroundings,
): Omit<Outcome, 'written'> | undefined {
  const at = watched.samples.at(-1)?.at ?? execution.at;
  const watch = { ...watched, symptoms: withinReach(execution, watched.symptoms, surroundings) };
  const judged = judgeSamples(watch);
  const found = interferenceWith(execution, watch.symptoms, surroundings);
  const hidden = hiddenBy(found, watch, judged, causeNamedBy(diagnosis)?.change !== undefined);
  if (hidden) {
    const reason = `meanwhile, ${hidden.what}. That hides what this fix did, so it stays`;
    return { at, result: 'unmeasured', reason };
  }
  if (!judged) return undefined;
  const { took, ...ending } = judged;
  const observed = observe(execution, surroundings, at, took);
  return { ...ending, at, observed, verdict: judgePrediction(execution, { ...ending, observed }) };
}

type Measured = Pick<Outcome, 'result' | 'measured' | 'observed'>;

/** Where what was observed departs from what was predicted. */
interface Differences {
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
