import type { Oid } from '../../../core/api/v1/fields.ts';
import { isRecordPath } from '../../../core/api/v1/paths.ts';
import { messageOf, UserError } from '../../../core/base/errors.ts';
import { changesRules, decide } from '../../../core/govern/decide.ts';
import type { FileChange } from '../../../core/govern/decision.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { GitObjects } from '../../../ports/repository.ts';
import {
  annotation,
  decisionAnnotation,
  failureSummary,
  jobSummary,
  undecidedStatuses,
  type Decided,
} from '../../../present/job.ts';
import { publishStatuses } from '../../../stages/review/review.ts';
import { gatherCase, gatherPull, teamsIn } from '../../../store/case.ts';
import { diffCommits } from '../../../store/git/tree.ts';
import { Snapshot } from '../../../store/snapshot.ts';
import { defaultBranch, type Client } from '../client.ts';
import { remoteObjects, tipOf } from '../objects.ts';
import { pullReader, statuses } from '../pulls.ts';
import type { RateLimitOptions } from '../rate-limit.ts';
import {
  appendToRunnerFile,
  jobClient,
  pullNumberOf,
  readTrigger,
  type Trigger,
  type Variables,
} from './job.ts';

const NOTHING_TO_DECIDE = 'This is not an open pull request into the default branch.';

/** A status on the group's commit vouches for all that the group adds, not only for one pull request. */
async function checkGroup(
  git: GitObjects,
  { parent, commit }: Trigger & { kind: 'queue' },
  decided: FileChange[],
): Promise<void> {
  const paths = new Set(decided.map(({ path }) => path));
  const stray = (await diffCommits(git, parent, commit)).find(
    (change) => !paths.has(change.path) && (isRecordPath(change.path) || changesRules(change)),
  );
  if (stray)
    throw new UserError(`The merge group changes ${stray.path}, and its pull request does not.`);
}

/** `toWithdraw` gains each commit that an error from then on must not leave green. */
async function decideAndPublish(
  client: Client,
  clock: Clock,
  trigger: Trigger,
  toWithdraw: Set<Oid>,
): Promise<Decided | undefined> {
  const branch = await defaultBranch(client);
  const forge = pullReader({ client, branch, fetchHead: () => Promise.resolve() });
  const pull = await forge.pull(pullNumberOf(trigger));
  // A status belongs to a commit, so one set for another base would count on the default branch too.
  if (pull?.state !== 'open') return undefined;
  const commit = trigger.kind === 'queue' ? trigger.commit : pull.head;
  toWithdraw.add(commit);

  const base = new Snapshot(remoteObjects(client), await tipOf(client, branch));
  const facts = await gatherPull(forge, base, pull);
  if (trigger.kind === 'queue') await checkGroup(base.git, trigger, facts.changes);
  const decision = decide(await gatherCase(base, facts, clock.now()));

  // Where checks are pinned to the App, a newer status from here would hide the one that counts.
  // The App does not follow the merge queue, so a group's statuses always come from here.
  const rules = await base.rules();
  const pinned = rules.ok && rules.config.settings.pullRequests.checks === 'app';
  // A job's token cannot read teams, so where they count, its answer would undo the App's right one.
  const needsTeams = decision.kind === 'proposal' && teamsIn(rules).length > 0;
  const published = trigger.kind === 'queue' || !(pinned || needsTeams);
  if (published) await publishStatuses(statuses(client), commit, decision);
  return { decision, number: pull.number, commit, rules: base.commit, published };
}

/** Tries every status, whatever became of the one before. A client that was told to pause would not. */
async function withdraw(
  connect: () => Client,
  commits: Set<Oid>,
  reason: string,
): Promise<boolean> {
  let withdrawn = commits.size > 0;
  for (const commit of commits) {
    for (const status of undecidedStatuses(reason)) {
      try {
        await statuses(connect()).setStatus(commit, status);
      } catch {
        withdrawn = false;
      }
    }
  }
  return withdrawn;
}

/**
 * Returns the exit code. The statuses carry the verdict, so the job fails only when it has none:
 * a failed job would stay red beside the later run that passes.
 */
export async function runAction(
  variables: Variables,
  rateLimit: RateLimitOptions,
  log: (line: string) => void,
): Promise<number> {
  const connect = (): Client => jobClient(variables, rateLimit);
  const toWithdraw = new Set<Oid>();
  try {
    const trigger = await readTrigger(variables);
    toWithdraw.add(trigger.commit);
    const decided = await decideAndPublish(connect(), rateLimit.clock, trigger, toWithdraw);
    log(decided ? decisionAnnotation(decided.decision) : NOTHING_TO_DECIDE);
    const summary = decided ? jobSummary(decided) : NOTHING_TO_DECIDE;
    await appendToRunnerFile(variables, 'GITHUB_STEP_SUMMARY', summary);
    return 0;
  } catch (error) {
    const reason = messageOf(error);
    log(annotation('error', `Could not decide: ${reason}`));
    const withdrawn = await withdraw(connect, toWithdraw, reason);
    await appendToRunnerFile(variables, 'GITHUB_OUTPUT', `withdrawn=${String(withdrawn)}`);
    await appendToRunnerFile(variables, 'GITHUB_STEP_SUMMARY', failureSummary(reason, withdrawn));
    return 1;
  }
}
