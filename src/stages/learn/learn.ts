import type { Diagnosis } from '../../core/api/v1/diagnosis.ts';
import type { Execution } from '../../core/api/v1/execution.ts';
import { slug } from '../../core/api/v1/paths.ts';
import { SECOND, type Time } from '../../core/base/time.ts';
import { resultsOf } from '../../core/evidence/results.ts';
import { mayBeGranted } from '../../core/govern/approval.ts';
import {
  earningRuns,
  grantBranch,
  grantedSince,
  grantOn,
  offerStateOf,
  withGrant,
} from '../../core/govern/grants.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { isRequest, namesCause } from '../../core/incident/request.ts';
import { covers } from '../../core/learn/runbooks.ts';
import { lastSetback } from '../../core/predict/lessons.ts';
import {
  grantText,
  runbookDraft,
  runbookText,
  wasWithdrawn,
  WITHDRAWN,
  type SuggestionText,
} from '../../present/suggestions.ts';
import { openPull } from '../../runtime/forge/open-pull.ts';
import { controller, DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { readTrackRecord } from '../../store/past-incidents.ts';
import { Snapshot } from '../../store/snapshot.ts';
import type { EnvironmentRules, View } from '../../store/store.ts';

interface Suggestion extends SuggestionText {
  /** The same for the same suggestion, which is how a person's close is remembered. */
  branch: string;
  files: Record<string, string>;
}

interface Win extends EnvironmentRules {
  view: View;
  incident: Incident;
  diagnosis: Diagnosis;
  execution: Execution;
}

/** The file that holds the environment's policy, under whichever spelling it has. */
async function readPolicyFile(view: View): Promise<{ path: string; text: string }> {
  const stem = `policies/${(await view.rules()).settings.policy}`;
  const path = (await view.snapshot.entry(`${stem}.yaml`)) ? `${stem}.yaml` : `${stem}.yml`;
  return { path, text: (await view.snapshot.read(path)) ?? '' };
}

/** The grant that has been earned, or when the wins so far will have earned it. */
async function grantFor(
  { view, config, policy, execution: { proposal } }: Win,
  now: Time,
): Promise<Suggestion | Time | undefined> {
  const { environment, action, service } = proposal;
  const { winsForAutoMerge } = config.settings.learning;
  if (
    winsForAutoMerge === 'never' ||
    !mayBeGranted({ ...proposal, requestedBy: undefined }, config)
  )
    return undefined;
  const { snapshot } = view;
  const scope = { snapshot, config, environment, incidents: await view.openIncidents() };
  const runs = await readTrackRecord(scope, service, action, now);
  const setbackAt = Math.max((await snapshot.lastSetback(proposal)) ?? -1, lastSetback(runs) ?? -1);
  const since = grantedSince(policy, proposal);
  const earning =
    since !== undefined && since > setbackAt
      ? undefined
      : earningRuns(runs, winsForAutoMerge, setbackAt);
  if (!earning) return undefined;
  const { wins, earnedAt } = earning;
  if (earnedAt > now) return earnedAt;

  const { path, text } = await readPolicyFile(view);
  // From the last win and not from now, so that a setback which is recorded late still suspends it.
  const lastWin = Math.max(...wins.map(({ at }) => at));
  return {
    ...grantText(proposal, wins),
    branch: grantBranch(proposal, since),
    files: { [path]: withGrant(text, { ...proposal, since: lastWin - (lastWin % SECOND) }) },
  };
}

async function runbookFor(win: Win): Promise<Suggestion | undefined> {
  const { view, config, incident, diagnosis, execution } = win;
  const { service, failureClass } = execution.proposal;
  const name = `${slug(service.name)}-${failureClass}`;
  const file = `runbooks/${name}.md`;
  const { observations } = diagnosis;
  const covered =
    // A search that failed does not show that there is none.
    observations.some(({ tool, result }) => tool === 'runbooks' && result.status === 'failed') ||
    resultsOf(observations, 'runbooks').some(({ data }) =>
      data.some((runbook) => covers(runbook, execution.proposal, config)),
    );
  if (!config.settings.learning.draftRunbooks || covered || (await view.snapshot.entry(file)))
    return undefined;
  return {
    ...runbookText(incident, execution),
    branch: `pullcord-learn/runbook.${name}`,
    files: { [file]: runbookDraft(incident, diagnosis, execution) },
  };
}

/** After a fix has worked, suggests what follows from that. Only a person can merge a suggestion. */
export function learn(context: StageContext): Controller {
  const { store, forge, clock } = context;
  return controller('learn', async (path) => {
    const view = store.latest;
    const incident = await view.incident(path);
    const { diagnosis, execution } =
      incident?.attempts.findLast(({ outcome, merged }) => merged && outcome?.result === 'fixed') ??
      {};
    if (!incident?.resolution || !diagnosis || !execution) return DONE;
    if (isRequest(incident) || !namesCause(execution.proposal)) return DONE;
    const win = { view, ...(await view.rules()), incident, diagnosis, execution };

    const grant = await grantFor(win, clock.now());
    for (const suggestion of [grant, await runbookFor(win)]) {
      if (typeof suggestion !== 'object') continue;
      const earlier = await forge.pullFrom(suggestion.branch);
      if (earlier && !wasWithdrawn(earlier)) continue;
      const retryAt = await openPull(context, forge, view, {
        ...suggestion,
        message: { subject: suggestion.title },
      });
      if (retryAt !== undefined) return waitUntil(retryAt);
    }
    return typeof grant === 'number' ? waitUntil(grant) : DONE;
  });
}

/** A win waits a day in a closed incident, which after a restart only its claim leads back to. */
export function recallWins({ store, wake }: StageContext, learner: Controller): Controller {
  return controller('wins', async () => {
    for (const path of await store.latest.recentlyFixed()) wake(learner, path);
    return DONE;
  });
}

/** Keeps a grant's pull request true, and free of conflicts. Keyed by its branch. */
export function refreshOffers(context: StageContext): Controller {
  const { environment, store, forge } = context;
  return controller('offers', async (branch) => {
    const pull = await forge.pullFrom(branch);
    // Closed by an earlier step, which did not get as far as opening the next.
    const awaitsNext = pull?.state === 'closed' && pull.body.startsWith(WITHDRAWN.outdated);
    if (!pull || (pull.state !== 'open' && !awaitsNext)) return DONE;
    const base = new Snapshot(store.repository, await forge.mergeBase(pull));
    const offered = await new Snapshot(store.repository, pull.head).writtenRules();
    const offeredPolicy = offered.ok ? offered.config.policies.get(environment) : undefined;
    const grant = offeredPolicy && grantOn(branch, offeredPolicy, environment);
    if (!grant) return DONE;

    const view = store.latest;
    const { policy } = await view.rules();
    const { path, text } = await readPolicyFile(view);
    const state = offerStateOf(grant, policy, await view.snapshot.lastSetback(grant));
    if (!awaitsNext) {
      if (state !== 'untrue' && (await base.read(path)) === text) return DONE;
      const note = WITHDRAWN[state === 'untrue' ? 'setback' : 'outdated'];
      await forge.update(pull.number, { state: 'closed', body: note + pull.body });
    }
    if (state !== 'due') return DONE;
    const retryAt = await openPull(context, forge, view, {
      branch,
      title: pull.title,
      body: pull.body.replace(WITHDRAWN.outdated, ''),
      message: { subject: pull.title },
      files: { [path]: withGrant(text, grant) },
    });
    return waitUntil(retryAt ?? Infinity);
  });
}
