import type { Oid } from '../core/api/v1/fields.ts';
import { truncate } from '../core/base/text.ts';
import type { Decision } from '../core/govern/decision.ts';
import { CONTEXTS, describeDecision, statusDescription } from './decision.ts';
import { oneLine } from './escape.ts';
import { diffOf } from './steps.ts';
import { blocks, markdown, sentence } from './style.ts';

export interface Decided {
  decision: Decision;
  number: number;
  commit: Oid;
  /** The commit whose rules decided. */
  rules: Oid;
  /** False where the App alone publishes. */
  published: boolean;
}

function headline({ governance, approval }: Decision): string {
  if (governance.state !== 'success') return 'Refused';
  return approval.state === 'success' ? 'Ready to merge' : 'Waiting for approval';
}

export function jobSummary({ decision, number, commit, rules, published }: Decided): string {
  const short = (oid: Oid): string => markdown.code(oid.slice(0, 7));
  // The steps of a refused proposal are whatever its author wrote.
  const steps = decision.governance.state === 'success' ? decision.proposal?.steps : undefined;
  return blocks([
    markdown.heading(headline(decision)),
    steps && markdown.diff(diffOf(steps)),
    describeDecision(decision, markdown),
    `Decided for ${markdown.pull(number)} at ${short(commit)}, by the default branch's rules at ${short(rules)}.`,
    !published &&
      'The App publishes the statuses here, since checks are pinned to it or policy names teams.',
  ]);
}

export function failureSummary(reason: string, withdrawn: boolean): string {
  return blocks([
    markdown.heading('Could not decide'),
    markdown.text(sentence(truncate(reason, 2000))),
    withdrawn
      ? 'Both statuses now fail. Put the cause right, then run this job again.'
      : '**The statuses could not be set, so any that show may be out of date.** The job needs `statuses: write`, which a review of a pull request from a fork never has. Edit its title to have it decided again.',
  ]);
}

export function undecidedStatuses(
  reason: string,
): { context: string; state: 'failure'; description: string }[] {
  const description = statusDescription(`Could not decide: ${reason}`);
  return Object.values(CONTEXTS).map((context) => ({ context, state: 'failure', description }));
}

/** The runner obeys commands in a job's log, so outside text goes there only as the data of one. */
export function annotation(level: 'notice' | 'warning' | 'error', text: string): string {
  return `::${level} title=Pullcord::${oneLine(text).replaceAll('%', '%25')}`;
}

export function decisionAnnotation(decision: Decision): string {
  const { governance, approval } = decision;
  return governance.state === 'success'
    ? annotation('notice', `${headline(decision)}: ${approval.summary}`)
    : annotation('warning', `${headline(decision)}: ${governance.summary}`);
}
