import type { Evidence } from '../api/v1/diagnosis.ts';
import { sum } from '../base/lists.ts';
import { formatDuration, MINUTE } from '../base/time.ts';
import type { Change, ServiceView } from '../evidence/definition.ts';
import { whatRanOut, type LogPattern } from '../evidence/log-patterns.ts';
import { readObservation } from '../evidence/results.ts';
import { anomaliesOf, PASSED_ON } from './anomaly.ts';
import { freshErrors, RECENT_CHANGE, resultOf } from './investigation.ts';
import { MENTIONED, mentionScore } from './mention.ts';

/** A change, with the observation that tells of it. */
type SeenChange = Change & { tool: string; handle: string };

/** A change that could be the cause. */
export interface SuspectChange extends SeenChange {
  /** How plainly the symptoms that followed it speak of it. */
  mentions: number;
  /** How many lines of the log speak of it. */
  lines: number;
  evidence: Evidence;
}

/** How soon a change that leaks shows in a metric. */
const TAKES_HOLD = 5 * MINUTE;

function changesOf({ observations, service }: ServiceView): SeenChange[] {
  return observations.map(readObservation).flatMap((seen) => {
    if (!seen?.tool.changes) return [];
    const about = { tool: seen.tool.name, handle: seen.handle };
    return seen.tool.changes
      .suspects(seen.data, service.workload)
      .map((each) => ({ ...each, ...about }));
  });
}

/** How plainly a pattern that came after the change speaks of it. */
export function mentionsOf(change: Change, pattern: LogPattern, view: ServiceView): number {
  if (pattern.firstAt < change.at) return 0;
  // A resource is filling well before anything says that it has run out.
  const filling = anomaliesOf(view, ['saturation']);
  const symptom = {
    text: `${pattern.sample} ${pattern.frame ?? ''}`,
    resource: filling.some(({ halfwayAt }) => halfwayAt < change.at)
      ? undefined
      : whatRanOut(pattern),
    everyday: (resultOf(view, 'logs')?.data.patterns ?? [])
      .filter(({ trouble, firstAt }) => !trouble && firstAt < change.at)
      .map(({ sample }) => sample)
      .join(' '),
    fillsAfter: filling.some(({ since }) => since >= change.at && since <= change.at + TAKES_HOLD),
  };
  return mentionScore(change, symptom, view.service.name);
}

function allMentionsOf(change: Change, view: ServiceView): number {
  const inLogs = freshErrors(view).map((pattern) => mentionsOf(change, pattern, view));
  // Only what runs out has a name that says more than "errors" or "latency".
  const inMetrics = anomaliesOf(view, ['saturation'])
    .filter(({ since }) => since >= change.at)
    .map(({ query }) => mentionScore(change, { text: query, isName: true }, view.service.name));
  return Math.max(0, ...inLogs) + Math.max(0, ...inMetrics);
}

/** The changes that could be the cause, the likeliest first. */
export function suspectChanges(view: ServiceView): SuspectChange[] {
  const { alertedAt = Infinity } = view;
  const state = resultOf(view, 'workload');
  const oldestFailing = state?.data.oldestTroubledPod;
  const errors = freshErrors(view);
  const [main] = errors.toSorted(
    (a, b) => Number(b.age === 'new') - Number(a.age === 'new') || b.count - a.count,
  );
  // An alert waits before it fires, so logs and metrics know better when the fault began.
  const rises = anomaliesOf(view, PASSED_ON).map(({ since }) => since);
  const symptomAt = Math.min(main?.firstAt ?? Infinity, ...rises);

  const timely = changesOf(view).flatMap((change) => {
    const mentions = allMentionsOf(change, view);
    const naming = errors.filter((pattern) => mentionsOf(change, pattern, view) >= MENTIONED);
    const lines = sum(naming.map(({ count }) => count));
    const podsTell = change.tool === 'rollouts' && oldestFailing !== undefined;
    // If pods from before the rollout fail too, the rollout is not why.
    if (podsTell && oldestFailing < change.at) return [];
    // Where the symptoms are plainly this change's own, older ones are another story, unless they are the main one.
    const isSideline = main?.age === 'new' && lines < main.count;
    const own = podsTell || (mentions >= MENTIONED && !isSideline);
    const known = Math.min(alertedAt, symptomAt);
    const ownAt = podsTell
      ? oldestFailing
      : (errors.find(({ firstAt }) => firstAt >= change.at)?.firstAt ?? symptomAt);
    const began = own && known < change.at ? Math.min(alertedAt, ownAt) : known;
    const lead = (Number.isFinite(began) ? began : (state?.at ?? Infinity)) - change.at;
    // A change made after the symptoms began is not its cause.
    if (lead < 0 || lead > RECENT_CHANGE) return [];
    const when = Number.isFinite(alertedAt)
      ? `${formatDuration(alertedAt - change.at)} before the alert`
      : `${formatDuration(lead)} before the trouble`;
    const evidence = { handle: change.handle, item: change.item, shows: `${change.what}, ${when}` };
    return [{ ...change, mentions, lines, evidence }];
  });

  const live = timely.filter(({ tool }) => tool !== 'commits');
  const named = live.filter(({ mentions }) => mentions >= MENTIONED);
  // Nothing shows that a commit is running, so time alone does not put the blame on one.
  const committed = timely.filter(
    ({ tool, mentions }) => tool === 'commits' && mentions >= MENTIONED,
  );
  const likeliest = (a: SuspectChange, b: SuspectChange): number =>
    Number(a.cosmetic ?? false) - Number(b.cosmetic ?? false) ||
    b.lines - a.lines ||
    b.mentions - a.mentions ||
    b.at - a.at;
  return [...(named.length > 0 ? named : live).sort(likeliest), ...committed.sort(likeliest)];
}
