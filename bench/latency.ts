import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError } from '../src/core/base/errors.ts';
import { SECOND } from '../src/core/base/time.ts';
import type { Benchmark } from './benchmark.ts';
import { NAMESPACE, startGitHub, type GitHub } from './rig/github.ts';
import { alertOn, build, startPullcord } from './rig/pullcord.ts';
import { eventually, inScratch, median, observer, run } from './rig/tools.ts';

const ROUNDS = 20;

type Kubectl = (...args: string[]) => Promise<string>;

/** What a script would do in Pullcord's place, with none of its guards. Gives the seconds that it took. */
async function script(
  github: GitHub,
  reads: string[],
  clone: string,
  kubectl: Kubectl,
  round: number,
): Promise<number> {
  const git = (...args: string[]): Promise<string> =>
    run('git', ['-c', 'user.name=oncall', '-c', 'user.email=oncall@shop.example', ...args], clone);
  const headers = { authorization: `token ${github.installationToken()}` };
  const start = performance.now();
  for (const path of reads) await (await fetch(github.apiUrl + path, { headers })).text();
  await git('fetch');
  await git('merge', '--ff-only');
  await writeFile(join(clone, 'claim.txt'), String(round));
  await git('add', 'claim.txt');
  await git('commit', '-m', 'Claim');
  await git('push');
  await kubectl('scale', 'deployment/reference', `--replicas=${round % 2}`);
  return (performance.now() - start) / 1000;
}

/** The reads that deciding a merge takes, less those that go on beside it for the dashboard and comments. */
function decidingReads(requests: GitHub['requests']): string[] {
  const paths = requests.filter(({ method }) => method === 'GET').map(({ path }) => path);
  return [
    ...new Set(
      paths.filter((path) =>
        /\/(commits\/\w+\/pulls|pulls\/\d+|reviews|permission)$|\/compare\//.test(path),
      ),
    ),
  ];
}

export const benchmark: Benchmark = {
  description:
    'Latency from idle, on a real cluster, with every guard on: the median of 20 incidents.',
  run: () =>
    inScratch(async (home, defer) => {
      const { TEST_KUBECONFIG: kubeconfig, TEST_NODE_IMAGE: image } = process.env;
      if (!kubeconfig || !image)
        throw new UserError('Set TEST_KUBECONFIG and TEST_NODE_IMAGE, as for the cluster tests.');
      const kubectl: Kubectl = (...args) =>
        run('kubectl', ['--kubeconfig', kubeconfig, '--cache-dir', home, '-n', NAMESPACE, ...args]);
      await build();
      await kubectl('create', 'namespace', NAMESPACE);
      defer(() => kubectl('delete', 'namespace', NAMESPACE, '--wait=false'));
      const idle = ['sh', '-c', 'trap exit TERM; sleep 9999 & wait'];
      const deploy = (name: string): Promise<string> =>
        kubectl('create', 'deployment', name, `--image=${image}`, '--', ...idle);
      await deploy('reference');

      const { github, repo } = await startGitHub({ limited: false });
      defer(() => github.close());
      const running = await startPullcord({
        github,
        repo,
        kubeconfig,
        state: join(home, 'state'),
        budgeted: false,
      });
      defer(() => running.kill());
      const [clone, latest] = [join(home, 'clone'), await observer(repo.dir)];
      await run('git', ['clone', repo.cloneUrl('oncall'), clone]);

      const rounds: { proposing: number; writing: number; reference: number }[] = [];
      for (let round = 0; round < ROUNDS; round++) {
        // On one service, trouble that kept returning would wear down the action's track record.
        const service = `cart-${round}`;
        await deploy(service);
        await kubectl('rollout', 'status', `deployment/${service}`);
        await sleep(3 * SECOND);
        const alert = alertOn(service, 'Overloaded', round);
        const alerted = performance.now();
        await running.send([alert]);
        const { number } = await eventually('a pull request', () => repo.pulls[round]);
        const proposing = (performance.now() - alerted) / 1000;

        repo.review(number, 'reviewer');
        await sleep(4 * SECOND);
        await run('git', ['pull', '--ff-only'], clone);
        github.webhooks.mode = 'hold';
        await repo.merge(number, 'oncall', { method: 'squash' });
        const [requested, delivered] = [github.requests.length, performance.now()];
        github.webhooks.mode = 'deliver';
        github.webhooks.release();
        const wrote = await eventually('the write', () =>
          running.logs.find(({ msg, seenAt }) => msg === 'wrote a step' && seenAt > delivered),
        );
        const reads = decidingReads(github.requests.slice(requested));

        await running.send([{ ...alert, status: 'resolved' }]);
        await eventually(
          'the incident to close',
          async () => (await (await latest()).open()).incidents.length === 0,
          100,
        );
        await sleep(2 * SECOND);
        // Pullcord would otherwise answer the script's push, and take a core from it.
        github.webhooks.mode = 'drop';
        rounds.push({
          proposing,
          writing: (wrote.seenAt - delivered) / 1000,
          reference: await script(github, reads, clone, kubectl, round),
        });
        await github.webhooks.idle();
        github.webhooks.mode = 'deliver';
      }
      const of = (field: keyof (typeof rounds)[number]): number =>
        median(rounds.map((round) => round[field]));
      return {
        figures: [
          {
            ...{
              name: 'seconds from merge webhook to cluster write',
              value: of('writing'),
              digits: 3,
              target: { atMost: of('reference') },
            },
            reference:
              'the target is a script in this run: the same reads, git fetch, commit, push, kubectl scale',
          },
          {
            name: 'seconds from alert to open pull request',
            value: of('proposing'),
            digits: 3,
            target: { atMost: 2 },
          },
        ],
      };
    }),
};
