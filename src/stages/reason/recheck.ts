import type { NotedChange } from '../../core/api/v1/change.ts';
import type { OutcomeSummary } from '../../core/api/v1/execution.ts';
import type { Proposal } from '../../core/api/v1/proposal.ts';
import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import type { Policy } from '../../core/config/policy.ts';
import { effectsOf } from '../../core/edit/edit.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { draftProposal, outdatedBy } from '../../core/govern/draft.ts';
import { expiryOf } from '../../core/govern/policy.ts';
import {
  changesIn,
  creditedIn,
  describeMade,
  madeByOthers,
  standing,
} from '../../core/incident/changes.ts';
import type { Attempt, Incident } from '../../core/incident/fold.ts';
import {
  beganAt,
  endsAt,
  recoveredAt,
  resolveCommand,
  wentUnwatched,
} from '../../core/incident/status.ts';
import { CATCHING_UP } from '../../core/journal/coverage.ts';
import { sameRef } from '../../core/kinds/objects.ts';
import { nextDiagnosis } from '../../core/reason/attempts.ts';
import type { PullFinder } from '../../ports/forge.ts';
import { describeCommand } from '../../present/commit-messages.ts';
import { describeCredit } from '../../present/progress.ts';
import { changesAround } from '../../runtime/changes.ts';
import type { Context } from '../../runtime/context.ts';
import { DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import { doubtAboutRecovery } from '../../runtime/recovery.ts';
import type { Sources } from '../../runtime/toolbox.ts';
import { offerFor } from '../../store/case.ts';
import { droppedMerge } from '../../store/proposals.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { withNeeds } from './investigate.ts';

/** How often a proposal that waits for review is held against the cluster. */
const RECHECK = MINUTE;

interface Waiting {
  incident: Incident;
  attempt: Attempt;
  proposal: Proposal;
}

function staleFor(what: string, how: string | undefined): OutcomeSummary | undefined {
  return how === undefined ? undefined : { result: 'stale', reason: `${what} changed: ${how}` };
}

function endingByRecords(
  { incident, attempt, proposal }: Waiting,
  config: Config,
  policy: Policy,
  now: Time,
  over: boolean,
): OutcomeSummary | undefined {
  if (over) {
    const resolved = resolveCommand(incident);
    if (resolved) return { result: 'withdrawn', reason: describeCommand(resolved) };
    if (wentUnwatched(incident))
      return { result: 'withdrawn', reason: 'the source of its signals was switched off' };
    return { result: 'withdrawn', reason: 'the incident recovered before it was merged' };
  }
  const request = nextDiagnosis(incident, config)?.request;
  if (request) return { result: 'withdrawn', reason: describeCommand(request) };
  if (expiryOf(proposal, policy) <= now)
    return { result: 'stale', reason: 'it expired before it was merged' };
  return staleFor('the rules have', outdatedBy(proposal, draftProposal(incident, attempt, config)));
}

/** What others have changed in what it is about. That says more than why it can no longer be drafted. */
function overtakenBy(
  { incident, attempt, proposal }: Waiting,
  all: NotedChange[],
): string | undefined {
  const known = changesIn(attempt.diagnosis?.observations ?? []).map(({ id }) => id);
  const edited = proposal.steps.flatMap(effectsOf).map(({ target }) => target);
  const objects = [proposal.service.workload, ...edited];
  const changes = madeByOthers(all, incident, 0).filter(
    ({ id, target, at }) =>
      at >= beganAt(incident) &&
      !known.includes(id) &&
      objects.some((each) => sameRef(each, target)),
  );
  return standing(changes, all, incident).map(describeMade).join('; ') || undefined;
}

async function howOutdated(
  { incident, attempt, proposal }: Waiting,
  config: Config,
  tools: Tools,
): Promise<string | undefined> {
  const [redrafted] = await withNeeds(tools, [], (observations) => {
    const diagnosis = attempt.diagnosis && { ...attempt.diagnosis, observations };
    return draftProposal(incident, { ...attempt, diagnosis }, config);
  });
  return 'cannot' in redrafted && redrafted.sourceFailed
    ? undefined
    : outdatedBy(proposal, redrafted);
}

interface Offered extends Omit<Waiting, 'proposal'> {
  snapshot: Snapshot;
  config: Config;
  policy: Policy;
  tools: Tools;
}

/** Takes back a proposal that is out of date, or no longer needed. */
export async function recheck(
  context: Context & { forge: PullFinder; sources: Sources },
  { snapshot, config, policy, tools, incident, attempt }: Offered,
): ReturnType<Controller['step']> {
  const { store, clock, sources } = context;
  const proposal = await offerFor(snapshot, incident, attempt);
  if ('cannot' in proposal) {
    await store.endUnmerged({ incident, attempt }, { result: 'stale', reason: proposal.cannot });
    return DONE;
  }
  const waiting = { incident, attempt, proposal };
  const [now, ends] = [clock.now(), endsAt(incident, config) ?? Infinity];
  const changes = async (): Promise<NotedChange[]> =>
    (await changesAround(sources.journal, tools, incident)) ?? [];
  // Alerts that clear after someone's change are no flap, so nobody waits for them to settle.
  const credit =
    recoveredAt(incident) === undefined
      ? undefined
      : describeCredit(creditedIn(await changes(), incident));
  const over =
    (ends <= now || credit !== undefined) &&
    !(await doubtAboutRecovery(sources.telemetry, snapshot, incident, now));
  let ending: OutcomeSummary | undefined =
    over && credit !== undefined
      ? { result: 'withdrawn', reason: credit }
      : endingByRecords(waiting, config, policy, now, over);
  const how = ending ? undefined : await howOutdated(waiting, config, tools);
  if (how !== undefined) {
    // Just after a start, the journal has yet to learn what was changed meanwhile.
    const coverage = await sources.journal?.coverage(proposal.service.workload.namespace);
    if (coverage?.blind.some(({ reason }) => reason === CATCHING_UP))
      return waitUntil(now + 2 * SECOND);
    ending = staleFor('the cluster has', overtakenBy(waiting, await changes()) ?? how);
  }
  const deadline = Math.min(expiryOf(proposal, policy), ends > now ? ends : Infinity);
  if (!ending) return waitUntil(Math.min(clock.now() + RECHECK, deadline));
  await store.endUnmerged(waiting, (await droppedMerge(context, attempt)) ?? ending);
  return DONE;
}
