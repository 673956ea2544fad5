import { RecordError } from '../core/api/v1/codec.ts';
import type { Consent, Member } from '../core/api/v1/execution.ts';
import type { Account } from '../core/api/v1/fields.ts';
import { parseProposalPath } from '../core/api/v1/paths.ts';
import type { Proposal } from '../core/api/v1/proposal.ts';
import { same } from '../core/base/json.ts';
import { unique } from '../core/base/lists.ts';
import type { Time } from '../core/base/time.ts';
import { teamsOf } from '../core/config/approvers.ts';
import type { LoadedConfig } from '../core/config/config.ts';
import { roleOf } from '../core/config/files.ts';
import type { Running } from '../core/config/unknown-services.ts';
import { addedProposal, changesRules, decide } from '../core/govern/decide.ts';
import type { Case, Decision, FileChange } from '../core/govern/decision.ts';
import { draftProposal } from '../core/govern/draft.ts';
import { otherDrafter } from '../core/govern/drafter.ts';
import { MAX_PROPOSAL_LENGTH } from '../core/govern/fix.ts';
import { newDoubts } from '../core/govern/rules.ts';
import { ownerOfProposal, type Attempt, type Incident } from '../core/incident/fold.ts';
import type { PullReader, PullRequest } from '../ports/forge.ts';
import type { GitObjects } from '../ports/repository.ts';
import { recentlyProposed } from './find.ts';
import { memo } from './git/cache.ts';
import { hasCommit } from './git/history.ts';
import { readWithin } from './git/read-within.ts';
import { diffCommits } from './git/tree.ts';
import { ruleChanges } from './rules/changes.ts';
import { rulesUnder, writtenRules } from './rules/in-force.ts';
import { Snapshot } from './snapshot.ts';

/** The part of a case that the forge knows. It does not change when the base branch moves. */
type PullFacts = Pick<Case, 'changes' | 'consent'>;

export function teamsIn(rules: LoadedConfig): string[] {
  return unique(rules.ok ? [...rules.config.policies.values()].flatMap(teamsOf) : []);
}

/** Whether an earlier commit made these very changes, no more and no fewer, as it does before a rebase. */
async function madeSameChanges(
  forge: PullReader,
  git: GitObjects,
  earlier: PullRequest,
  changes: FileChange[],
): Promise<boolean> {
  // A commit that was pushed over may be gone, and then nobody can say what was approved.
  if (!(await hasCommit(git, earlier.head))) return false;
  const results = (list: FileChange[]): object =>
    Object.fromEntries(list.map(({ path, after }) => [path, after ?? null]));
  return same(
    results(await diffCommits(git, await forge.mergeBase(earlier), earlier.head)),
    results(changes),
  );
}

export async function gatherPull(
  forge: PullReader,
  base: Snapshot,
  pull: PullRequest & { merge?: { by: Account; at: Time } },
): Promise<PullFacts> {
  const teams = teamsIn(await base.rules());
  const members = memo<Member>(1000);
  const memberOf = (account: Account): Promise<Member> =>
    members(account.id, () => forge.member(account, teams));

  const [changes, reviews, merger] = await Promise.all([
    forge.mergeBase(pull).then((from) => diffCommits(base.git, from, pull.head)),
    forge.reviews(pull.number),
    pull.merge && memberOf(pull.merge.by),
  ]);
  const consent: Consent = {
    author: pull.author,
    reviews: [],
    merge: pull.merge && merger && { by: merger, at: pull.merge.at },
  };
  for (const { by, state, at, commit } of reviews) {
    if (state === 'commented') continue;
    const current =
      commit === pull.head ||
      (commit !== undefined &&
        (await madeSameChanges(forge, base.git, { ...pull, head: commit }, changes)));
    consent.reviews.push({ by: await memberOf(by), state, at, current });
  }
  return { changes, consent };
}

async function rulesAtBasis(base: Snapshot, attempt?: Attempt): Promise<LoadedConfig | undefined> {
  const basis = attempt?.diagnosis?.basis;
  return basis === undefined ? undefined : new Snapshot(base.git, basis).rules();
}

/** What this version drafts for an attempt, under the rules that it was diagnosed with. */
export async function draftAtBasis(
  base: Snapshot,
  incident: Incident,
  attempt: Attempt,
): Promise<Proposal | { cannot: string }> {
  const rules = await rulesAtBasis(base, attempt);
  return rules?.ok
    ? draftProposal(incident, attempt, rules.config)
    : { cannot: 'the rules that it was made under are not valid' };
}

/** The proposal to offer for an attempt. Where there is none, the attempt is about to end as stale. */
export async function offerFor(
  base: Snapshot,
  incident: Incident,
  attempt: Attempt,
): Promise<Proposal | { cannot: string }> {
  const cannot = otherDrafter(attempt);
  return cannot === undefined ? draftAtBasis(base, incident, attempt) : { cannot };
}

/** While a change that skipped review is held back, the next answers for it, even if it broke the rules. */
async function unreviewedAt(base: Snapshot): Promise<Partial<Case>> {
  const { review } = await base.lastReview();
  if (!review || review.reviewed === review.commit) return {};
  const [rules, reviewed] = [await base.rules(), await rulesUnder(base.git, review)];
  if (!reviewed.ok) return {};
  const diffs = await Promise.all(
    [review.reviewed, ...review.tightened].map((from) => ruleChanges(base.git, from, base.commit)),
  );
  const paths = unique(diffs.flat().map(({ path }) => path));
  return {
    rules: rules.ok ? rules : reviewed,
    unreviewed: { since: review.at, reviewed: review.reviewed, paths },
  };
}

/** Adds what the base branch says. Nothing is read from the pull request but the changes themselves. */
export async function gatherCase(base: Snapshot, facts: PullFacts, now: Time): Promise<Case> {
  const { changes } = facts;
  const paths = new Set(changes.flatMap(({ path }) => parseProposalPath(path)?.incidentPath ?? []));
  const added = addedProposal(changes);
  const damage: string[] = [];
  const incidents = await base.readableIncidents(paths, damage);
  // A folder that cannot be read has no diagnosis, and so a proposal for it is refused.
  if (!added && damage[0] !== undefined) throw new RecordError(damage[0]);
  const common = { ...facts, rules: await base.rules(), incidents, claims: [], now };

  if (!added?.after) {
    if (!changes.some(changesRules)) return common;
    // Engaging the kill switch must not wait for history to be read.
    const past = changes.every(({ path }) => roleOf(path) === 'kill-switch')
      ? []
      : await recentlyProposed(base);
    const nextRules = await writtenRules(base.git, base.commit, changes);
    return { ...common, ...(await unreviewedAt(base)), nextRules, past };
  }
  const { incident, attempt } = ownerOfProposal(incidents, added.path);
  const { choice, hypotheses: [cause] = [] } = attempt?.diagnosis ?? {};
  const environment = incident?.opening.environment ?? '';
  const granted = choice && cause && { environment, service: cause.service, action: choice.action };
  return {
    ...common,
    claims: await base.claims(),
    added: {
      text: added.after.plain
        ? await readWithin(base.git, added.after.oid, MAX_PROPOSAL_LENGTH)
        : '',
      basisRules: await rulesAtBasis(base, attempt),
      setbackAt: granted ? await base.lastSetback(granted) : undefined,
    },
  };
}

/** Decides a pull request against `base`, as of `now`. */
export async function decidePull(
  forge: PullReader,
  base: Snapshot,
  pull: PullRequest,
  now: Time,
  readRunning?: () => Promise<Running>,
): Promise<Decision> {
  const facts = await gatherCase(base, await gatherPull(forge, base, pull), now);
  const running = newDoubts(facts).undeclared.length > 0 ? await readRunning?.() : undefined;
  return decide({ ...facts, running });
}
