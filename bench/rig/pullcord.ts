import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';
import { PACKAGE_ROOT } from '../../src/commands/package.ts';
import { NAMESPACE, type GitHub, type Repo } from './github.ts';
import { cpuSeconds, eventually, run } from './tools.ts';

export const AUTHORIZATION = { authorization: 'Bearer bench' };

/** Set BENCH_PROFILE to a folder to get a CPU profile of each process there. */
const PROFILING = process.env.BENCH_PROFILE
  ? ['--cpu-prof', `--cpu-prof-dir=${process.env.BENCH_PROFILE}`]
  : [];

export interface Pullcord {
  alertUrl: string;
  /** Each log line, with when it was read. */
  logs: { msg: string; level: string; seenAt: number }[];
  send(alerts: Alert[]): Promise<void>;
  usage(): Promise<{ megabytes: number; peakMegabytes: number; files: number; cpuSeconds: number }>;
  kill(): Promise<void>;
}

export interface Alert {
  status: 'firing' | 'resolved';
  labels: Record<string, string>;
  annotations: Record<string, string>;
  startsAt: string;
}

export function alertOn(deployment: string, alertname: string, instance = 0): Alert {
  const labels = {
    alertname,
    namespace: NAMESPACE,
    deployment,
    severity: 'warning',
    job: 'kube-state-metrics',
    shard: String(instance),
  };
  return {
    status: 'firing',
    labels,
    annotations: { summary: `${alertname} on ${deployment}, shard ${instance}.` },
    startsAt: new Date().toISOString(),
  };
}

export async function build(): Promise<void> {
  await run('npm', ['run', 'build', '--', 'src/adapters/github/rate-limit.ts'], PACKAGE_ROOT);
}

/** Lifts the budgets for GitHub, for a benchmark that packs hours of idle time into seconds. */
function unbudgeted(): string[] {
  const rateLimit = pathToFileURL(join(PACKAGE_ROOT, 'dist/entry/rate-limit.js')).href;
  const script = `import { PUSHES, WRITES } from '${rateLimit}'; PUSHES.perMinute = WRITES.perMinute = Infinity;`;
  return ['--import', `data:text/javascript,${encodeURIComponent(script)}`];
}

export interface Surroundings {
  github: GitHub;
  repo: Repo;
  kubeconfig: string;
  state: string;
  budgeted: boolean;
}

/** The built `pullcord run`, as its own process. Its use of the machine is read from Linux's /proc. */
export async function startPullcord({
  github,
  repo,
  kubeconfig,
  state,
  budgeted,
}: Surroundings): Promise<Pullcord> {
  const { id, privateKey, webhookSecret } = github.app;
  const child = spawn(
    process.execPath,
    [
      ...PROFILING,
      ...(budgeted ? [] : unbudgeted()),
      join(PACKAGE_ROOT, 'dist/entry/cli.js'),
      'run',
      '--port',
      '0',
    ],
    {
      stdio: ['ignore', 'pipe', 'inherit'],
      env: {
        ...{
          PATH: process.env.PATH,
          KUBECONFIG: kubeconfig,
        },
        ...{ PULLCORD_REPOSITORY: repo.url, PULLCORD_STATE: state, PULLCORD_ALERT_TOKEN: 'bench' },
        ...{
          PULLCORD_APP_ID: String(id),
          PULLCORD_PRIVATE_KEY: privateKey,
          PULLCORD_WEBHOOK_SECRET: webhookSecret,
        },
      },
    },
  );
  const closed = once(child, 'close');
  process.once('exit', () => child.kill('SIGKILL'));
  const logs: (Pullcord['logs'][number] & { address?: { port: number } })[] = [];
  createInterface(child.stdout).on('line', (line) => {
    logs.push({ ...(JSON.parse(line) as (typeof logs)[number]), seenAt: performance.now() });
    if (logs.at(-1)?.level === 'error') console.error(line);
  });
  await eventually(
    'Pullcord to start',
    () => child.exitCode !== null || logs.find(({ msg }) => msg === 'running'),
  );
  if (child.exitCode !== null) throw new Error(`pullcord run exited with ${child.exitCode}.`);
  const base = `http://127.0.0.1:${logs.find(({ address }) => address)?.address?.port ?? 0}`;
  github.webhookUrl = `${base}/webhooks/github`;
  const proc = (name: string): string => `/proc/${child.pid ?? 0}/${name}`;

  return {
    alertUrl: `${base}/alerts/alertmanager`,
    logs,
    async send(alerts) {
      const response = await fetch(`${base}/alerts/alertmanager`, {
        method: 'POST',
        headers: AUTHORIZATION,
        body: JSON.stringify({ alerts }),
      });
      const text = await response.text();
      if (response.status !== 202) throw new Error(text);
    },
    async usage() {
      const status = await readFile(proc('status'), 'utf8');
      const megabytes = (field: string): number =>
        Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) / 1024;
      return {
        megabytes: megabytes('VmRSS'),
        peakMegabytes: megabytes('VmHWM'),
        files: (await readdir(proc('fd'))).length,
        cpuSeconds: cpuSeconds(child.pid ?? 0),
      };
    },
    async kill() {
      // A profile is written only by a process that is let exit.
      child.kill(PROFILING.length > 0 ? 'SIGTERM' : 'SIGKILL');
      await closed;
    },
  };
}
