import type { NotedChange } from '../api/v1/change.ts';
import type { Diagnosis, Hypothesis, Target } from '../api/v1/diagnosis.ts';
import type { ServiceRef } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import { digest } from '../base/json.ts';
import { firstBy, groupBy, maxOf } from '../base/lists.ts';
import type { Time } from '../base/time.ts';
import { findData } from '../evidence/results.ts';
import { describeRef, sameRef } from '../kinds/objects.ts';
import type { Attempt, Incident } from './fold.ts';
import { symptomKey } from './problem.ts';
import { allReported } from './signals.ts';

// What was tried, missed, closed, reverted or muted belongs to a cause. A cause is the state that a
// guilty change has left an object in, or else a kind of fault in an object. So a further change to
// that object is a new cause, while a restart, or going away and back again, is none.

export interface Cause {
  service: ServiceRef;
  target: Target;
  failureClass: string;
  /** Left out where no change is blamed. */
  change?: {
    /** Equal for the same release, or the same values. */
    state: string;
    /** The earliest that the guilty change can have been made. */
    at: Time;
    /** When anyone but Pullcord last changed the object. */
    lastAt: Time;
  };
}

/** What a look has found, whether or not that becomes a diagnosis. */
export type Findings = Omit<Diagnosis, 'at' | 'basis' | 'eventsSeen' | 'reasoner'>;

/** These are declines for want of an action, and cast no doubt on the cause. */
const CAUSE_STANDS = [
  'no-service',
  'no-action',
  'cannot-apply',
  'duplicate',
  'answered',
  'attempts-spent',
];

/** Whether no cause was named. A decline that only a later version knows is taken to name none. */
export function abstained(diagnosis: Pick<Diagnosis, 'declined' | 'hypotheses'>): boolean {
  const { declined, hypotheses } = diagnosis;
  return (
    hypotheses.length === 0 || (declined !== undefined && !CAUSE_STANDS.includes(declined.code))
  );
}

/**
 * The service that an incident goes by: where its cause was last found, and until then the one that
 * alerted first. With `upTo`, later attempts do not count.
 */
export function serviceAtFault(
  { opening, attempts }: Incident,
  upTo?: Pick<Attempt, 'number'>,
): ServiceRef | undefined {
  const found = attempts.findLast(
    ({ number, diagnosis }) =>
      number <= (upTo?.number ?? Infinity) && diagnosis && !abstained(diagnosis),
  );
  return found?.diagnosis?.hypotheses[0]?.service ?? opening.service;
}

/** What these changes to one object, the newest first, add up to. */
function stateAfter(changes: NotedChange[]): string {
  const fields = changes.flatMap((change) => change.fields);
  const net = [...groupBy(fields, ({ field }) => field)].flatMap(([field, edits]) => {
    const [last, first] = [edits[0], edits.at(-1)];
    const [to, from] = [last?.sealed?.to ?? last?.to, first?.sealed?.from ?? first?.from];
    return to === from ? [] : `${field}=${to ?? ''}`;
  });
  // A Secret's values are never seen, so each change leaves it in a state of its own.
  return digest(net.length > 0 ? net.sort() : changes[0]?.id);
}

function changeBlamedBy(
  { service: { workload }, target = workload, change, evidence }: Hypothesis,
  observations: Observation[],
): Cause['change'] {
  const noted = findData(observations, 'changes', workload)?.changes ?? [];
  const revisions = findData(observations, 'rollouts', workload) ?? [];
  const release = revisions[0]?.release;
  const guilty = noted.find(({ id }) => id === change);
  if (guilty) {
    // A workload's releases are one thing, and its replicas another.
    const since = noted
      .slice(0, noted.indexOf(guilty) + 1)
      .filter((each) => sameRef(each.target, target) && !each.template === !guilty.template)
      .filter(({ restart }) => !restart);
    const byPeople = since.filter(({ own }) => !own);
    const [last = guilty] = byPeople;
    // What Pullcord has done to a release since does not make it another.
    const left = since[0]?.own
      ? revisions.find((each) => each.digest === last.template?.after)
      : revisions[0];
    const state = (guilty.template && left?.release) ?? stateAfter(byPeople);
    return { state, at: guilty.notBefore ?? guilty.at, lastAt: last.at };
  }

  // Without the journal, a revision, the time of an edit or a commit's hash is all there is.
  const item = evidence.find((cited) => cited.item !== undefined)?.item;
  if (item === undefined) return undefined;
  const revision = revisions.find(({ number }) => String(number) === item);
  if (revision && release)
    return { state: release, at: revision.rolledOutAt, lastAt: revision.rolledOutAt };
  const at = findData(observations, 'config', workload)?.find(({ name }) => name === item)?.at ?? 0;
  return { state: `${item} ${at}`, at, lastAt: at };
}

export function causeOfHypothesis(hypothesis: Hypothesis, observations: Observation[]): Cause {
  const { service, target = service.workload, failureClass } = hypothesis;
  return { service, target, failureClass, change: changeBlamedBy(hypothesis, observations) };
}

/** In a storm, each diagnosis asks this of all the others. */
const causes = new WeakMap<Hypothesis, Cause>();

/** The cause that a diagnosis names, if it names one. */
export function causeNamedBy(diagnosis: Findings | undefined): Cause | undefined {
  const best = diagnosis && !abstained(diagnosis) && diagnosis.hypotheses[0];
  if (!best) return undefined;
  if (!causes.has(best)) causes.set(best, causeOfHypothesis(best, diagnosis.observations));
  return causes.get(best);
}

/** Two failure classes that blame one change are two names for one cause. */
export function keyOfCause({ target, failureClass, change }: Cause): string {
  return digest([describeRef(target), change ? [change.state] : failureClass]);
}

export function isSameCause(a: Cause | undefined, b: Cause | undefined): boolean {
  return !!a && !!b && sameRef(a.target, b.target) && keyOfCause(a) === keyOfCause(b);
}

/** Whether one cause is a change, and came after whatever the other is. */
export function isLaterChange(a: Cause | undefined, b: Cause | undefined): boolean {
  return (a?.change?.at ?? 0) > (b?.change?.at ?? 0) && !isSameCause(a, b);
}

/** When the incident's newest symptom first fired. One that flaps, or moves to another pod, is not new. */
function newestSymptomAt({ opening, events }: Incident, eventsSeen?: number): Time {
  const signals = allReported(opening, events.slice(0, eventsSeen));
  return maxOf(firstBy(signals, symptomKey), ({ startedAt }) => startedAt);
}

/**
 * Since when the incident has had the cause of this diagnosis: since its change, or else its newest
 * symptom, or since it was first diagnosed if that was sooner. What was said before is not about it.
 */
export function aroseAt(
  incident: Incident,
  diagnosis: Findings & Partial<Pick<Diagnosis, 'eventsSeen'>>,
): Time {
  const cause = causeNamedBy(diagnosis);
  const first = incident.attempts.find((each) => isSameCause(causeNamedBy(each.diagnosis), cause));
  const began = cause?.change?.lastAt ?? newestSymptomAt(incident, diagnosis.eventsSeen);
  return Math.min(began, first?.diagnosis?.at ?? Infinity);
}
