import { Refusal } from '../../core/base/errors.ts';
import { SECOND, type Duration } from '../../core/base/time.ts';

// What a forge's answers mean. Nothing here knows how they arrive.

/** A push that the forge received, and did not carry out. */
export interface Declined {
  /** The few words that git prints in brackets after "remote rejected". */
  reason: string;
  /** What git prints after "remote:". */
  detail: string;
}

/** As git, GitHub and Gitea word it when a hook, a rule or a setting says no. */
const BY_RULE =
  /hook declined|rule violations|protected branch|^push declined|^refusing to allow|^permission denied|^non-fast-forward|^deny |currently checked out/i;

/** A hook that cannot do its work declines too, and says so. */
const UNWELL = /\binternal (server )?error\b|\btimeout\b|\btimed out\b/i;

/** Quoted text, paths and addresses. A check or a branch may well be called "timeout". */
const NAMES = /"[^"\n]*"|`[^`\n]*`|(?<!\S)[^\s/]*\/\S*|\bbranch \S+/g;

const MAX_QUOTED = 600;

/** A reason that is not known counts as passing: trying again is safe, and giving up is for good. */
export function isByRule({ reason, detail }: Declined): boolean {
  return BY_RULE.test(reason) && !UNWELL.test(`${reason}\n${detail}`.replace(NAMES, ''));
}

/** A `Refusal` only if the same push would be declined again. */
export function errorFor(ref: string, declined: Declined): Error {
  const quoted = [declined.reason, ...declined.detail.split('\n')]
    .map((line) => line.replace(/[\p{C}\s]+/gu, ' ').trim())
    .filter(Boolean)
    .join('; ')
    .slice(0, MAX_QUOTED);
  if (!isByRule(declined))
    return new Error(`The forge failed to take a push to ${ref} (${quoted}). That may pass.`);
  const cure = /rule violations|protected branch/.test(declined.reason)
    ? " The App must be on the rule's bypass list."
    : '';
  return new Refusal(`The forge refused a push to ${ref} (${quoted}).${cure}`);
}

/** How long GitHub's git servers may take to learn of a token that its API has just made. */
export const TOKEN_LAG = 15 * SECOND;

/** How long to wait before sending the same token again, if at all. A newer one would lag too. */
export function pauseForToken(status: number, age: Duration, lag: Duration): Duration | undefined {
  if (![401, 403, 404].includes(status) || age >= lag) return undefined;
  return Math.min(Math.max(age, 100), 3 * SECOND, lag - age);
}
