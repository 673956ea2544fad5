import { rehearse } from '../commands/shared/rehearse.ts';
import type { Allowance } from '../core/base/budget.ts';
import { digest } from '../core/base/json.ts';
import type { Duration } from '../core/base/time.ts';
import { keepsJournal } from '../core/config/journal.ts';
import type { JournalReader } from '../core/journal/reader.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import type { Clock } from '../ports/clock.ts';
import type { ClusterWriter } from '../ports/cluster-writer.ts';
import type { Board, Forge } from '../ports/forge.ts';
import type { JournalPorts } from '../ports/journal.ts';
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
import { baselinesIn } from '../runtime/baselines.ts';
import type { Context } from '../runtime/context.ts';
import { savedBudget } from '../runtime/disk/saved.ts';
import { Health, readProcessStatus, reportHealth, type ProcessStatus } from '../runtime/health.ts';
import { Journal } from '../runtime/journal/journal.ts';
import { lead } from '../runtime/leader.ts';
import { openOutbox } from '../runtime/outbox.ts';
import { announcer, problemsOf, reportRewrites, reportStuck } from '../runtime/problems.ts';
import { Queue, type StalledWork, type StepWatcher } from '../runtime/queue.ts';
import { Manager } from '../runtime/stage.ts';
import { pollBranch, pollPulls, resync, watchTree } from '../runtime/watch.ts';
import { keepQuiet } from '../stages/detect/quiet/quiet.ts';
import type { SourcePorts } from '../stages/detect/source.ts';
import { reviewRules } from '../stages/review/rules.ts';
import { loadStages, STAGES, stagesIn, type StageName } from '../stages/stages.ts';
import { Records, type NewCommit } from '../store/records.ts';
import { Store } from '../store/store.ts';
import { readOnlySources } from './read-only.ts';
import { sourceKinds } from './sources.ts';

/** Loaded here and not at each start, where waiting for the disk would make a simulation's order vary. */
const DEFINITIONS = await loadStages();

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
  /** Left out, no journal is kept. */
  journal?: JournalPorts;
  /** Given when the webhooks report to it too. */
  health?: Health;
  /** Left out, this is the only replica. */
  lease?: Lease;
  /** Left out, every stage runs here. */
  only?: StageName[];
  /** A commit whose rules are put in force with no review. */
  acceptRules?: string;
  /** For metrics and traces. */
  observer?: { steps: StepWatcher[]; pushed: (commits: NewCommit[]) => void };
}

export interface App {
  records: Records;
  journal?: JournalReader;
  /** The spool has more in it. */
  alertsArrived(): void;
  /** Something has happened on the forge. */
  forgeChanged(): void;
  /** Whether any step can go on without time passing. */
  busy(): boolean;
  stalled(): StalledWork[];
  status(): Promise<ProcessStatus>;
  stop(): Promise<void>;
  /** After `stop`, files as much of the spool as needs no waiting. */
  fileRest(): Promise<void>;
}

/** Works while the forge is down, if this process has run before. */
export async function openRecords(
  ports: Pick<Ports, 'repository' | 'origin' | 'pushes' | 'state' | 'clock' | 'log' | 'only'>,
): Promise<Records> {
  const { repository, origin = '', only = STAGES, state, clock, log } = ports;
  const pushes = await savedBudget(ports.pushes, state, clock.now());
  // One state folder may serve several repositories and processes.
  const name = `bookmark-${digest([origin, repository.main, only.toSorted()])}`;
  return Records.open(repository, clock, pushes, { state, name, log });
}

export async function startApp(ports: Ports, opened?: Records): Promise<App> {
  const { environment, forge, spool, state, clock, log, pollInterval } = ports;
  const only = stagesIn(ports.only);
  const records = opened ?? (await openRecords(ports));
  const health = ports.health ?? (await Health.open(state, clock, only));
  const queue = new Queue(clock, log, ports.observer?.steps);
  const manager = new Manager(queue);
  const { notify, wake } = manager;
  const store = new Store(records, environment);
  const context: Context = {
    ...{ environment, store, clock, log, notify, wake },
    rulesSettled: (snapshot) => rules.vouchesFor(snapshot),
    quietSettled: (incident) => quiet.settled(incident),
  };
  const quiet = keepQuiet(context, ports);

  const takeover = resync(context);
  const { election, leads, whileLeading, forgeReached } = lead(context, ports.lease, () =>
    wake(takeover),
  );
  const outbox = openOutbox(state, ports.notifier, clock, (route) => wake(outbox.sender, route));
  const announce = announcer(context, outbox);
  const problems = (): string[] => problemsOf(records, queue);
  const rules = reviewRules(context, records, {
    forge,
    state,
    announce: async (...told) =>
      leads() && only.includes('review') ? announce(...told) : undefined,
    settled: () => wake(takeover),
    accept: ports.acceptRules,
  });
  const watcher = watchTree(context, records, async (reasons) =>
    only.includes('propose') ? announce(reasons) : undefined,
  );

  const journal =
    ports.journal && keepsJournal(only) ? await Journal.open(context, ports.journal) : undefined;

  // These belong to no stage. Every process runs them, on standby too.
  manager.add(journal?.watches, { start: true, rules: true, resync: true });
  manager.add(journal?.saves, {});
  const history = reportRewrites(context, records, announce);
  manager.add(election, { start: true });
  manager.add(takeover, {});
  manager.add(watcher, { start: true });
  manager.add(history, { start: true });
  manager.add(rules, { commit: true });
  manager.add(pollBranch(context, pollInterval, forgeReached), { start: true, forge: true });
  manager.add(reportStuck(context, queue, announce), { start: true });
  manager.add(outbox.sender, { start: true });
  manager.add(reportHealth(context, state, health, problems), { start: true });

  const stopping = new AbortController();
  const sources = readOnlySources({
    ...ports,
    journal: journal?.reader,
    baselines: baselinesIn(state),
    stop: stopping.signal,
  });
  const shared = {
    ...context,
    ...{ forge, sources, spool, state, health, outbox, announce, problems, leads, pollInterval },
    board: 'findIssue' in forge ? forge : undefined,
    models: ports.models,
    rehearse,
    quiet: quiet.controller,
    sourceKinds: only.includes('detect')
      ? sourceKinds({ ...ports, store, cluster: sources.cluster })
      : [],
  };
  const writers = {
    cluster: ports.cluster,
    manifests: ports.manifests,
    telemetry: ports.telemetry,
    journal: sources.journal,
    deleting: journal?.deleting,
  };

  for (const name of STAGES) {
    const all =
      name === 'reconcile'
        ? DEFINITIONS[name].controllers({ ...shared, ...writers })
        : DEFINITIONS[name].controllers(shared);
    for (const { controller, wakeOn, everywhere } of all)
      if (everywhere) manager.add(controller, wakeOn);
      else if (only.includes(name)) manager.add(controller, wakeOn, whileLeading);
  }
  if (manager.listeners('pulls').length + manager.listeners('pullsChanged').length > 0)
    manager.add(
      pollPulls(context, forge, pollInterval),
      { rules: true, resync: true, forge: true },
      whileLeading,
    );

  records.onPushed = ports.observer?.pushed;
  records.onAdvance = () => [watcher, history].forEach((controller) => wake(controller));
  notify('start');

  return {
    records,
    journal: sources.journal,
    alertsArrived: () => notify('alerts'),
    forgeChanged: () => notify('forge'),
    busy: () => queue.running > records.parked,
    stalled: () => queue.stalled,
    status: () =>
      readProcessStatus(context, {
        leads: leads(),
        stalled: queue.stalled,
        sources: health.sources,
      }),
    async fileRest() {
      for (const { controller } of manager.listeners('alerts')) await queue.runOut(controller);
    },
    async stop() {
      const stopped = queue.stop();
      stopping.abort();
      records.close();
      await stopped;
      await journal?.stop();
      // If it cannot be given up, it lapses.
      await ports.lease?.release().catch(() => undefined);
    },
  };
}
