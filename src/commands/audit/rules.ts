import type { Oid } from '../../core/api/v1/fields.ts';
import { rulesReviewPath, type RulesReview } from '../../core/api/v1/rules-review.ts';
import type { Time } from '../../core/base/time.ts';
import type { Audit, Place } from '../../core/govern/audit.ts';
import { changesRules } from '../../core/govern/decide.ts';
import { approvalsFor, isSingleOperator } from '../../core/govern/rules.ts';
import { allowsNoMore } from '../../core/govern/tighten.ts';
import type { PullReader } from '../../ports/forge.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { waitingNote } from '../../present/decision.ts';
import { gatherPull } from '../../store/case.ts';
import { ruleChanges } from '../../store/rules/changes.ts';
import { rulesUnder } from '../../store/rules/in-force.ts';
import { Snapshot } from '../../store/snapshot.ts';

/** A record may allow more than the one before it only with enough approvers. */
export async function auditReview(
  git: GitObjects,
  audit: Audit,
  place: Place,
  review: RulesReview,
  parent: Oid | undefined,
): Promise<void> {
  for (const message of review.skipped) audit.notes.push({ ...place, message });
  if (review.passed) audit.reviews.push({ ...place, ...review.passed });
  const last = parent && (await new Snapshot(git, parent).lastReview()).review;
  if (!last) return;
  const [before, after] = [await rulesUnder(git, last), await rulesUnder(git, review)];
  if (isSingleOperator(before) || !after.ok) return;
  if (before.ok && allowsNoMore(after.config, before.config)) return;
  if ((review.passed?.approvers.length ?? 0) >= approvalsFor(before)) return;
  const rules = `the rules of ${review.reviewed.slice(0, 12)} in force`;
  const message = review.accepted
    ? `Whoever runs Pullcord put ${rules}, with no review`
    : `It puts ${rules}, with too few approvers`;
  audit.findings.push({ ...place, kind: 'unreviewed', message });
}

/** What the files at the head loosen, with no review to show for it yet. */
export async function auditHeldRules(head: Snapshot, audit: Audit, at: Time): Promise<void> {
  const [rules, { number, review }] = [await head.rules(), await head.lastReview()];
  if (!rules.ok || !rules.waiting || !review) return;
  const paths = (await ruleChanges(head.git, review.reviewed, head.commit)).map(({ path }) => path);
  audit.findings.push({
    record: paths[0] ?? rulesReviewPath(number),
    commit: head.commit,
    at,
    kind: 'unreviewed',
    message: `No review is recorded for the rules since ${review.reviewed.slice(0, 12)}. ${waitingNote(rules.waiting)}`,
  });
}

export async function confirmReviews(
  { forge, title }: { forge: PullReader; title: string },
  head: Snapshot,
  { reviews, findings }: Audit,
): Promise<void> {
  for (const { pullRequest, approvers, ...place } of reviews) {
    const pull = await forge.pull(pullRequest);
    const shown = pull?.merge && (await gatherPull(forge, head, pull));
    const approved = (id: string): boolean | undefined =>
      shown?.consent.reviews.some(
        ({ by, state, current }) => by.id === id && state === 'approved' && current,
      );
    const name = `pull request ${pullRequest}`;
    const flaws = shown?.changes.some(changesRules)
      ? approvers
          .filter(({ id }) => !approved(id))
          .map(({ login }) => `${title} does not show ${login}'s approval in ${name}`)
      : [`${title} shows no merged ${name} that changes the rules`];
    for (const message of flaws) findings.push({ ...place, kind: 'unconfirmed', message });
  }
}
