import type { Decline } from '../api/v1/diagnosis.ts';
import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import { groupBy, maxOf } from '../base/lists.ts';
import { oncePerObject } from '../base/once.ts';
import type { Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { modeOf } from '../config/services.ts';
import type { ServiceView } from '../evidence/definition.ts';
import {
  causeNamedBy,
  isLaterChange,
  isSameCause,
  type Cause,
  type Findings,
} from '../incident/cause.ts';
import { isInFlight, phaseOf, type Attempt, type Incident } from '../incident/fold.ts';
import { isRequest } from '../incident/request.ts';
import { allReported } from '../incident/signals.ts';
import { beganAt, signalsSeenBy } from '../incident/status.ts';
import { sameRef } from '../kinds/objects.ts';
import { revertedByPerson } from '../predict/track-record.ts';
import { isMiss } from '../predict/verification.ts';

// What earlier attempts mean for a cause. `others` are the environment's open incidents, since one
// fault can open several, and the service's closed ones, since a cause can outlast its incident.

/** Limit: Pullcord makes this many changes for one cause, and then leaves it to people. */
const MAX_RUNS = 3;
/** Limit: A cause gets this many proposals, counting those that expire unread. */
const MAX_PROPOSALS = 12;
/** Limit: However many causes an incident has, Pullcord makes this many changes for it unasked. */
const MAX_RUNS_IN_ALL = 10;
/** Limit: However many causes an incident has, it gets this many attempts unasked. */
const MAX_ATTEMPTS = 60;

/** An action that has run. Released versions saved no cause, and then it counts for the whole service. */
export interface Tried {
  action: string;
  service: ServiceRef;
  cause?: Cause;
  /** A guilty change that is made again after this is a new fault. A miss has none. */
  at?: Time;
}

type Past = Attempt & { incident: Incident };
type Guilty = NonNullable<ServiceView['guilty']>;
type EndedAlerts = NonNullable<ServiceView['endedAlerts']>;

function endOf({ outcome, undo }: Attempt): Time {
  return (undo ?? outcome)?.at ?? Infinity;
}

/** The incident's attempts, and those of others for which `keep` holds, in the order that they began. */
function attemptsOf(incident: Incident, others: Incident[], keep: (past: Past) => boolean): Past[] {
  const related = others.filter((other) => other.path !== incident.path && !isRequest(other));
  const pastOf = (one: Incident): Past[] =>
    one.attempts.map((each) => ({ ...each, incident: one }));
  return [...related.flatMap(pastOf).filter(keep), ...pastOf(incident)].sort(
    (a, b) => (a.diagnosis?.at ?? 0) - (b.diagnosis?.at ?? 0),
  );
}

/** Whether another incident's attempt had not ended when this one's alerts began. */
function isAlongside(attempt: Attempt, incident: Incident): boolean {
  return (
    !!attempt.diagnosis?.choice && (isInFlight(attempt) || endOf(attempt) >= beganAt(incident))
  );
}

/** What a person did to say no to an attempt's fix, if they did. */
function personsNo(attempt: Attempt): 'closed' | 'reverted' | undefined {
  const { outcome } = attempt;
  if (outcome?.result === 'rejected') return 'closed';
  const isReverted =
    outcome?.result === 'reverted' || revertedByPerson(attempt, endOf(attempt)) !== undefined;
  return isReverted ? 'reverted' : undefined;
}

function triedIn(attempt: Attempt): Tried[] {
  const { diagnosis, execution, outcome } = attempt;
  if (!execution || !outcome || personsNo(attempt)) return [];
  const { action, service, steps } = execution.proposal;
  const cause = causeNamedBy(diagnosis);
  const wasCutShort = outcome.result === 'failed' || outcome.result === 'unknown';
  // While the guilty change stands, undoing it is still the fix. A command is never offered twice.
  const isRepeatable = cause?.change && !steps.some((step) => 'argv' in step);
  if (wasCutShort ? isRepeatable : !outcome.written) return [];
  const at = isMiss(outcome.result) || wasCutShort ? undefined : execution.at;
  return [{ action, service, cause, at }];
}

/** Whether the action has had its chance with this cause. */
export function isTriedFor({ service, cause: its, at = Infinity }: Tried, cause: Cause): boolean {
  if (!its) return sameRef(service.workload, cause.service.workload);
  return isSameCause(its, cause) && (cause.change?.lastAt ?? 0) <= at;
}

/** The changes that an incident's diagnoses blamed, each until the symptoms that followed it ended. */
const guiltyIn = oncePerObject((incident: Incident): Guilty => {
  return incident.attempts.flatMap(({ diagnosis }) => {
    const [change, at] = [diagnosis?.hypotheses[0]?.change, causeNamedBy(diagnosis)?.change?.at];
    if (!diagnosis || change === undefined || at === undefined) return [];
    const words = groupBy(allReported(incident.opening, incident.events), (one) => one.fingerprint);
    const endOfFiring = ({ fingerprint, startedAt }: Signal): Time =>
      words.get(fingerprint)?.find(({ endedAt = 0 }) => endedAt >= startedAt)?.endedAt ?? Infinity;
    const followed = signalsSeenBy(incident, diagnosis).filter(
      ({ startedAt, endedAt }) => startedAt >= at && endedAt === undefined,
    );
    // A symptom that is left firing as background has not ended, though its incident has closed.
    const closedAt = incident.resolution?.by ? incident.resolution.at : Infinity;
    const until = Math.min(Math.max(at, maxOf(followed, endOfFiring)), closedAt);
    return { change, at: diagnosis.at, until: until === Infinity ? undefined : until };
  });
});

/** Limit: A diagnosis is told of this many of the latest alerts that ended in each incident. */
const MAX_ENDED = 30;

const endedIn = oncePerObject(({ opening, events }: Incident): EndedAlerts =>
  allReported(opening, events)
    .flatMap(({ service = opening.service, severity, startedAt: at, endedAt: until }) =>
      service && until !== undefined && severity !== 'info'
        ? { service: service.name, at, until }
        : [],
    )
    .sort((a, b) => b.until - a.until)
    .slice(0, MAX_ENDED),
);

/** What a diagnosis takes over from earlier ones. */
export function remembered(
  incident: Incident | undefined,
  others: Incident[],
): { tried: Tried[]; guilty: Guilty; endedAlerts: EndedAlerts } {
  const past = incident ? attemptsOf(incident, others, (each) => isAlongside(each, incident)) : [];
  return {
    tried: past.flatMap(triedIn),
    guilty: others.flatMap(guiltyIn),
    endedAlerts: others.flatMap(endedIn),
  };
}

/** Whether it was a dry run, and the service has been made live since. */
export function isLiveAfterDryRun({ execution, outcome }: Attempt, config: Config): boolean {
  if (outcome?.result !== 'dry-run' || !execution) return false;
  const { environment, service } = execution.proposal;
  const policy = config.policies.get(environment);
  return policy !== undefined && modeOf(policy, environment, service.name) === 'live';
}

/** Why Pullcord makes no more attempts for an incident by itself, whatever their cause. */
export function whySpent({ attempts }: Incident): string | undefined {
  if (attempts.filter(({ outcome }) => outcome?.written).length >= MAX_RUNS_IN_ALL)
    return `${MAX_RUNS_IN_ALL} changes have not ended the trouble`;
  return attempts.length >= MAX_ATTEMPTS
    ? `${MAX_ATTEMPTS} attempts have come to nothing`
    : undefined;
}

/** Whether a person has since merged a fix for the same object, which is then their latest word. */
function isOverruled(refused: Attempt, { target }: Cause, { attempts }: Incident): boolean {
  return attempts.some((attempt) => {
    const { diagnosis, merged } = attempt;
    const its = causeNamedBy(diagnosis)?.target;
    const isLater = (diagnosis?.at ?? 0) > (refused.diagnosis?.at ?? 0);
    return isLater && merged !== undefined && !personsNo(attempt) && !!its && sameRef(its, target);
  });
}

/** Why the fix for this cause is offered only if a person asks, if that is so. */
function whyLeftToPeople(
  cause: Cause,
  incident: Incident,
  others: Incident[],
  config: Config,
): Decline | undefined {
  // A no outlasts its incident for as long as nobody has touched the guilty change.
  const stands = (past: Past): boolean =>
    isAlongside(past, incident) ||
    (personsNo(past) !== undefined && (cause.change?.lastAt ?? Infinity) <= endOf(past));
  const offers = attemptsOf(incident, others, stands).filter(
    ({ diagnosis }) => diagnosis?.choice && isSameCause(causeNamedBy(diagnosis), cause),
  );
  // Only the last counts, since it can follow a no only if a person asked again.
  const last = offers.at(-1);
  const where = last?.incident === incident ? '' : ` in ${last?.incident.id ?? ''}`;
  const no = last && !isOverruled(last, cause, incident) && personsNo(last);
  if (no) return { code: 'answered', reason: `a person ${no} the fix for this cause${where}` };
  if (last?.outcome?.result === 'dry-run' && !isLiveAfterDryRun(last, config))
    return { code: 'answered', reason: `the fix for this cause had its dry run${where}` };

  const runs = offers.filter(({ execution }) => execution?.proposal.mode === 'live');
  if (runs.length >= MAX_RUNS)
    return { code: 'attempts-spent', reason: `${MAX_RUNS} changes have not ended the trouble` };
  return offers.length >= MAX_PROPOSALS
    ? { code: 'attempts-spent', reason: `${MAX_PROPOSALS} proposals have come to nothing` }
    : undefined;
}

/** Two incidents can lead to one object, which gets one change at a time. */
function whyDuplicate(cause: Cause, incident: Incident, others: Incident[]): Decline | undefined {
  const [reason] = attemptsOf(incident, others, isInFlight).flatMap((past) => {
    const other = past.incident === incident ? undefined : causeNamedBy(past.diagnosis);
    // A fresh fault does not wait for the review of an older one's fix.
    if (!other || (phaseOf(past) === 'proposed' && isLaterChange(cause, other))) return [];
    const collides =
      sameRef(other.service.workload, cause.service.workload) ||
      sameRef(other.target, cause.target);
    return collides
      ? `${past.incident.id} already has a change to ${other.service.name} under way`
      : [];
  });
  return reason === undefined ? undefined : { code: 'duplicate', reason };
}

/** Turns a choice into a decline where earlier attempts say so. A person's `retry` lifts their no, and the limits. */
export function unlessRuledOut<F extends Findings>(
  found: F,
  incident: Incident,
  { others, config, isRetry }: { others: Incident[]; config: Config; isRetry: boolean },
): F {
  const cause = found.choice && causeNamedBy(found);
  const declined =
    cause &&
    ((isRetry ? undefined : whyLeftToPeople(cause, incident, others, config)) ??
      whyDuplicate(cause, incident, others));
  return declined ? { ...found, choice: undefined, declined } : found;
}
