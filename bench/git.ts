import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { createBareRepository } from '../src/adapters/git/bare.ts';
import { openObjects } from '../src/adapters/git/objects.ts';
import { dayFolder } from '../src/core/api/v1/paths.ts';
import type { GitObjects } from '../src/ports/repository.ts';
import { diffCommits } from '../src/store/git/tree.ts';
import type { Benchmark, Figure } from './benchmark.ts';
import { CLIENTS, commitFile, libraryObjects, MAIN, type GitClient } from './rig/git-clients.ts';
import { importHistory, type Template } from './rig/history.ts';
import { cpuSeconds, inScratch, median, run } from './rig/tools.ts';

const [FEW, MANY, ROUNDS, INCIDENTS_READ] = [1000, 100_000, 9, 50];

const TEMPLATE: Template = ['incident.yaml', '1/diagnosis.yaml', 'resolution.yaml'].map((name) => [
  name,
  `record: PATH/${name}\n`.repeat(10),
]);

/** This has no target: Pullcord does it itself so that a writer which has lost its lock writes nothing. */
const LOCAL = 'move a local ref';

interface Sample {
  task: string;
  by: string;
  ms: number;
  cpuMs: number;
  requests: number;
}

/** As `audit` does: each commit's changes, and the files in them. */
async function readRecords(git: GitObjects, head: string): Promise<void> {
  for (let [count, commit] = [0, head]; count < INCIDENTS_READ; count++) {
    const [parent = ''] = (await git.readCommit(commit)).parents;
    for (const { after } of await diffCommits(git, parent, commit))
      if (after) await git.readBlob(after.oid);
    commit = parent;
  }
}

function samplesAt(size: number): Promise<Sample[]> {
  return inScratch(async (home, defer) => {
    const gitdir = join(home, 'origin.git');
    const git = (...args: string[]): Promise<string> => run('git', args, gitdir);
    const origin = await createBareRepository(gitdir);
    const author = { name: 'oncall', email: 'oncall@shop.example' };
    const root = { tree: await origin.writeTree([]), parents: [], message: 'Start', author, at: 0 };
    await git('update-ref', MAIN, await origin.writeCommit(root));
    await importHistory(gitdir, TEMPLATE, size);
    await git('branch', '-M', 'history', 'main');
    const imported = await git('rev-parse', MAIN);

    const script = fileURLToPath(new URL('rig/git-server.ts', import.meta.url));
    const server = spawn(process.execPath, [...process.execArgv, script], {
      cwd: home,
      stdio: ['ignore', 'pipe', 'inherit'],
    });
    defer(() => server.kill());
    const lines = createInterface(server.stdout);
    const [port] = (await once(lines, 'line')) as [string];
    let requests = 0;
    lines.on('line', () => requests++);

    const samples: Sample[] = [];
    const cpuMs = (): number => cpuSeconds(process.pid, server.pid) * 1000;
    async function time<T>(task: string, by: string, work: () => Promise<T>): Promise<T> {
      const before = { cpuMs: cpuMs(), requests, ms: performance.now() };
      const result = await work();
      const ms = performance.now() - before.ms;
      samples.push({
        task,
        by,
        ms,
        cpuMs: cpuMs() - before.cpuMs,
        requests: requests - before.requests,
      });
      return result;
    }

    const clients = new Map<string, GitClient>();
    for (const [name, open] of Object.entries(CLIENTS)) {
      // With a long history it needs more than a gigabyte of memory, and minutes for each push.
      if (name === 'isomorphic-git' && size > FEW) continue;
      await git('clone', '--bare', '.', join(home, name));
      clients.set(name, await open(join(home, name), `http://127.0.0.1:${port}/origin.git`));
    }

    for (let round = 0; round < ROUNDS; round++) {
      for (const [name, client] of clients) {
        const folder = `${dayFolder(Date.now())}/${name}-${round}/1`;
        await client.fetch();
        await time('poll', name, () => client.poll());
        const from = await git('rev-parse', MAIN);
        const merged = await commitFile(origin, from, `${folder}/proposal.yaml`);
        if (name === 'Pullcord') await time(LOCAL, name, () => origin.push(MAIN, from, merged));
        else
          await time(LOCAL, 'git', () =>
            git('-c', 'core.fsync=reference', 'update-ref', MAIN, merged, from),
          );
        await time('fetch a commit', name, () => client.fetch());
        const claim = await time('commit', name, () =>
          client.commit(merged, `${folder}/execution.yaml`),
        );
        await time('push', name, () => client.push(merged, claim));
        if ((await git('rev-parse', MAIN)) !== claim) throw new Error(`${name} did not push.`);
      }
      const task = `open, and read ${INCIDENTS_READ} incidents`;
      await time(task, 'Pullcord', () => readRecords(openObjects(gitdir), imported));
      if (size === FEW)
        await time(task, 'isomorphic-git', () => readRecords(libraryObjects(gitdir), imported));
    }
    return samples;
  });
}

export const benchmark: Benchmark = {
  description: "Git: Pullcord's own code against the git program and isomorphic-git, taking turns.",
  async run() {
    const [details, figures]: [Record<string, string | number>[], Figure[]] = [[], []];
    for (const size of [FEW, MANY]) {
      const samples = await samplesAt(size);
      for (const task of new Set(samples.map((sample) => sample.task))) {
        const [own, ...others] = Object.keys(CLIENTS).flatMap((by) => {
          const runs = samples.filter((sample) => sample.task === task && sample.by === by);
          if (runs.length === 0) return [];
          return {
            incidents: size,
            task,
            by,
            ms: Math.round(median(runs.map(({ ms }) => ms))),
            // Linux counts in steps of 10 ms, which only a mean sees through.
            'CPU ms': Math.round(runs.reduce((sum, { cpuMs }) => sum + cpuMs, 0) / runs.length),
            requests: median(runs.map(({ requests }) => requests)),
          };
        });
        if (!own) continue;
        details.push(own, ...others);
        const program = others.find(({ by }) => by === 'git');
        if (size === FEW && program && task !== LOCAL)
          figures.push({
            name: `milliseconds to ${task}`,
            value: own.ms,
            digits: 0,
            target: { atMost: program.ms },
            reference: 'the target is git in this run, with 1,000 incidents',
          });
      }
    }
    const notes = [
      "Pullcord's CPU time includes the repack that it starts after a dozen fetches. Git's has none.",
    ];
    return { figures, details, notes };
  },
};
