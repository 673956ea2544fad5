import type { Outcome, Result, Undo } from '../core/api/v1/execution.ts';
import { wordsFor } from '../core/api/v1/fields.ts';
import type { Credited } from '../core/api/v1/resolution.ts';
import { capitalised, someOf, truncate } from '../core/base/text.ts';
import { formatDuration, formatTime } from '../core/base/time.ts';
import { describeMade } from '../core/incident/changes.ts';
import { phaseOf, type Attempt, type Incident } from '../core/incident/fold.ts';
import { awaitedLink } from '../core/incident/status.ts';
import { describeCriterion } from '../core/metrics/measure.ts';
import { diffOf } from './steps.ts';
import { blocks, list, sentence, type Style } from './style.ts';
import { describeVerdict } from './verdict.ts';

const RESULT_WORDS = {
  fixed: 'Fixed',
  'partly-fixed': 'Partly fixed',
  'no-effect': 'No effect',
  'made-worse': 'Made it worse',
  unmeasured: 'Unmeasured, so a person must look',
  overridden: 'Overridden',
  failed: 'Failed',
  unknown: 'Unknown, so a person must look',
  reverted: 'Reverted before it was verified',
  'dry-run': 'Dry run, nothing was written',
  stale: 'Stale, so it did not run',
  blocked: 'Blocked, so it did not run',
  withdrawn: 'Withdrawn',
  rejected: 'Closed by a person',
  undone: 'Undone',
  'partly-undone': 'Partly undone, so a person must look',
  'nothing-to-undo': 'Nothing to undo',
  refused: 'Undo refused, so a person must look',
};

export function describeResult(result: Result | Undo['result']): string {
  return wordsFor(result, RESULT_WORDS);
}

export function describeEnd({ result, reason }: Outcome | Undo): string {
  return `${describeResult(result)}: ${reason}`;
}

export function describeCredit(credited: Credited[] = []): string | undefined {
  if (credited.length === 0) return undefined;
  const what = credited.length === 1 ? 'a change' : 'changes';
  return `it recovered after ${what} that Pullcord did not make. ${credited.map(describeMade).join('. ')}`;
}

/** The changes by others that a closed incident recovered after, in plain sentences. */
export function creditOf({ resolution }: Pick<Incident, 'resolution'>): string | undefined {
  const credit = describeCredit(resolution?.credited);
  return credit && sentence(capitalised(credit));
}

export function stillFiring({ resolution }: Pick<Incident, 'resolution'>): string | undefined {
  const names = resolution?.background?.map((name) => truncate(name, 160));
  return names && `Still firing, as background: ${someOf(names, 5)}.`;
}

function resultLine({ result, reason }: Outcome | Undo, style: Style): string {
  return `${style.strong(`${describeResult(result)}:`)} ${style.text(sentence(truncate(reason, 1500)))}`;
}

/** The outcome has often named the change already, or given the very same credit. */
function creditLine(
  { resolution }: Incident,
  outcome: Outcome | undefined,
  style: Style,
): string | undefined {
  const { credited = [] } = resolution ?? {};
  const credit = describeCredit(credited);
  if (credit === undefined || outcome?.reason === credit) return undefined;
  const isNamed = credited.every((change) => outcome?.reason.includes(describeMade(change)));
  return `${style.strong('Resolved:')} ${style.text(sentence(isNamed ? 'it recovered after that' : credit))}`;
}

/** Where a merged or ended attempt stands. Nothing, while it only waits for review. */
export function progressOf(
  attempt: Attempt,
  style: Style,
  incident?: Incident,
): string | undefined {
  const { execution, outcome, undo } = attempt;
  const phase = phaseOf(attempt);
  if (!execution && !outcome) return undefined;
  const approvers = execution?.approvers.map(({ login }) => style.code(login)).join(', ');
  const { success, forced } = execution?.proposal ?? {};
  const link = incident && awaitedLink(incident, attempt);
  return blocks([
    undo && resultLine(undo, style),
    undo && undo.steps.length > 0 && style.diff(diffOf(undo.steps)),
    phase === 'to-undo' &&
      `${style.strong('Reverted:')} the undo is under way, unless the kill switch holds it.`,
    phase === 'running' &&
      success &&
      `${style.strong('Running:')} ${link ? 'once the change is live, it is watched' : 'watching'} for ${style.text(describeCriterion(success))}, for up to ${formatDuration(success.window)}.`,
    link &&
      `${style.strong('Linked:')} the ${link.direction === 'do' ? 'edit' : 'undo'} went to ${style.link(link.url)}. While that is open, it is waiting for that repository's own reviews and checks.`,
    outcome && resultLine(outcome, style),
    incident && creditLine(incident, outcome, style),
    describeVerdict(attempt, style, incident),
    list([
      execution &&
        `Claimed ${formatTime(execution.at)}, ${approvers ? `${forced === undefined ? '' : 'forced and '}approved by ${approvers}` : 'merged by policy'}.`,
      outcome && `Ended ${formatTime(outcome.at)}.`,
    ]),
  ]);
}
