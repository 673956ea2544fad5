import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { parseAddress } from '../../src/adapters/github/address.ts';
import { githubApp } from '../../src/adapters/github/app.ts';
import { connectGitHub, manifestsOnGitHub } from '../../src/adapters/github/forge.ts';
import { PUSHES } from '../../src/adapters/github/rate-limit.ts';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { startServer } from '../../src/adapters/webhooks/server.ts';
import { settle } from '../../src/entry/demo/world.ts';
import { startGitHub } from './github/index.ts';
import { shopFiles, START, startWorld } from './world.ts';

export const COLLABORATORS = {
  admin: 'admin',
  oncall: 'write',
  reviewer: 'write',
  lead: 'write',
  reader: 'read',
};

const ignore = () => undefined;

/**
 * The production stages and the real GitHub adapter, against the stand-in, with the simulated shop
 * and clock. Webhooks are signed and go through the real server.
 */
export async function githubWorld(options = {}) {
  const clock = new SimulatedClock(options.start ?? START);
  const home = await mkdtemp(join(tmpdir(), 'pullcord-test-'));
  const github = await startGitHub({ now: () => clock.now(), ...options.github });
  const files = shopFiles({ ...options, policy: { singleOperator: false, ...options.policy } });
  const repo = await github.createRepository('acme/ops', { files, collaborators: COLLABORATORS });
  const { id: appId, privateKey, webhookSecret } = github.app;
  const app = githubApp(parseAddress(repo.url), { appId, privateKey, webhookSecret });

  const heard = { count: 0, by: undefined };
  const server = await startServer({
    ...{ host: '127.0.0.1', port: 0, token: 'unused', clock, onAlerts: ignore },
    log: { info: ignore, warn: ignore, error: ignore },
    webhook: await app.webhook(() => {
      heard.count++;
      heard.by?.app.forgeChanged();
    }),
  });
  const webhookUrl = `http://127.0.0.1:${server.address().port}/webhooks/github`;
  // Without webhooks it is quicker, and `noticed` has Pullcord look instead.
  if (options.webhooks !== false) github.webhookUrl = webhookUrl;
  (options.atEnd ?? onTestFinished)(async () => {
    await github.close().finally(() => once(server.close(), 'close'));
    await rm(home, { recursive: true, force: true });
  });

  let starts = 0;
  // Each start gets a fresh clone, as a new pod would.
  const connect = async () => {
    const { repository, forge } = await connectGitHub(
      await app.connect({ clock, writeSpacing: 0 }),
      join(home, `clone-${++starts}.git`),
    );
    // Asking for a tip starts four processes, so it is skipped when the answer is known to be the same.
    let known;
    const fetch = async (ref) => {
      if (ref !== repository.main) return repository.fetch(ref);
      const tip = repo.branches.get('main');
      if (github.outage || tip !== known) known = await repository.fetch(ref);
      return known;
    };
    const push = async (ref, from, to) => {
      const result = await repository.push(ref, from, to);
      if (ref === repository.main && result === 'pushed') known = to;
      return result;
    };
    const quicker = options.skipIdleFetches && { fetch, push };
    return {
      repository: { ...repository, ...quicker },
      forge,
      manifests: manifestsOnGitHub(
        parseAddress(repo.url),
        (address) => githubApp(address, { appId, privateKey }).connect({ clock, writeSpacing: 0 }),
        join(home, `state-${starts}`),
      ),
      pushes: PUSHES,
      pollInterval: 120_000,
    };
  };
  const world = await startWorld(clock, connect, options);
  heard.by = world;

  return Object.assign(world, {
    github,
    repo,
    home,
    heard,
    webhookUrl,
    /** Waits until what a person just did has been delivered and handled. */
    async noticed(result) {
      if (options.webhooks === false) world.app.forgeChanged();
      await github.webhooks.idle();
      await settle(world);
      return result;
    },
    pull: (service) =>
      world.until(async () =>
        repo.pulls.find(
          ({ title, state }) => state === 'open' && title.includes(` on ${service} `),
        ),
      ),
    async checks(number) {
      await world.noticed();
      const statuses = repo.statuses(repo.pull(number).head.sha);
      return {
        governance: statuses['pullcord/governance'],
        approval: statuses['pullcord/approval'],
      };
    },
    /** Has catalog overloaded, and returns the pull request that scales it. */
    overload() {
      world.shop.setLoad('catalog', 2.4);
      return world.pull('catalog');
    },
    async approveAndMerge(number, mergeOptions) {
      repo.review(number, 'reviewer');
      return world.noticed(await repo.merge(number, 'oncall', mergeOptions));
    },
  });
}

/** One world for every test of a suite, which then run in order. It is filled in before the first. */
export function sharedWorld(options = {}) {
  const [shared, endings] = [{}, []];
  beforeAll(async () => {
    shared.world = await githubWorld({
      skipIdleFetches: true,
      ...options,
      atEnd: (end) => endings.unshift(end),
    });
  });
  afterAll(async () => {
    for (const end of endings) await end();
  });
  return shared;
}
