import { takenAsWritten, type RulesVerdict } from '../../core/api/v1/rules-review.ts';
import { someOf } from '../../core/base/text.ts';
import type { LoadedConfig } from '../../core/config/config.ts';
import { decide } from '../../core/govern/decide.ts';
import { passes, reasonsOf } from '../../core/govern/decision.ts';
import { afterSkippedReview, isSingleOperator, onlyStops } from '../../core/govern/rules.ts';
import type { PullReader } from '../../ports/forge.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { gatherCase, gatherPull } from '../../store/case.ts';
import {
  haveSameRules,
  landedAsProposed,
  ruleChanges,
  type Landing,
} from '../../store/rules/changes.ts';
import { rulesUnder, writtenRules } from '../../store/rules/in-force.ts';
import { Snapshot } from '../../store/snapshot.ts';

interface Judged extends Pick<RulesVerdict, 'passed'> {
  reviewed?: true;
  /** Why it should have been, and was not. */
  skipped?: string;
}

/** Whether the pull request's check listed all that had skipped review before it. */
async function wasListed(base: Snapshot, known: RulesVerdict): Promise<boolean> {
  if (known.reviewed === known.commit) return true;
  const { review } = await base.lastReview();
  if (!review || review.reviewed === review.commit) return false;
  return haveSameRules(base.git, review.commit, known.commit);
}

async function judge(
  forge: PullReader,
  git: GitObjects,
  { parent, commit, pull: number }: Landing,
  known: RulesVerdict,
  rules: LoadedConfig,
): Promise<Judged> {
  const changes = await ruleChanges(git, parent, commit);
  if (changes.length === 0 || onlyStops(changes, await writtenRules(git, commit))) return {};
  const pull = number === undefined ? undefined : await forge.pull(number);
  if (!pull?.merge) {
    const paths = changes.map(({ path }) => path);
    return {
      skipped: `Commit ${commit.slice(0, 12)} changed the rules with no pull request: ${someOf(paths, 4)}`,
    };
  }

  const base = new Snapshot(git, parent ?? commit);
  const facts = await gatherPull(forge, base, pull);
  // The rules are those that this process has followed, since the base's record could be forged.
  const decision = decide({ ...(await gatherCase(base, facts, pull.merge.at)), rules });
  const faults = [
    ...(passes(decision) ? [] : reasonsOf(decision).map(({ message }) => message)),
    !(await landedAsProposed(git, changes, facts.changes)) && 'the merge changed more than it did',
    !(await wasListed(base, known)) &&
      'its reviewers were not told of a change that skipped review',
  ].filter(Boolean);
  return passes(decision) && faults.length === 0
    ? { reviewed: true, passed: { pullRequest: pull.number, approvers: decision.approvers } }
    : {
        skipped: `${pull.merge.by.login} merged a change to the rules past its checks (${faults.join('; ')}): ${pull.url}`,
      };
}

/** Takes `known` through each landing. Each answers to the rules that were in force before it. */
export async function judgeLandings(
  forge: PullReader,
  git: GitObjects,
  known: RulesVerdict,
  landings: Landing[],
): Promise<RulesVerdict> {
  let verdict = known;
  for (const landing of landings) {
    const { commit } = landing;
    const before = await rulesUnder(git, verdict);
    const judged: Judged = isSingleOperator(before)
      ? { reviewed: true, passed: verdict.passed }
      : await judge(forge, git, landing, verdict, before);
    const written = await writtenRules(git, commit);
    verdict =
      judged.reviewed && written.ok
        ? { ...takenAsWritten(commit), passed: judged.passed, skipped: verdict.skipped }
        : afterSkippedReview(verdict, before, { commit, written, reason: judged.skipped });
  }
  return verdict;
}
