import { MINUTE } from '../../base/time.ts';
import type { ServiceView } from '../../evidence/definition.ts';
import { linesIn, whatRanOut, type LogPattern } from '../../evidence/log-patterns.ts';
import { anomaliesOf } from '../anomaly.ts';
import { freshErrors, resultOf } from '../investigation.ts';
import { MENTIONED, mentionScore } from '../mention.ts';
import type { SeenChange } from './timeline.ts';

/** How soon a change that leaks shows in a metric. */
const TAKES_HOLD = 5 * MINUTE;

/** How plainly a pattern that came after the commit speaks of it. */
function mentionsOf(commit: SeenChange, pattern: LogPattern, view: ServiceView): number {
  if (pattern.firstAt < commit.at) return 0;
  // A resource is filling well before anything says that it has run out.
  const filling = anomaliesOf(view, ['saturation']);
  const symptom = {
    text: `${pattern.sample} ${pattern.frame ?? ''}`,
    resource: filling.some(({ halfwayAt }) => halfwayAt < commit.at)
      ? undefined
      : whatRanOut(pattern),
    everyday: (resultOf(view, 'logs')?.data.patterns ?? [])
      .filter(({ trouble, firstAt }) => !trouble && firstAt < commit.at)
      .map(({ sample }) => sample)
      .join(' '),
    fillsAfter: filling.some(({ since }) => since >= commit.at && since <= commit.at + TAKES_HOLD),
  };
  return mentionScore(commit, symptom, view.service.name);
}

interface Mentions {
  score: number;
  /** The errors that speak of it, the plainest first, and how many lines they are. */
  naming: LogPattern[];
  lines: number;
}

/** How plainly the symptoms that followed a commit speak of it. */
export function mentionsOfCommit(commit: SeenChange, view: ServiceView): Mentions {
  const inLogs = freshErrors(view)
    .map((pattern) => ({ pattern, score: mentionsOf(commit, pattern, view) }))
    .sort((a, b) => b.score - a.score);
  // Only what runs out has a name that says more than "errors" or "latency".
  const inMetrics = anomaliesOf(view, ['saturation'])
    .filter(({ since }) => since >= commit.at)
    .map(({ query }) => mentionScore(commit, { text: query, isName: true }, view.service.name));
  const naming = inLogs.filter(({ score }) => score >= MENTIONED).map(({ pattern }) => pattern);
  return {
    score: (inLogs[0]?.score ?? 0) + Math.max(0, ...inMetrics),
    naming,
    lines: linesIn(naming),
  };
}
