import { count } from '../base/text.ts';
import { formatDuration, MINUTE, SECOND } from '../base/time.ts';
import type { Finding, ServiceView } from '../evidence/definition.ts';
import {
  linesIn,
  speaksOfNoConnection,
  speaksOfOverload,
  speaksOfTimeout,
} from '../evidence/log-patterns.ts';
import { describeProblem, isHealthy } from '../evidence/tools/workload.ts';
import {
  anomaliesOf,
  isAlertOfDelay,
  isTimed,
  moreWork,
  paceIn,
  slowdownInLog,
} from './anomaly.ts';
import type { SuspectChange } from './changes/clues.ts';
import { lingeringChange, suspectChanges } from './changes/suspects.ts';
import { isServerError, linesOf, type Complaint } from './complaints.ts';
import { IN_FLIGHT } from './calls.ts';
import { answersProbes, isOngoing, logEvidence, problems, routineOf } from './harm.ts';
import { freshErrors, resultOf } from './investigation.ts';
import { harmfulReferences } from './references.ts';
import { splitErrors } from './symptoms.ts';
import type { Trace } from './trace.ts';

// The causes that are not changes. They look alike in an alert, and each calls for something else.

type Suspect = ServiceView & { trace: Trace; changes: SuspectChange[] };

/** A process that answers its probe with a refusal may be busy with something that ends. */
const REFUSING = MINUTE;
/** A log falls silent about when the first caller starts to wait in vain. */
const TOGETHER = 2 * MINUTE;
/** A pod that started this much later than another took a missing one's place, which shows in the logs for a while. */
const APART = 20 * SECOND;
const SETTLING = 5 * MINUTE;
/** A change to one of these can keep callers from a process that is well. */
const ON_THE_WAY = ['Service', 'NetworkPolicy'];
const SAYS_OVERLOADED = /throttl|overload|saturat|high.?(?:cpu|load)|maxed.?out/i;

function hasBrokenReference(view: ServiceView): boolean {
  return harmfulReferences(view).length > 0;
}

function silenceOf(view: ServiceView): Finding[] {
  const logs = resultOf(view, 'logs');
  const since = paceIn(view).silentSince;
  if (!logs || since === undefined) return [];
  const shows = `${view.service.name} was logging steadily, and has been silent for ${formatDuration(logs.at - since)}`;
  return [{ handle: logs.handle, shows }];
}

function stoppedBeingReady(suspect: Suspect): Finding[] {
  const state = resultOf(suspect, 'workload');
  const found = state?.data.problems.find(({ problem }) => problem === 'running-but-unready');
  if (!state || !found || found.neverReady) return [];
  if (answersProbes(suspect) && state.at - (found.since ?? 0) < REFUSING) return [];
  return [{ handle: state.handle, shows: describeProblem(found) }, ...silenceOf(suspect)];
}

/** Callers that are cut off from it would see the same, so the journal must show that they are not. */
function readyButSilent(suspect: Suspect): Finding[] {
  const { complaints } = suspect.trace;
  const state = resultOf(suspect, 'workload');
  const since = paceIn(suspect).silentSince;
  if (!state || since === undefined || !isHealthy(state.data)) return [];
  const journal = resultOf(suspect, 'changes')?.data;
  const isClear =
    (journal?.since ?? Infinity) <= since &&
    !journal?.blind.some(({ kind }) => ON_THE_WAY.includes(kind)) &&
    !hasBrokenReference(suspect) &&
    [suspect, ...complaints.map(({ caller }) => caller)]
      .flatMap(suspectChanges)
      .every(({ strength, at }) => strength === 0 && at < since - TOGETHER);
  const ongoing = complaints.filter(({ caller, pattern }) => isOngoing(pattern, caller));
  const waiting = ongoing.find(
    ({ how, pattern }) => how === 'timed-out' && Math.abs(pattern.firstAt - since) <= TOGETHER,
  );
  if (!isClear || !waiting || ongoing.some(({ how }) => how === 'unreachable')) return [];
  const ready = { handle: state.handle, shows: 'its pods still count as ready' };
  return [...silenceOf(suspect), ...logEvidence(waiting.caller, waiting.pattern), ready];
}

function hung(suspect: Suspect): Finding[] {
  // Probes fail too when a dependency is down, or when there is more work than time.
  if (suspect.trace.explainedBy.length > 0 || moreWork(suspect)) return [];
  const unready = stoppedBeingReady(suspect);
  return unready.length > 0 ? unready : readyButSilent(suspect);
}

/** A gap between pods is often over by the time that its alert is looked into. */
function justStarted(suspect: Suspect): Finding[] {
  const state = resultOf(suspect, 'workload');
  const { firstStart = 0 } = state?.data ?? {};
  if (!state || !isHealthy(state.data) || state.at - firstStart > SETTLING) return [];
  const servesSince = Math.min(...routineOf(suspect).map(({ firstAt }) => firstAt));
  const wasOfTheGap = ({ caller, pattern }: Complaint): boolean =>
    pattern.firstAt >= firstStart - APART &&
    (Number.isFinite(servesSince)
      ? pattern.firstAt <= servesSince && pattern.lastAt <= servesSince + IN_FLIGHT
      : !isOngoing(pattern, caller));
  const { complaints, explainedBy } = suspect.trace;
  const isWell = explainedBy.length === 0 && freshErrors(suspect).length === 0;
  if (!isWell || complaints.length === 0 || !complaints.every(wasOfTheGap)) return [];
  const shows = `its callers failed while its pods started, ${formatDuration(state.at - firstStart)} ago, and those are ready now`;
  return [{ handle: state.handle, shows }];
}

function starting(suspect: Suspect): Finding[] {
  const state = resultOf(suspect, 'workload');
  if (!state?.data.starting) return justStarted(suspect);
  const { starting: pods, replicas } = state.data;
  const isKeptBack =
    problems(suspect).length > 0 ||
    hasBrokenReference(suspect) ||
    suspect.trace.explainedBy.length > 0 ||
    resultOf(suspect, 'events')?.data.some(({ reason }) => /^Failed(?!Scheduling)/.test(reason));
  // With most of its pods ready, the few that are not account for nothing.
  if (isKeptBack || replicas.ready * 2 > replicas.wanted) return [];
  const shows = `${count(pods, 'pod')} of ${replicas.wanted} still starting, and within the time allowed`;
  return [{ handle: state.handle, shows }];
}

/** What shows that it cannot keep up, as long as that is not for waiting on something else. */
function strainOf(suspect: Suspect): Finding[] {
  const rejections = freshErrors(suspect).filter(speaksOfOverload);
  // A call that has always been turned away at once keeps nothing waiting.
  const waits = splitErrors(suspect)
    .passedOn.filter((each) => !rejections.includes(each))
    .filter((each) => each.age === 'new' || speaksOfTimeout(each) || !speaksOfNoConnection(each));
  if (linesIn(waits) * 5 > linesIn(rejections)) return [];
  if (rejections.length > 0)
    return logEvidence(
      suspect,
      rejections.find((each) => isOngoing(each, suspect)),
    );
  if (suspect.trace.untimed.length > 0) return [];
  const alerts = resultOf(suspect, 'alerts');
  const slow = isTimed(suspect) ? undefined : alerts?.data.find(isAlertOfDelay);
  return [
    ...anomaliesOf(suspect, ['latency', 'saturation']),
    slowdownInLog(suspect) ?? [],
    alerts && slow ? { handle: alerts.handle, shows: `${slow.name} firing` } : [],
  ]
    .flat()
    .slice(0, 1);
}

function overloaded(suspect: Suspect): Finding[] {
  const state = resultOf(suspect, 'workload');
  if (!state || !isHealthy(state.data) || suspect.trace.explainedBy.length > 0) return [];
  const [work, strain] = [moreWork(suspect), strainOf(suspect)];
  const tied = suspect.changes.filter(({ strength }) => strength > 0);
  const { firstStart = 0, lastStart = 0 } = state.data;
  const wasShort = lastStart - firstStart > APART && state.at - lastStart < SETTLING;
  // A pod also logs more after an edit, or while another is missing. A release cannot be why, since
  // each pod is compared with itself.
  const logTells = !wasShort && tied.every(({ sort }) => sort === 'rollout');
  const isMeasured = work && (work.by === 'signal' || logTells);
  const shown = isMeasured && strain.length > 0 ? [work, ...strain] : [];

  const alerts = resultOf(suspect, 'alerts');
  const alert = alerts?.data.find(({ name }) => SAYS_OVERLOADED.test(name));
  // A change can make the same work cost more.
  if (!alerts || !alert || (tied.length > 0 && !isMeasured)) return shown;
  const { container } = alert;
  const target = container === undefined ? undefined : { ...suspect.service.workload, container };
  return [{ handle: alerts.handle, shows: `${alert.name} firing`, target }, ...shown];
}

function outsideFailing(suspect: Suspect): Finding[] {
  const { passedOn } = splitErrors(suspect);
  const isCutOff = suspect.changes.some(({ target }) => target.kind === 'NetworkPolicy');
  // A request or a credential that it refuses may be the caller's mistake.
  const failures = suspect.trace.outside.filter(
    (each) =>
      passedOn.some(({ pattern }) => pattern === each.pattern.pattern) &&
      (isServerError(each) || (!isCutOff && ['unreachable', 'timed-out'].includes(each.how))),
  );
  const [main] = failures.toSorted((a, b) => b.pattern.count - a.pattern.count);
  if (!main || linesOf(failures) * 2 < linesIn(freshErrors(suspect))) return [];
  return logEvidence(suspect, main.pattern).map(({ handle, shows }) => ({
    handle,
    shows: `${main.host}, which is outside the cluster, is failing: ${shows}`,
  }));
}

function outdated(suspect: Suspect): Finding[] {
  const change = lingeringChange(suspect);
  if (!change) return [];
  const shows = `${change.what}, which has been put back, but pods that started meanwhile still run with it`;
  return [{ handle: change.handle, shows }, ...change.harms];
}

/** How each is found, and what to say when it is absent. */
const CONDITIONS = {
  hung: [hung, 'nothing shows that it has stopped serving'],
  outdated: [outdated, 'no pod is known to run with an edit that has been put back'],
  starting: [starting, 'it is not just waiting for its pods to start'],
  overloaded: [overloaded, 'nothing shows that it has more work than it can take'],
  'outside-failing': [outsideFailing, 'its errors name no failing host outside the cluster'],
} as const;

export function lookForCondition(
  condition: keyof typeof CONDITIONS,
  suspect: Suspect,
): { findings: Finding[]; absence: string } {
  const [find, absence] = CONDITIONS[condition];
  return { findings: find(suspect), absence };
}
