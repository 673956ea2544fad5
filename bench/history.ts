import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { dayFolder } from '../src/core/api/v1/paths.ts';
import { digest } from '../src/core/base/json.ts';
import { DAY, SECOND, toInstant } from '../src/core/base/time.ts';
import { HANDLED } from '../src/present/commit.ts';
import { incidentPaths } from '../src/store/find.ts';
import { filesIn } from '../src/store/git/tree.ts';
import type { Snapshot } from '../src/store/snapshot.ts';
import type { Benchmark } from './benchmark.ts';
import { serveCluster, serviceName } from './rig/cluster.ts';
import { startGitHub, type Repo } from './rig/github.ts';
import { handleIncidents } from './rig/incidents.ts';
import { build, startPullcord } from './rig/pullcord.ts';
import { inScratch, median, observer, run } from './rig/tools.ts';

const [SERVICES, PER_DAY, ROUNDS] = [200, 90, 5];

/** The records of the one incident that has been handled, to make history from. */
async function templateIn(snapshot: Snapshot): Promise<[string, string][]> {
  const path = String((await incidentPaths(snapshot).next()).value);
  const files = await filesIn(snapshot.git, (await snapshot.entry(path))?.oid ?? '');
  return Promise.all(
    [...files].map(async ([name, { oid }]) => [
      name,
      (await snapshot.git.readBlob(oid)).replaceAll(path, 'PATH'),
    ]),
  );
}

/** One commit for each incident, every file different from its namesakes, up to yesterday. */
function* importStream(template: [string, string][], size: number): Generator<string> {
  const data = (text: string): string => `data ${Buffer.byteLength(text)}\n${text}\n`;
  for (let index = 0; index < size; index++) {
    const at = Date.now() - DAY - Math.round(((size - index) * DAY) / PER_DAY);
    const service = serviceName(index % SERVICES);
    const path = `${dayFolder(at)}/${service}-${digest(index, 6)}`;
    const files = template.map(([name, text]) => {
      const own = text
        .replaceAll(serviceName(0), service)
        .replaceAll('PATH', path)
        .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, toInstant(at));
      return `M 644 inline ${path}/${name}\n${data(own)}`;
    });
    const from = index === 0 ? 'from refs/heads/main^0\n' : '';
    yield `commit refs/heads/history\ncommitter Pullcord <pullcord@pullcord.invalid> ${Math.floor(at / SECOND)} +0000\n${data(path)}${from}${files.join('')}`;
  }
}

async function addHistory(repo: Repo, template: [string, string][], size: number): Promise<void> {
  const git = (...args: string[]): Promise<string> =>
    run(
      'git',
      ['-c', 'user.name=Pullcord', '-c', 'user.email=pullcord@pullcord.invalid', ...args],
      repo.dir,
    );
  const importer = spawn('git', ['fast-import', '--quiet'], {
    cwd: repo.dir,
    stdio: ['pipe', 'ignore', 'inherit'],
  });
  await Promise.all([
    pipeline(importStream(template, size), importer.stdin),
    once(importer, 'close'),
  ]);
  // Pullcord's own last commit would say how far it had got.
  const message = `Close\n\n${HANDLED}: ${await git('rev-parse', 'history')}`;
  const head = await git('commit-tree', 'history^{tree}', '-p', 'history', '-m', message);
  // Pushed, each of these commits would be looked at by the stand-in.
  await git('update-ref', 'refs/heads/main', head);
  repo.branches.set('main', head);
}

interface Cost {
  readySeconds: number;
  cpuSeconds: number;
  megabytes: number;
}

function costAt(size: number): Promise<Cost> {
  return inScratch(async (home, defer) => {
    const [{ github, repo }, cluster] = [
      await startGitHub({ limited: false }),
      await serveCluster(home, SERVICES),
    ];
    defer(() => github.close());
    defer(() => cluster.close());
    const surroundings = {
      github,
      repo,
      kubeconfig: cluster.kubeconfig,
      state: join(home, 'first'),
      budgeted: false,
    };
    const latest = await observer(repo.dir);
    let running = await startPullcord(surroundings);
    defer(() => running.kill());
    await handleIncidents({ running, repo, latest }, 0, [], [serviceName(0)]);
    await running.kill();
    await addHistory(repo, await templateIn(await latest()), size);

    const state = join(home, 'state');
    await run('git', ['clone', '--bare', repo.dir, join(state, 'clone.git')]);
    const start = performance.now();
    running = await startPullcord({ ...surroundings, state });
    // Ready means that an alert has gone all the way to a diagnosis and a close, not just that a port is open.
    await handleIncidents({ running, repo, latest }, 1, [serviceName(1)], []);
    const readySeconds = (performance.now() - start) / 1000;

    const costs: number[] = [];
    for (let round = 2; round < 2 + ROUNDS; round++) {
      const before = await running.usage();
      await handleIncidents({ running, repo, latest }, round, [], [serviceName(round)]);
      costs.push((await running.usage()).cpuSeconds - before.cpuSeconds);
    }
    return {
      readySeconds,
      cpuSeconds: median(costs),
      megabytes: (await running.usage()).peakMegabytes,
    };
  });
}

export const benchmark: Benchmark = {
  description:
    'History: the cost of one incident, from alert to fix to close, after 100,000 closed ones against 1,000.',
  async run() {
    await build();
    const [few, many] = [await costAt(1000), await costAt(100_000)];
    return {
      figures: [
        {
          ...{
            name: 'cost of an incident, as a ratio',
            value: many.cpuSeconds / few.cpuSeconds,
            digits: 2,
            target: { atMost: 1.5 },
          },
          reference: `${many.cpuSeconds.toFixed(2)} CPU seconds against ${few.cpuSeconds.toFixed(2)}`,
        },
        {
          name: 'seconds to be ready',
          value: many.readySeconds,
          digits: 1,
          target: { atMost: 10 },
          reference: `${few.readySeconds.toFixed(1)} with 1,000`,
        },
        {
          name: 'peak megabytes',
          value: many.megabytes,
          digits: 0,
          target: { atMost: 512 },
          reference: `${few.megabytes.toFixed(0)} with 1,000`,
        },
      ],
    };
  },
};
