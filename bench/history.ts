import { join } from 'node:path';
import { HANDLED } from '../src/present/commit.ts';
import { incidentPaths } from '../src/store/find.ts';
import { filesIn } from '../src/store/git/tree.ts';
import type { Snapshot } from '../src/store/snapshot.ts';
import type { Benchmark } from './benchmark.ts';
import { serveCluster, serviceName } from './rig/cluster.ts';
import { startGitHub, type Repo } from './rig/github.ts';
import { importHistory, SERVICES, type Template } from './rig/history.ts';
import { handleIncidents } from './rig/incidents.ts';
import { build, startPullcord } from './rig/pullcord.ts';
import { inScratch, median, observer, run } from './rig/tools.ts';

const ROUNDS = 5;

/** The records of the one incident that has been handled, to make history from. */
async function templateIn(snapshot: Snapshot): Promise<Template> {
  const path = String((await incidentPaths(snapshot).next()).value);
  const files = await filesIn(snapshot.git, (await snapshot.entry(path))?.oid ?? '');
  return Promise.all(
    [...files].map(async ([name, { oid }]) => [
      name,
      (await snapshot.git.readBlob(oid)).replaceAll(path, 'PATH'),
    ]),
  );
}

async function addHistory(repo: Repo, template: Template, size: number): Promise<void> {
  const git = (...args: string[]): Promise<string> =>
    run(
      'git',
      ['-c', 'user.name=Pullcord', '-c', 'user.email=pullcord@pullcord.invalid', ...args],
      repo.dir,
    );
  await importHistory(repo.dir, template, size);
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
