import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { Agent, request } from 'node:http';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { UserError } from '../src/core/base/errors.ts';
import type { Benchmark } from './benchmark.ts';
import { serveCluster, serviceName } from './rig/cluster.ts';
import { startGitHub } from './rig/github.ts';
import { alertOn, AUTHORIZATION, build, startPullcord } from './rig/pullcord.ts';
import { eventually, inScratch, median, observer, signalsIn } from './rig/tools.ts';

const [ALERTS, DISTINCT, PER_REQUEST, CONNECTIONS, SERVICES, ROUNDS] = [
  50_000, 10_000, 100, 8, 200, 3,
];

const distinct = Array.from({ length: DISTINCT }, (_, index) =>
  alertOn(serviceName(index % SERVICES), 'Trouble', index),
);
const batches = Array.from({ length: ALERTS / PER_REQUEST }, (_, index) => {
  const start = (index * PER_REQUEST) % DISTINCT;
  return distinct.slice(start, start + PER_REQUEST);
});

/** Alerts a second, from the first request to the last answer. */
async function rate(url: string, bodies: string[]): Promise<number> {
  const agent = new Agent({ keepAlive: true });
  const post = (body: string): Promise<void> =>
    new Promise((resolve, reject) => {
      request(
        url,
        {
          method: 'POST',
          agent,
          headers: { ...AUTHORIZATION, 'content-type': 'application/json' },
        },
        (response) => {
          if ((response.statusCode ?? 500) >= 300)
            reject(new Error(`${url} answered ${response.statusCode ?? 0}.`));
          response.resume().on('end', resolve);
        },
      )
        .on('error', reject)
        .end(body);
    });
  const queue = bodies.values();
  const start = performance.now();
  await Promise.all(
    Array.from({ length: CONNECTIONS }, async () => {
      for (const body of queue) await post(body);
    }),
  );
  agent.destroy();
  return ALERTS / ((performance.now() - start) / 1000);
}

function alertmanager(): Promise<number> {
  return inScratch(async (home, defer) => {
    const probe = createServer().listen(0, '127.0.0.1');
    await once(probe, 'listening');
    const address = `127.0.0.1:${(probe.address() as AddressInfo).port}`;
    await once(probe.close(), 'close');
    await writeFile(
      join(home, 'config.yaml'),
      'route: { receiver: none }\nreceivers: [{ name: none }]\n',
    );
    const flags = [
      `--config.file=${join(home, 'config.yaml')}`,
      `--storage.path=${home}`,
      `--web.listen-address=${address}`,
      '--cluster.listen-address=',
    ];
    const child = spawn('prometheus-alertmanager', flags, { stdio: 'ignore' });
    await once(child, 'spawn').catch(() =>
      Promise.reject(new UserError('The reference needs prometheus-alertmanager on the PATH.')),
    );
    defer(() => child.kill('SIGKILL'));
    await eventually(
      'Alertmanager to start',
      () =>
        fetch(`http://${address}/-/ready`).then(
          ({ ok }) => ok,
          () => false,
        ),
      50,
    );
    return rate(
      `http://${address}/api/v2/alerts`,
      batches.map((alerts) => JSON.stringify(alerts)),
    );
  });
}

function pullcord(): Promise<{ taken: number; filedAfter: number }> {
  return inScratch(async (home, defer) => {
    const [{ github, repo }, cluster] = [
      await startGitHub({ limited: true }),
      await serveCluster(home, SERVICES),
    ];
    defer(() => github.close());
    defer(() => cluster.close());
    const running = await startPullcord({
      github,
      repo,
      kubeconfig: cluster.kubeconfig,
      state: join(home, 'state'),
      budgeted: true,
    });
    defer(() => running.kill());
    const latest = await observer(repo.dir);
    // That push happens once in a repository's life.
    await eventually(
      'the first rules to be recorded',
      async () => (await (await latest()).lastReview()).review,
    );
    const bodies = batches.map((alerts) => JSON.stringify({ alerts }));
    const start = performance.now();
    const taken = await rate(running.alertUrl, bodies);
    await eventually(
      'every alert to reach git',
      async () => (await signalsIn(await latest())) === DISTINCT,
      250,
    );
    return { taken, filedAfter: (performance.now() - start) / 1000 };
  });
}

export const benchmark: Benchmark = {
  description:
    'Intake: 50,000 alerts, 10,000 distinct, 100 to a request, over 8 connections, each on disk before its answer.',
  async run() {
    await build();
    const rounds: { reference: number; taken: number; filedAfter: number }[] = [];
    for (let round = 0; round < ROUNDS; round++)
      rounds.push({ reference: await alertmanager(), ...(await pullcord()) });
    const of = (field: keyof (typeof rounds)[number]): number =>
      median(rounds.map((round) => round[field]));
    return {
      figures: [
        {
          name: 'alerts a second',
          value: of('taken'),
          digits: 0,
          target: { atLeast: of('reference') },
          reference: 'the target is Alertmanager in this run, into memory',
        },
        { name: 'seconds until all are in git', value: of('filedAfter'), digits: 1 },
      ],
      details: rounds.map(({ reference, taken }) => ({
        Pullcord: Math.round(taken),
        Alertmanager: Math.round(reference),
      })),
      notes: ['Medians of three rounds, each on a process that has just started.'],
    };
  },
};
