import type { Allowance } from '../core/base/budget.ts';
import type { Duration } from '../core/base/time.ts';
import { isGrantBranch } from '../core/govern/grants.ts';
import type { Incident } from '../core/incident/fold.ts';
import { severityOfWork } from '../core/incident/status.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import type { Clock } from '../ports/clock.ts';
import type { ClusterWriter } from '../ports/cluster-writer.ts';
import type { Board, Forge } from '../ports/forge.ts';
import type { Lease } from '../ports/lease.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Log } from '../ports/log.ts';
import type { ManifestWriter } from '../ports/manifest-writer.ts';
import type { McpClient } from '../ports/mcp.ts';
import type { Models } from '../ports/model.ts';
import type { Notifier } from '../ports/notifier.ts';
import type { Repository } from '../ports/repository.ts';
import type { Spool } from '../ports/spool.ts';
import type { Telemetry } from '../ports/telemetry.ts';
import { lastingBudget } from '../runtime/budget.ts';
import type { Context } from '../runtime/context.ts';
import { Health } from '../runtime/health.ts';
import { lead } from '../runtime/leader.ts';
import { openOutbox } from '../runtime/outbox.ts';
import { pollBranch, pollPulls } from '../runtime/poll.ts';
import { readProcessStatus, type ProcessStatus } from '../runtime/process-status.ts';
import {
  DONE,
  Queue,
  type Controller,
  type StalledWork,
  type StepWatcher,
} from '../runtime/queue.ts';
import { reportRewrites } from '../runtime/rewrites.ts';
import { STAGES, type StageName } from '../runtime/stages.ts';
import { activeIncidents, watchTree } from '../runtime/watch.ts';
import { detectComments } from '../stages/detect/comments.ts';
import { reportHealth } from '../stages/detect/health.ts';
import { detectIntake } from '../stages/detect/intake.ts';
import { repeatedEnds } from '../stages/detect/repeated-ends.ts';
import { detectResolution } from '../stages/detect/resolve.ts';
import { detectSources } from '../stages/detect/source.ts';
import { learn, recallWins } from '../stages/learn/learn.ts';
import { tendOffers } from '../stages/learn/offers.ts';
import { proposeDashboard } from '../stages/propose/dashboard.ts';
import { proposeNotices, proposeStuck, proposeTrouble } from '../stages/propose/notices.ts';
import { proposePulls } from '../stages/propose/pulls.ts';
import { proposeRestores } from '../stages/propose/restore.ts';
import { openAdviser } from '../stages/reason/model/adviser.ts';
import { reason } from '../stages/reason/reason.ts';
import { watchKillSwitch } from '../stages/reconcile/kill-switch.ts';
import { reconcile } from '../stages/reconcile/reconcile.ts';
import { watchReturns } from '../stages/reconcile/returns.ts';
import { closeStrayPulls } from '../stages/reconcile/strays.ts';
import { review } from '../stages/review/review.ts';
import { reviewRules } from '../stages/review/rules.ts';
import { savedPosition } from '../store/branch/position.ts';
import { pullsByIncident } from '../store/find.ts';
import { Records, type NewCommit } from '../store/records.ts';
import { Store } from '../store/store.ts';
import { readOnlySources } from './read-only.ts';
import { sourceKinds, type SourcePorts } from './sources.ts';

/** Everything outside Pullcord. The demo, the tests and production differ only in what goes here. */
export interface Ports extends Pick<SourcePorts, 'watcherFor' | 'alertmanagerAt'> {
  environment: string;
  repository: Repository;
  /** Where the repository is, so that a state folder which served another is not taken for its past. */
  origin?: string;
  forge: Forge | (Forge & Board);
  manifests: ManifestWriter;
  pushes: Allowance;
  pollInterval: Duration;
  cluster: ClusterReader & ClusterWriter;
  telemetry: Telemetry;
  spool: Spool;
  state: LocalState;
  notifier: Notifier;
  clock: Clock;
  log: Log;
  /** Left out, the built-in reasoner works alone, whatever the settings say. */
  models?: Models;
  mcp?: McpClient;
  /** Given when the webhooks report to it too. */
  health?: Health;
  /** Left out, this is the only replica. */
  lease?: Lease;
  /** Left out, every stage runs here. */
  only?: StageName[];
  /** A commit whose rules are put in force with no review. */
  acceptRules?: string;
  /** For metrics and traces. */
  observer?: { steps: StepWatcher[]; pushed: (drafts: NewCommit[]) => void };
}

export interface App {
  records: Records;
  /** The spool has more in it. */
  alertsArrived(): void;
  /** Something has happened on the forge. */
  forgeChanged(): void;
  /** Whether any step can go on without time passing. */
  busy(): boolean;
  troubles(): StalledWork[];
  vitals(): Promise<ProcessStatus>;
  stop(): Promise<void>;
  /** After `stop`, files as much of the spool as needs no waiting. */
  fileRest(): Promise<void>;
}

/** Works while the forge is down, if this process has run before. */
export async function openRecords(
  ports: Pick<Ports, 'repository' | 'origin' | 'pushes' | 'state' | 'clock' | 'log' | 'only'>,
): Promise<Records> {
  const { repository, origin = '', only = STAGES, state, clock, log } = ports;
  const pushes = await lastingBudget(ports.pushes, state, clock.now());
  const bookmark = savedPosition(state, [origin, repository.main, only.toSorted()], log);
  return Records.open(repository, clock, pushes, bookmark);
}

export async function startApp(ports: Ports, opened?: Records): Promise<App> {
  const { environment, forge, cluster, manifests, telemetry, clock, log, pollInterval } = ports;
  const records = opened ?? (await openRecords(ports));
  const { pushes } = records;
  const queue = new Queue(clock, log, ports.observer?.steps);
  const context: Context = {
    environment,
    records,
    store: new Store(records, environment),
    clock,
    log,
    onForgeChange: forgeChanged,
    rulesSettled: (snapshot) => rules.vouchesFor(snapshot),
  };
  const { election, leads, whileLeading, forgeReached } = lead(context, ports.lease, () =>
    wake([everything]),
  );

  /** A stage's controllers, if this process runs that stage. They rest while another replica leads. */
  function of(stage: StageName, ...controllers: (Controller | undefined)[]): Controller[] {
    const runs = (ports.only ?? STAGES).includes(stage);
    return controllers.flatMap((controller) =>
      runs && controller ? whileLeading(controller) : [],
    );
  }

  function wake(controllers: (Controller | undefined)[], keys = ['']): void {
    for (const key of keys)
      for (const controller of controllers) if (controller) queue.add(controller, key);
  }

  function wakeFor(controllers: Controller[], incidents: Incident[]): void {
    for (const incident of incidents) {
      const severity = severityOfWork(incident);
      for (const controller of controllers) queue.add(controller, incident.path, severity);
    }
  }

  const stopping = new AbortController();
  const { models } = ports;
  const readable = readOnlySources({ ...ports, stop: stopping.signal });
  const reader = readable.cluster;
  const adviser = models && openAdviser({ ...ports, models, stop: stopping.signal });
  const reconciler = { ...context, forge, cluster, manifests, telemetry, state: ports.state };
  const reasoner = { ...context, forge };
  const board = 'findIssue' in forge ? forge : undefined;
  const outbox = openOutbox(ports.state, ports.notifier, clock, (route) =>
    wake([outbox.sender], [route]),
  );
  const announce = proposeTrouble(context, outbox);
  const stuck = proposeStuck(context, () => queue.troubles, announce);
  const sickness = (): string[] => [
    ...records.rewrites.map(({ text }) => `history: ${text}`),
    ...new Set(queue.troubles.map(({ controller, reason }) => `${controller}: ${reason}`)),
  ];

  const health = ports.health ?? (await Health.open(ports.state, clock, ports.only));
  const ends = repeatedEnds(context, ports.spool, ports.state);
  // Every replica drains its own spool, leading or not.
  const intake = detectIntake(context, readable, ports.spool, health, ends);
  const detects = (ports.only ?? STAGES).includes('detect');
  const sources = detectSources(context, {
    kinds: detects ? sourceKinds({ ...ports, records, cluster: reader }) : [],
    spool: ports.spool,
    state: ports.state,
    health,
    leads,
    wake: (name) => wake([sources], [name]),
    arrived: () => wake([intake]),
  });
  const comments = of('detect', board && detectComments(context, board, pollInterval));
  const reviewers = of('review', review(context, forge, announce));
  // Every process follows the rules for itself, whichever stages it runs, and on standby too.
  const rules = reviewRules(context, {
    forge,
    state: ports.state,
    announce: async (...told) => (leads() && reviewers.length > 0 ? announce(...told) : undefined),
    settled: () => wake([everything]),
    accept: ports.acceptRules,
  });
  const proposers = of(
    'propose',
    proposePulls(context, forge, pushes),
    proposeNotices(context, forge, outbox),
  );
  // Not only the leader, since a standby may be the one process that saw the commits which went.
  const history = reportRewrites(context, announce);
  const overviews = of(
    'propose',
    board && proposeDashboard(context, board, sickness, health),
    proposeRestores(context, forge, pushes),
  );
  const guards = of('reconcile', watchKillSwitch(reconciler), closeStrayPulls(reconciler));
  const returns = of('reconcile', watchReturns(context));
  const offers = of('learn', tendOffers(context, forge, pushes));
  const learners = of('learn', learn(context, forge, pushes));
  const recall = of(
    'learn',
    recallWins(context, (paths) => wake(learners, paths)),
  );
  const byIncident = [
    ...of('reconcile', reconcile(reconciler)),
    ...of('reason', reason(reasoner, readable, adviser)),
    ...proposers,
    ...of('detect', detectResolution(context, readable)),
    ...learners,
  ];

  /** Adds every active incident's key to these controllers, and the one key of those. */
  function sweep(name: string, keyed: Controller[], single: () => Controller[]): Controller {
    return {
      name,
      concurrency: 1,
      async step() {
        const incidents = (await activeIncidents(records)).filter(
          ({ opening }) => opening.environment === environment,
        );
        wakeFor(keyed, incidents);
        wake(single());
        return DONE;
      },
    };
  }
  const everything = sweep('takeover', byIncident, () => [
    sources,
    ...comments,
    ...overviews,
    ...guards,
    ...pulls,
    ...recall,
    ...returns,
  ]);
  const everyProposal = sweep('proposals', proposers, () => overviews);

  const branch = pollBranch(context, pollInterval, forgeReached);
  const poller = pollPulls(context, forge, pollInterval, (open, changed, ended) => {
    wake(reviewers, [...open.map(({ number }) => number), ...ended].map(String));
    const own = open.filter((pull) => pull.own && isGrantBranch(pull.branch, environment));
    wake(
      offers,
      own.map((pull) => pull.branch),
    );
    if (!changed) return;
    wake([everyProposal]);
    // An incident may have closed, just before a restart, with its pull request still open.
    wake(proposers, [...pullsByIncident(open).keys()].filter(Boolean));
  });
  const pulls =
    reviewers.length + proposers.length + offers.length > 0 ? [whileLeading(poller)] : [];
  const watcher = watchTree(context, async ({ incidents, rulesChanged, troubles }) => {
    wake([rules]);
    wakeFor(byIncident, incidents);
    if (incidents.length > 0 || rulesChanged) wake(returns);
    wake([
      ...overviews,
      ...(rulesChanged ? [intake, sources, ...pulls, ...guards, ...recall] : []),
    ]);
    if ((await ends.due()).length > 0) wake([intake]);
    if (proposers.length > 0) await announce(troubles);
  });

  function forgeChanged(): void {
    wake([branch, ...pulls, ...comments]);
  }

  records.onPushed = ports.observer?.pushed;
  records.onAdvance = () => wake([watcher, history]);
  wake([election, watcher, history, branch, ...comments, stuck, outbox.sender]);
  wake([reportHealth(context, ports.state, health, sickness)]);

  return {
    records,
    alertsArrived: () => wake([intake]),
    forgeChanged,
    busy: () => queue.running > records.parked,
    troubles: () => queue.troubles,
    vitals: () =>
      readProcessStatus(context, {
        leads: leads(),
        troubles: queue.troubles,
        sources: health.sources,
      }),
    fileRest: () => queue.runOut(intake),
    async stop() {
      const stopped = queue.stop();
      stopping.abort();
      records.close();
      await stopped;
      sources.stop();
      // If it cannot be given up, it lapses.
      await ports.lease?.release().catch(() => undefined);
    },
  };
}
