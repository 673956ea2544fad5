import type { NotedChange } from '../api/v1/change.ts';
import { maxOf, minOf } from '../base/lists.ts';
import { MINUTE, parseDuration, SECOND, type Duration, type Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { serviceOf } from '../config/services.ts';
import { CHANGES } from '../detect/harm.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { resultsOf } from '../evidence/results.ts';
import { sameService } from '../incident/cascade.ts';
import { causeNamedBy, type Findings } from '../incident/cause.ts';
import { changesIn, lastOwnRunAt, madeByOthers } from '../incident/changes.ts';
import type { Incident } from '../incident/fold.ts';
import { heard } from '../incident/status.ts';
import { sameRef } from '../kinds/objects.ts';
import { METRIC_KINDS } from '../metrics/bounds.ts';
import { CLOCKS } from '../predict/symptoms.ts';
import { isOngoing, problems, rises, uncreated } from './harm.ts';
import { freshErrors, resultOf, viewOf } from './investigation.ts';
import { harmfulReferences } from './references.ts';

// An alert outlasts its cause by minutes. After someone has changed something, a diagnosis would
// offer to undo a fix that is working, or page people to say that it finds nothing wrong. So it
// waits until the alert ends, or until live evidence shows that the harm goes on.

/** Limit: A change that someone makes during an incident holds back its diagnosis for no longer than this. */
const LONGEST = 10 * MINUTE;

/** From when a change has taken effect until the logs, the pods and the metrics can be believed. */
const GRACE = 30 * SECOND;

/** The kubelet takes this long to bring a mounted file up to date, in a pod that was already running. */
const FILE_SYNC = 90 * SECOND;

/** The signals that Pullcord raises from the cluster begin and end this soon after their harm does. */
const OWN_SIGNAL_LAG = 2 * MINUTE;

/** How far back a query averages, as far as its text or a recording rule's name says. */
function windowOf(promql: string): Duration {
  const spans = [...promql.matchAll(/(?:\[|rate)((?:\d+[smhd])+)/g)];
  return Math.max(0, ...spans.map(([, span = '']) => parseDuration(span) ?? 0));
}

/** Whether its log, a metric or a reference shows harm that cannot date from before `effectAt`. */
function showsHarm(view: ServiceView, cited: string[], effectAt: Time, now: Time): boolean {
  const isLogCited = cited.includes(resultOf(view, 'logs')?.handle ?? '');
  const logsErrors = freshErrors(view).some(
    (pattern) => (isLogCited || pattern.age === 'new') && isOngoing(pattern, view),
  );
  const past = rises(view, METRIC_KINDS).filter(({ until = now }) => until < now - GRACE);
  const isMeasured = view.observations.some(
    ({ tool, handle, query }) =>
      tool === 'query' &&
      cited.includes(handle) &&
      !past.some((rise) => rise.handle === handle) &&
      now >= effectAt + windowOf(query) + GRACE,
  );
  return logsErrors || isMeasured || harmfulReferences(view).length > 0;
}

function hasFailingPods(view: ServiceView): boolean {
  return problems(view).length + uncreated(view).length > 0;
}

/** When the service first ran wholly with the change. It is still to come while pods are on their way. */
function effectOn(view: ServiceView, { at, target, tie }: NotedChange, found: Findings): Time {
  const state = resultOf(view, 'workload')?.data;
  const isStuck = hasFailingPods(view);
  if (state && (state.starting ?? !(state.replicas.rolledOut || isStuck))) return Infinity;
  const blamed = found.hypotheses[0]?.target;
  // A fix for another object does not wait for a file that nothing speaks for.
  const awaitsFile =
    ['ConfigMap', 'Secret'].includes(target.kind) &&
    !tie?.atStart &&
    (state?.firstStart ?? 0) < at &&
    (!found.choice || (blamed !== undefined && sameRef(blamed, target)));
  // Pods that flap must not put it off for ever.
  const readyAt = state?.replicas.rolledOut && !isStuck ? (state.lastReady ?? 0) : 0;
  return Math.max(awaitsFile ? at + FILE_SYNC : at, readyAt);
}

/** Someone has committed to its manifests, and no fix can be drafted while git is ahead of the cluster. */
function awaitsSync(view: ServiceView, { declined }: Findings, since: Time): boolean {
  const { at: now = 0, data: commits = [] } = resultOf(view, 'commits') ?? {};
  const syncedAt = changesIn(view.observations).at(-1)?.at ?? 0;
  const isPending = ({ at }: { at: Time }): boolean => at > Math.max(since, syncedAt) && at <= now;
  return declined?.code === 'cannot-apply' && commits.some(isPending);
}

/** When to look again, if these findings come too soon after someone's change to be recorded. */
export function awaitedUntil(
  found: Findings,
  incident: Incident,
  config: Config,
  now: Time,
): Time | undefined {
  const { observations, hypotheses } = found;
  const [cause] = hypotheses;
  const signals = heard(incident);
  const suspects = resultsOf(observations, 'changes').map((seen) =>
    serviceOf(config, seen.arguments),
  );
  const { environment } = incident.opening;
  const investigation = { config, environment, signals, suspects, observations };
  const views = suspects.map((service) => viewOf(investigation, service));
  const blamed = views.find(({ service }) => sameService(service, cause?.service));

  // A change that is newer than every alert gets time to raise its own, which its fix is judged on.
  const guiltyAt = (found.choice && causeNamedBy(found)?.change?.at) ?? 0;
  const isUnheard = signals.every(({ startedAt }) => startedAt < guiltyAt - CLOCKS);
  if (isUnheard && guiltyAt <= now && now < guiltyAt + OWN_SIGNAL_LAG)
    return guiltyAt + OWN_SIGNAL_LAG;

  // What was changed before anything fired is a suspect, and no answer to the trouble.
  const firedAt = minOf(signals, ({ startedAt }) => startedAt);
  const since = Math.max(firedAt, lastOwnRunAt(incident));
  // A fix does not wait for a release next door.
  const recent = (found.choice && blamed ? [blamed] : views).flatMap((view) =>
    madeByOthers(changesIn(view.observations), incident, since)
      .filter(({ at }) => at > now - LONGEST && at <= now)
      .map((change) => ({ at: change.at, effectAt: effectOn(view, change, found) })),
  );
  if (blamed && awaitsSync(blamed, found, Math.max(since, now - LONGEST))) return now + GRACE / 2;
  if (recent.length === 0) return undefined;
  const changedAt = maxOf(recent, ({ at }) => at);
  const effectAt = maxOf(recent, (each) => each.effectAt);

  const troubled = views.filter(
    (view) =>
      view === blamed ||
      view.calls().some(({ service }) => sameService(service, cause?.service)) ||
      signals.some(({ service }) => sameService(service, view.service)),
  );
  const states = troubled.flatMap((view) => resultOf(view, 'workload')?.data ?? []);
  if (states.some(({ newestTroubledPod = 0 }) => newestTroubledPod >= changedAt)) return undefined;

  // Once the guilty change is back as it was, older pods heal at their next try, which may be minutes away.
  const willHeal =
    !found.choice &&
    changesIn(observations).some(
      ({ at, undoneAt }) => at <= firedAt && recent.some((each) => each.at === undoneAt),
    );
  const cited = cause?.evidence.map(({ handle }) => handle) ?? [];
  const ownSignalLasts =
    now >= effectAt + OWN_SIGNAL_LAG &&
    signals.some(({ source }) => source === CHANGES || source === 'kubernetes');
  const goesOn = troubled.some(hasFailingPods)
    ? !willHeal
    : ownSignalLasts || troubled.some((view) => showsHarm(view, cited, effectAt, now));
  if (now >= effectAt + GRACE && goesOn) return undefined;
  return Math.min(changedAt + LONGEST, now + Math.max(5 * SECOND, (now - changedAt) / 6));
}
