import { once } from 'node:events';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { clusterTime, connectCluster } from '../adapters/kubernetes/cluster.ts';
import { connectFollower } from '../adapters/kubernetes/follower.ts';
import { CONTENT_TYPE, openMetrics, type Metrics } from '../adapters/metrics/metrics.ts';
import { httpNotifier } from '../adapters/notify/http.ts';
import { clockSteps, systemClock as clock } from '../adapters/system/clock.ts';
import { journalFileIn, journalKey } from '../adapters/system/journal-file.ts';
import { jsonLog, secretsIn } from '../adapters/system/log.ts';
import {
  alertToken,
  clonesOfRun,
  stateOfRun,
  stateOnDisk,
} from '../adapters/system/state-folder.ts';
import { setting } from '../adapters/system/variables.ts';
import { startServer, stopServer } from '../adapters/webhooks/server.ts';
import { spoolWriter } from '../adapters/webhooks/spool-writer.ts';
import { environmentToRun } from '../commands/shared/environment.ts';
import { messageOf, UserError } from '../core/base/errors.ts';
import { SECOND, type Time } from '../core/base/time.ts';
import type { Environment } from '../core/config/settings.ts';
import type { ServerAccess, Workspace } from '../ports/forge-definition.ts';
import { removePartials } from '../runtime/disk/write-whole.ts';
import { Health } from '../runtime/health.ts';
import { openSpool } from '../runtime/spool/spool.ts';
import { stagesIn, type StageName } from '../stages/stages.ts';
import { View } from '../store/store.ts';
import { openRecords, startApp, type App, type Ports } from './app.ts';
import { connectEnvironment, leaseFor } from './environment.ts';
import { forgeOf } from './forges.ts';
import { mcpFrom, modelsFrom } from './models.ts';

export interface RunOptions {
  environment?: string;
  host: string;
  port: number;
  only?: StageName[];
  lease?: boolean;
}

async function start(
  access: ServerAccess,
  options: RunOptions,
  metrics: Metrics,
  rest: Pick<Ports, 'spool' | 'log' | 'state' | 'notifier' | 'health' | 'observer' | 'journal'>,
): Promise<{ app: App; environment: string; clusterTime: () => Promise<Time | undefined> }> {
  const forge = await access.connect(rest.state);
  const repository = metrics.metered(forge.repository);
  const ports = { ...forge, ...rest, repository, only: options.only, clock };
  const records = await openRecords(ports);
  const rules = await records.latest.rules();
  const environment = await environmentToRun(records.latest, options.environment);
  const settings = rules.ok ? rules.config.settings.environments[environment] : undefined;
  // Says at once if there is no such cluster, rather than at the first alert.
  if (settings) connectCluster({ context: settings.context });

  const present = async (): Promise<Environment> =>
    (await new View(records.latest, environment).rules()).settings;
  const connections = connectEnvironment(environment, present);
  const lease = options.lease ? leaseFor(environment, options.only, present) : undefined;
  const app = await startApp(
    {
      ...ports,
      ...connections,
      // A webhook may go to the replica that is on standby.
      pollInterval: Math.min(forge.pollInterval, lease ? 10 * SECOND : Infinity),
      environment,
      lease,
      acceptRules: setting('PULLCORD_ACCEPT_RULES'),
      models: modelsFrom(setting),
      mcp: mcpFrom(setting),
    },
    records,
  );
  rest.log.info({ environment }, 'running');
  return {
    app,
    environment,
    clusterTime: async () => clusterTime({ context: (await present()).context }),
  };
}

/**
 * Takes alerts from the first moment, even while the forge cannot be reached, and files them
 * whichever stages it runs. SIGTERM or SIGINT drains it, and a second one ends it at once.
 */
export async function run(workspace: Workspace, options: RunOptions): Promise<void> {
  const state = stateOfRun(workspace, options.environment);
  const token = await alertToken(workspace.state);
  const key = await journalKey(workspace.state);
  let app: App | undefined;
  // The last valid rules' patterns, which outlast a broken config.
  let patterns: string[] = [];
  const log = jsonLog([token, key, ...secretsIn(process.env)], undefined, async () => {
    const rules = await app?.records.latest.rules().catch(() => undefined);
    return (patterns = rules?.ok ? rules.config.settings.redact : patterns);
  });
  const stopping = new AbortController();
  const stopped = once(stopping.signal, 'abort');
  for (const signal of ['SIGTERM', 'SIGINT'])
    process.on(signal, () => (stopping.signal.aborted ? process.exit(1) : stopping.abort()));

  // With memory to spare, V8 lets garbage reach three times what is live, and watches make a lot of it.
  setFlagsFromString('--heap-growing-percent=25');
  clock.hold();
  const metrics = openMetrics(clock);
  const tracing = ['OTEL_EXPORTER_OTLP_TRACES_ENDPOINT', 'OTEL_EXPORTER_OTLP_ENDPOINT'].some(
    setting,
  )
    ? await (await import('../adapters/tracing/otlp.ts')).startTracing(log)
    : undefined;
  const clones = clonesOfRun(state, options.only);
  const changed = (): void => app?.forgeChanged();
  const access = await forgeOf(workspace).forServer(workspace, { clones, log, changed });
  const spool = await openSpool(join(state, 'spool'), log);
  await removePartials(join(state, 'spool'), clock.now());
  const health = await Health.open(stateOnDisk(state), clock, stagesIn(options.only));
  const whyNotReady = (): Promise<string | undefined> =>
    spool.checkRoom().then(() => undefined, messageOf);
  const render = async (): Promise<string> =>
    metrics.render({
      ready: (await whyNotReady()) === undefined,
      backlog: await spool.backlog().catch(() => undefined),
      status: await app?.status(),
    });
  const server = await startServer({
    ...options,
    token,
    ...spoolWriter(spool, clock, {
      taken: metrics.alertsTaken,
      arrived: () => app?.alertsArrived(),
    }),
    clock,
    log,
    webhook: access.webhook,
    onAlertsRefused: metrics.alertsRefused,
    whyNotReady,
    metrics: { contentType: CONTENT_TYPE, render },
    health,
    rules: async () => app?.records.latest.rules(),
  });
  log.info({ address: server.address() }, 'listening');

  // Once chosen it stays, so a config that has since broken or gained another ends no later start.
  let { environment } = options;
  try {
    while (!stopping.signal.aborted) {
      const started = await start(access, { ...options, environment }, metrics, {
        spool,
        log,
        health,
        state: stateOnDisk(state),
        journal: {
          followerFor: ({ context }) => connectFollower({ context }),
          file: journalFileIn(clones),
          key,
        },
        notifier: httpNotifier(setting),
        observer: {
          pushed: metrics.pushed,
          steps: [metrics, tracing].flatMap((each) => each?.watchStep ?? []),
        },
      }).catch(async (error: unknown) => {
        if (error instanceof UserError) throw error;
        log.error({ reason: messageOf(error) }, 'cannot start yet; alerts are kept');
        await Promise.race([sleep(10 * SECOND, undefined, { ref: false }), stopped]);
        return undefined;
      });
      app = started?.app;
      environment ??= started?.environment;
      if (started && !(await clockSteps(clock, started.clusterTime, log, stopping.signal))) break;
      // Every stage holds times in memory. A new start has none from before the step.
      await app?.stop();
      app = undefined;
      clock.follow();
    }
    log.info({}, 'draining');
  } finally {
    await stopServer(server);
    await app?.stop();
    await app?.fileRest();
    await tracing?.stop();
  }
  log.info({ alertsOnDisk: (await spool.backlog()).alerts }, 'stopped');
}
