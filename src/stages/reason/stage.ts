import type { OutcomeSummary } from '../../core/api/v1/execution.ts';
import type { Proposal } from '../../core/api/v1/proposal.ts';
import { MINUTE, type Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import type { Policy } from '../../core/config/policy.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { draftProposal, outdatedBy } from '../../core/govern/draft.ts';
import { expiryOf } from '../../core/govern/policy.ts';
import { phaseOf, type Attempt, type Incident } from '../../core/incident/fold.ts';
import { endsAt, firing, resolveCommand, wentUnwatched } from '../../core/incident/status.ts';
import { nextDiagnosis, withoutDuplicate } from '../../core/reason/attempts.ts';
import { onsetOf } from '../../core/reason/investigation.ts';
import { isNews, openDecline, repeats } from '../../core/reason/second-look.ts';
import type { PullFinder } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Models } from '../../ports/model.ts';
import { describeCommand } from '../../present/commit-messages.ts';
import type { Context } from '../../runtime/context.ts';
import { DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import { doubtAboutRecovery } from '../../runtime/recovery.ts';
import { eachIncident, type Stage } from '../../runtime/stage.ts';
import { openToolbox, type Sources } from '../../runtime/toolbox.ts';
import { offerFor } from '../../store/case.ts';
import { droppedMerge } from '../../store/proposals.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { findDeepestCause, recordDiagnosis } from './diagnose.ts';
import { withNeeds } from './investigate.ts';
import { openAdviser } from './model/adviser.ts';
import { secondLooks } from './second-look.ts';

/** How often a proposal that waits for review is held against the cluster. */
const RECHECK = MINUTE;

type Ports = Context & { forge: PullFinder; sources: Sources; state: LocalState; models?: Models };

type Adviser = ReturnType<typeof openAdviser>;

interface Begun {
  snapshot: Snapshot;
  policy: Policy;
  incident: Incident;
  round: { tools: Tools; config: Config; open: Incident[] };
}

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

async function endingByCluster(
  { incident, attempt, proposal }: Waiting,
  config: Config,
  tools: Tools,
): Promise<OutcomeSummary | undefined> {
  const [present] = await withNeeds(tools, [], (observations) => {
    const diagnosis = attempt.diagnosis && { ...attempt.diagnosis, observations };
    return draftProposal(incident, { ...attempt, diagnosis }, config);
  });
  if ('cannot' in present && present.sourceFailed) return undefined;
  return staleFor('the cluster has', outdatedBy(proposal, present));
}

/** What a step works from, unless the rules are being judged or the incident is gone. */
async function begin(context: Ports, path: string): Promise<Begun | undefined> {
  const { environment, store, sources } = context;
  const view = store.latest;
  const { snapshot } = view;
  if (!(await context.rulesSettled(snapshot))) return undefined;
  const { config, policy } = await view.rules();
  const incident = await view.incident(path);
  if (!incident) return undefined;
  const open = await view.openIncidents();
  const since = onsetOf(firing(incident));
  const tools = openToolbox(sources, config, { environment, snapshot, incidents: open, since });
  return { snapshot, policy, incident, round: { tools, config, open } };
}

/** Diagnoses an incident when one is due, and takes back a proposal that is out of date. */
function reason(context: Ports, adviser: Adviser | undefined): Controller {
  const { store, clock, sources } = context;
  return {
    name: 'reason',
    concurrency: 32,
    async step(path) {
      const begun = await begin(context, path);
      if (!begun) return DONE;
      const { snapshot, policy, incident, round } = begun;
      const { config, tools } = round;

      const attempt = incident.attempts.find((found) => phaseOf(found) === 'proposed');
      if (attempt) {
        const proposal = await offerFor(snapshot, incident, attempt);
        if ('cannot' in proposal) {
          const ending = { result: 'stale', reason: proposal.cannot } as const;
          await store.endUnmerged({ incident, attempt }, ending);
          return DONE;
        }
        const waiting = { incident, attempt, proposal };
        const [now, ends] = [clock.now(), endsAt(incident, config) ?? Infinity];
        const over =
          ends <= now && !(await doubtAboutRecovery(sources.telemetry, snapshot, incident, now));
        const ending =
          endingByRecords(waiting, config, policy, now, over) ??
          (await endingByCluster(waiting, config, tools));
        const deadline = Math.min(expiryOf(proposal, policy), ends > now ? ends : Infinity);
        if (!ending) return waitUntil(Math.min(clock.now() + RECHECK, deadline));
        await store.endUnmerged(waiting, (await droppedMerge(context, attempt)) ?? ending);
        return DONE;
      }

      const due = nextDiagnosis(incident, config, clock.now());
      if (!due || due.at > clock.now()) return waitUntil(due?.at ?? Infinity);
      const advice = adviser?.(incident, snapshot, config);
      const found = await findDeepestCause(incident, { ...due, ...round, advice });
      const standing = due.request ? undefined : openDecline(incident, clock.now());
      if (!standing || !repeats(found, standing))
        await recordDiagnosis(context, snapshot, incident, found);
      return DONE;
    },
  };
}

/** The built-in reasoner goes first, so that a look which finds nothing new costs only reads. */
async function lookAgain(
  context: Ports,
  adviser: Adviser | undefined,
  path: string,
): Promise<void> {
  const begun = await begin(context, path);
  const at = context.clock.now();
  if (!begun || !openDecline(begun.incident, at)) return;
  const { snapshot, incident, round } = begun;
  const plain = await findDeepestCause(incident, { ...round, at });
  if (!isNews(withoutDuplicate(plain, incident, round.open), incident)) return;
  const advice = adviser?.(incident, snapshot, round.config);
  const found = advice ? await findDeepestCause(incident, { ...round, at, advice }) : plain;
  await recordDiagnosis(context, snapshot, incident, found);
}

export const stage: Stage<Ports> = {
  description: 'Gathers evidence, ranks causes, and picks an action from the catalog or declines.',
  controllers(ports) {
    const { sources, models } = ports;
    const adviser = models && openAdviser({ ...ports, ...sources, models });
    const controller = reason(ports, adviser);
    return [
      { controller, wakeOn: { incidents: eachIncident } },
      secondLooks(ports, controller, (path) => lookAgain(ports, adviser, path)),
    ];
  },
};
