import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PUSHES } from '../src/adapters/github/rate-limit.ts';
import { MINUTE, SECOND } from '../src/core/base/time.ts';
import type { Benchmark } from './benchmark.ts';
import { serveCluster, serviceName } from './rig/cluster.ts';
import { startGitHub } from './rig/github.ts';
import { alertOn, build, startPullcord } from './rig/pullcord.ts';
import { eventually, inScratch, observer, signalsIn } from './rig/tools.ts';

const [ALERTS, SERVICES, PER_REQUEST] = [10_000, 200, 50];

export const benchmark: Benchmark = {
  description: 'Storm: 10,000 alerts over 200 services in a minute, with a kill -9 in the middle.',
  run: () =>
    inScratch(async (home, defer) => {
      await build();
      const [{ github, repo }, served] = [
        await startGitHub({ limited: true }),
        await serveCluster(home, SERVICES + 2),
      ];
      defer(() => github.close());
      defer(() => served.close());
      const surroundings = {
        github,
        repo,
        kubeconfig: served.kubeconfig,
        state: join(home, 'state'),
        budgeted: true,
      };
      const began = performance.now();
      let running = await startPullcord(surroundings);
      defer(() => running.kill());

      // Two fixes wait, approved: one is merged in the calm, as the reference, and one in the storm.
      const waiting = [SERVICES, SERVICES + 1].map(serviceName);
      await running.send(waiting.map((name) => alertOn(name, 'Overloaded')));
      await eventually('the pull requests', () => repo.pulls.length === waiting.length);
      async function fix(name = ''): Promise<number> {
        const number = repo.pulls.find(({ title }) => title.includes(` ${name} `))?.number ?? 0;
        repo.review(number, 'reviewer');
        await repo.merge(number, 'oncall', { method: 'squash' });
        const merged = performance.now();
        await eventually('the fix', () =>
          served.cluster.writes.some(({ target }) => target.name === name),
        );
        return (performance.now() - merged) / 1000;
      }
      const inCalm = await fix(waiting[0]);

      const sending = Array.from({ length: ALERTS / PER_REQUEST }, async (_, batch) => {
        await sleep((batch * PER_REQUEST * MINUTE) / ALERTS);
        const alerts = Array.from({ length: PER_REQUEST }, (_, offset) => {
          const index = batch * PER_REQUEST + offset;
          return alertOn(
            serviceName(index % SERVICES),
            index % 10 === 0 ? 'Overloaded' : 'Trouble',
            index,
          );
        });
        // As Alertmanager does, it sends again only what was not acknowledged.
        await eventually(
          'an acknowledgement',
          () =>
            running.send(alerts).then(
              () => true,
              () => false,
            ),
          500,
        );
      });
      const stormBegan = performance.now();
      await sleep(30 * SECOND);
      await running.kill();
      running = await startPullcord(surroundings);
      await sleep(12 * SECOND);
      const inStorm = await fix(waiting[1]);
      await Promise.all(sending);

      const latest = await observer(repo.dir);
      const missing = async (): Promise<number> =>
        ALERTS + waiting.length - (await signalsIn(await latest()));
      await eventually(
        'every alert to reach git',
        async () => (await missing()) <= 0,
        SECOND,
      ).catch(() => undefined);
      const filedAfter = (performance.now() - stormBegan) / 1000;
      const minutes = (performance.now() - began) / MINUTE;
      const count = (test: (request: (typeof github.requests)[number]) => boolean): number =>
        github.requests.filter(test).length;
      return {
        figures: [
          { name: 'alerts lost', value: await missing(), digits: 0, target: { atMost: 0 } },
          {
            name: 'seconds until all are in git',
            value: filedAfter,
            digits: 0,
            reference: 'the storm lasts 60',
          },
          {
            ...{
              name: 'pushes',
              value: count(({ operation }) => operation === 'git/push'),
              digits: 0,
            },
            target: { atMost: Math.floor(PUSHES.burst + PUSHES.perMinute * minutes) },
            reference: `GitHub's 6 a minute over ${minutes.toFixed(1)} minutes, after a burst of ${PUSHES.burst}`,
          },
          {
            ...{
              name: 'other writes',
              value: count(({ method, path }) => method !== 'GET' && path.startsWith('/repos/')),
              digits: 0,
            },
            target: { atMost: Math.floor(80 * minutes) },
            reference: "GitHub's 80 a minute",
          },
          {
            name: 'requests refused for rate',
            value: count(({ status }) => status === 403 || status === 429),
            digits: 0,
            target: { atMost: 0 },
          },
          {
            name: 'seconds from merge to fix',
            value: inStorm,
            digits: 2,
            target: { atMost: inCalm + 2 },
            reference: `${inCalm.toFixed(2)} just before the storm`,
          },
          { name: 'peak megabytes', value: (await running.usage()).peakMegabytes, digits: 0 },
        ],
      };
    }),
};
