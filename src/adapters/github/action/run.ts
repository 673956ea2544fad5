import { appendFile, readFile } from 'node:fs/promises';
import { z } from 'zod';
import { Oid } from '../../../core/api/v1/fields.ts';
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
import { parseAddress } from '../address.ts';
import { defaultBranch, tokenClient, type Client } from '../client.ts';
import { remoteObjects } from '../objects.ts';
import { pullReader, statuses } from '../pulls.ts';
import type { RateLimitOptions } from '../rate-limit.ts';

type Variables = Record<string, string | undefined>;

const PullEvent = z
  .object({ pull_request: z.object({ number: z.int(), head: z.object({ sha: Oid }) }) })
  .transform(({ pull_request: { number, head } }) => ({ commit: head.sha, number }));

const QueueEvent = z
  .object({ merge_group: z.object({ head_sha: Oid, base_sha: Oid, head_ref: z.string() }) })
  .transform(({ merge_group: group }) => ({ commit: group.head_sha, group }));

/** Only a prompt to look: whatever is decided is read afresh. */
type Trigger = z.output<typeof PullEvent | typeof QueueEvent>;

const EVENTS = new Map<string, z.ZodType<Trigger>>([
  ['pull_request_target', PullEvent],
  ['pull_request', PullEvent],
  ['pull_request_review', PullEvent],
  ['merge_group', QueueEvent],
]);

function required(variables: Variables, name: string): string {
  const value = variables[name];
  if (!value) throw new UserError(`${name} is not set. Run this through action.yml.`);
  return value;
}

async function readTrigger(variables: Variables): Promise<Trigger> {
  const name = required(variables, 'GITHUB_EVENT_NAME');
  const schema = EVENTS.get(name);
  if (!schema)
    throw new UserError(`The Action runs on ${[...EVENTS.keys()].join(', ')}, and not on ${name}.`);
  const text = await readFile(required(variables, 'GITHUB_EVENT_PATH'), 'utf8');
  const event = schema.safeParse(JSON.parse(text));
  if (!event.success) throw new UserError(`The ${name} event names no commit to decide.`);
  return event.data;
}

/** A merge group's event has no pull request in it. Only the name of the queue's branch does. */
function pullNumberOf(trigger: Trigger): number {
  if ('number' in trigger) return trigger.number;
  const { head_ref: ref } = trigger.group;
  const [, number] = /(?:^|\/)gh-readonly-queue\/.+\/pr-(\d+)-[0-9a-f]+$/.exec(ref) ?? [];
  if (number === undefined)
    throw new UserError(`The merge queue's branch ${ref} names no pull request.`);
  return Number(number);
}

function jobClient(variables: Variables, rateLimit: RateLimitOptions): Client {
  const address = parseAddress(
    `${required(variables, 'GITHUB_SERVER_URL')}/${required(variables, 'GITHUB_REPOSITORY')}`,
    required(variables, 'GITHUB_API_URL'),
  );
  return tokenClient(address, required(variables, 'PULLCORD_TOKEN'), rateLimit);
}

async function appendToRunnerFile(
  variables: Variables,
  file: 'GITHUB_STEP_SUMMARY' | 'GITHUB_OUTPUT',
  text: string,
): Promise<void> {
  const path = variables[file];
  if (path) await appendFile(path, `${text}\n`);
}

const NOTHING_TO_DECIDE = 'This is not an open pull request into the default branch.';

/** A status on the group's commit vouches for all that the group adds, not only for one pull request. */
async function checkGroup(
  git: GitObjects,
  { group, commit }: z.output<typeof QueueEvent>,
  decided: FileChange[],
): Promise<void> {
  const paths = new Set(decided.map(({ path }) => path));
  const stray = (await diffCommits(git, group.base_sha, commit)).find(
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
  const isQueued = 'group' in trigger;
  const commit = isQueued ? trigger.commit : pull.head;
  toWithdraw.add(commit);

  const { data: tip } = await client.rest.git.getRef({ ...client.repo, ref: `heads/${branch}` });
  const base = new Snapshot(remoteObjects(client), tip.object.sha);
  const facts = await gatherPull(forge, base, pull);
  if (isQueued) await checkGroup(base.git, trigger, facts.changes);
  const decision = decide(await gatherCase(base, facts, clock.now()));

  // Where checks are pinned to the App, a newer status from here would hide the one that counts.
  // The App does not follow the merge queue, so a group's statuses always come from here.
  const rules = await base.rules();
  const pinned = rules.ok && rules.config.settings.pullRequests.checks === 'app';
  // A job's token cannot read teams, so where they count, its answer would undo the App's correct one.
  const needsTeams = decision.kind === 'proposal' && teamsIn(rules).length > 0;
  const published = isQueued || !(pinned || needsTeams);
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
 * Returns the exit code. The statuses carry the decision, so the job fails only when it has none:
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
