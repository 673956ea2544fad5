import type { RulesVerdict } from '../core/api/v1/rules-review.ts';
import type { Message } from './commit.ts';

export function waitingNote(waiting: string[]): string {
  const more = waiting.length > 5 ? `; and ${waiting.length - 5} more` : '';
  return `This is not in force until a pull request that changes the rules passes the checks: ${waiting.slice(0, 5).join('; ')}${more}.`;
}

export function rulesReviewMessage({ commit, reviewed, skipped }: RulesVerdict): Message {
  const rules = `the rules of ${commit.slice(0, 12)}`;
  return {
    subject: reviewed === commit ? `Put ${rules} in force` : `Hold back what ${rules} loosen`,
    body: skipped,
  };
}
