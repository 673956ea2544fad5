import { LRUCache } from 'lru-cache';
import type { Oid } from '../../core/api/v1/fields.ts';
import { branchOf, incidentPathOfBranch } from '../../core/api/v1/paths.ts';
import { MINUTE, type Time } from '../../core/base/time.ts';
import { passes, reasonsOf, type Decision } from '../../core/govern/decision.ts';
import type { Attempt } from '../../core/incident/fold.ts';
import { isMuted } from '../../core/incident/mute.ts';
import type { Clock } from '../../ports/clock.ts';
import type { PullDetails, PullReader, PullRequest, Statuses } from '../../ports/forge.ts';
import { describeDecision, outgrowsStatuses, statusesOf } from '../../present/decision.ts';
import { markdown } from '../../present/style.ts';
import { ensureComment } from '../../runtime/forge/comment.ts';
import { readClusterSwitch } from '../../runtime/kill-switch.ts';
import { controller, DONE, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { decidePull } from '../../store/case.ts';
import { Snapshot } from '../../store/snapshot.ts';
import type { View } from '../../store/store.ts';
import { runningIn } from './running.ts';

const REMEMBERED_FOR = 2 * MINUTE;

/**
 * For polling open pull requests. GitHub answers "still a member" for free, but charges each "not a
 * member" to the hour's quota, so only that is remembered. It can delay an approval and never
 * prolong one. Whatever judges a merge must ask the forge itself.
 */
export function rememberingNonMembers(forge: PullReader, clock: Clock): PullReader {
  const outsideUntil = new LRUCache<string, Time>({ max: 5000 });
  return {
    ...forge,
    async member(account, teams) {
      const now = clock.now();
      const keyOf = (team: string): string => `${account.id} ${team}`;
      const asked = teams.filter((team) => (outsideUntil.get(keyOf(team)) ?? now) <= now);
      const member = await forge.member(account, asked);
      // Without write access, no team was asked about.
      for (const team of member.canWrite ? asked : [])
        if (!member.teams.includes(team)) outsideUntil.set(keyOf(team), now + REMEMBERED_FOR);
      return member;
    },
  };
}

async function attemptOn(view: View, branch: string): Promise<Attempt | undefined> {
  const incident = await view.incident(incidentPathOfBranch(branch));
  return incident?.attempts.find((attempt) => branchOf(attempt) === branch);
}

/** Sets only what differs, since each write counts against the forge's limits. */
export async function publishStatuses(
  forge: Statuses,
  commit: Oid,
  decision: Decision,
  onlyOwnCount = false,
): Promise<void> {
  const present = await forge.statuses(commit);
  for (const status of statusesOf(decision)) {
    const found = present.find(({ context }) => context === status.context);
    const current =
      found?.state === status.state &&
      found.description === status.description &&
      (found.own || !onlyOwnCount);
    if (!current) await forge.setStatus(commit, status);
  }
}

/** A merge that the forge refuses counts against its limits like any write. */
const MERGE_RETRY = 5 * MINUTE;

/** Keeps both statuses of an open pull request true, and merges what policy lets merge by itself. */
export function review(context: StageContext): Controller {
  const { environment, store, forge, announce, clock, log, notify } = context;
  const refusedAt = new LRUCache<Oid, Time>({ max: 1000 });
  const readRunning = runningIn(context);
  const polled = rememberingNonMembers(forge, clock);

  /** A status holds 140 characters, so the status comment holds the rest, until it has an ending to tell. */
  function explain(
    { number, branch }: PullRequest,
    own: boolean,
    decision: Decision,
  ): Promise<void> {
    return ensureComment(forge, number, 'status', async (exists) => {
      const attempt = own ? await attemptOn(store.latest, branch) : undefined;
      if (attempt?.execution ?? attempt?.outcome) return undefined;
      return exists || outgrowsStatuses(decision)
        ? describeDecision(decision, markdown)
        : undefined;
    });
  }

  /** The App can bypass the forge's rules, so it merges only the commit that it has just decided. */
  async function merge(pull: PullRequest): Promise<void> {
    if (clock.now() < (refusedAt.get(pull.head) ?? -Infinity) + MERGE_RETRY) return;
    // A merge under the switch would be blocked, and the fix lost.
    const { settings } = await store.latest.rules();
    const found = await readClusterSwitch(() => context.sources.cluster, environment, settings);
    if (found.state === 'engaged') return;
    if ((await forge.merge(pull)) === 'merged') {
      log.info({ url: pull.url }, 'merged by policy');
      notify('forge');
    } else {
      log.warn({ url: pull.url }, 'the forge refused a merge that policy allows');
      refusedAt.set(pull.head, clock.now());
    }
  }

  /** The reconciler answers for a proposal, and `reviewRules` for rules. Records take effect by being merged, so all that is left is to say so. */
  async function lookBack(pull: PullRequest & PullDetails, mergedAt: Time): Promise<void> {
    await store.sync();
    const base = new Snapshot(store.repository, pull.base);
    const decision = await decidePull(forge, base, pull, mergedAt);
    if (decision.kind === 'proposal' || decision.kind === 'rules' || passes(decision)) return;
    const why = reasonsOf(decision).map(({ message }) => message);
    await announce([
      `${pull.merge?.by.login ?? ''} merged a change to the records past its checks (${why.join('; ')}): ${pull.url}`,
    ]);
  }

  return controller({ name: 'review', concurrency: 2 }, async (number) => {
    const pull = await forge.pull(Number(number));
    if (pull?.merge && !pull.own) await lookBack(pull, pull.merge.at);
    if (pull?.state !== 'open') return DONE;
    const view = store.latest;
    const base = view.snapshot;
    // Another environment's Pullcord answers for its own proposals, whose records it sees first.
    const path = pull.own ? incidentPathOfBranch(pull.branch) : undefined;
    if (path !== undefined && !(await view.incident(path))) return DONE;

    const rules = await base.rules();
    const settings = rules.ok ? rules.config.settings : undefined;
    const decision = await decidePull(polled, base, pull, clock.now(), readRunning);
    await publishStatuses(forge, pull.head, decision, settings?.pullRequests.checks === 'app');

    const own = path !== undefined;
    // Every environment sees a person's pull request, and the first comments for them all.
    const [first = environment] = Object.keys(settings?.environments ?? {});
    if (own || first === environment) await explain(pull, own, decision);
    const mergesItself = own && decision.autoMerge && passes(decision);
    if (!mergesItself || decision.proposal?.environment !== environment) return DONE;
    const [incident, attempt] = [await view.incident(path), await attemptOn(view, pull.branch)];
    if (!incident || !attempt || isMuted(incident, attempt, clock.now())) return DONE;
    if (await context.quietSettled(incident)) await merge(pull);
    return DONE;
  });
}
