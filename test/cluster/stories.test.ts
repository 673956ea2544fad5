import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { openBareRepository } from '../../src/adapters/git/bare.ts';
import { localForge } from '../../src/adapters/local/forge.ts';
import { systemClock as clock } from '../../src/adapters/system/clock.ts';
import { Budget, UNLIMITED } from '../../src/core/base/budget.ts';
import { MINUTE } from '../../src/core/base/time.ts';
import { incidentPaths } from '../../src/store/find.ts';
import { Records } from '../../src/store/records.ts';
import { git, pullcord as command, scratch } from '../support/command-line.ts';
import { eventually, kubectl, setting } from './support/cluster.ts';
import { freeAddresses, startMonitoring } from './support/monitoring.ts';
import { ALERT_TOKEN, startPullcord } from './support/pullcord.ts';
import { ALONE, deployShop } from './support/shop.ts';

const namespace = `stories-${Date.now().toString(36)}`;
const inShop = (...args) => kubectl('-n', namespace, ...args);
const soon = (find) =>
  eventually(async () => (await find()) ?? false, { interval: 1000, timeout: 90_000 });

const BAD = { FAIL_RATE: 0.5, COMPLAINT: 'order failed: total is not a number' };
const ALSO_BAD = { FAIL_RATE: 0.7, COMPLAINT: 'cannot read the price list' };

async function settingsOf(name) {
  const { spec } = JSON.parse(await inShop('get', 'deployment', name, '-o', 'json'));
  return Object.fromEntries(spec.template.spec.containers[0].env.map((v) => [v.name, v.value]));
}

/** Each story has a service of its own, since most of its time is spent waiting. */
const STORIES = {
  async 'rolls back past a hotfix that did not help'({ release, offered, merge, recovered }) {
    await release(BAD);
    await offered(1);
    await release({ HOTFIX: 1 });
    await merge(await offered(2));
    await recovered();
  },

  async 'rolls back a second bad release of a critical service'(story) {
    for (const [index, bad] of [BAD, ALSO_BAD].entries()) {
      await story.release(bad);
      await story.merge(await story.offered(index + 1));
      await story.recovered();
    }
    expect(await story.incidents()).toHaveLength(2);
  },

  async 'proposes again for a new release, after a pull request was closed'(story) {
    await story.release(BAD);
    await story.pullcord('close', String((await story.offered(1)).number));
    await soon(async () => (await story.results()).includes('rejected'));
    await inShop('set', 'env', `deployment/${story.name}`, 'CRASH=1');
    const pull = await story.offered(2);
    await soon(() => story.notices('proposed').length === 2);
    await story.merge(pull);
    await soon(async () => !('CRASH' in (await settingsOf(story.name))));
  },

  async 'credits a fix by hand, and stands down those who were called'(story) {
    await story.release(BAD);
    const { number } = await story.offered(1);
    await soon(() => story.notices('proposed').length === 1);
    await inShop('rollout', 'undo', `deployment/${story.name}`);
    const { path } = await soon(async () => (await story.incidents()).find((i) => i.resolution));

    const credit = /FAIL\\?_RATE.*undid the change that was blamed/;
    await soon(async () => (await story.pulls()).every(({ state }) => state === 'closed'));
    await soon(async () => credit.test((await story.comments(number)).join('\n')));
    expect(await story.read(`${path}/postmortem.md`)).toMatch(credit);
    expect(await story.pulls()).toHaveLength(1);
    await soon(() => story.notices().length > 1);
    expect(story.notices().map(({ kind }) => kind)).toEqual(['proposed', 'resolved']);
  },

  async 'keeps every source quiet under a silence, and says so on a pull request'(story) {
    const early = await story.silence();
    await story.release(BAD);
    await soon(async () => (await story.incidents()).length > 0);
    // Several times what the other stories wait for a pull request.
    await sleep(15_000);
    expect([await story.pulls(), story.notices()]).toEqual([[], []]);

    await early.expire();
    const { number } = await story.offered(1);
    await story.silence();
    await soon(async () => {
      const [{ body }] = await story.pulls();
      return /silenced/i.test([body, ...(await story.comments(number))].join());
    });
  },
};

const NAMES = ['cart', 'payments', 'search', 'ads', 'email'];

async function startReceiver() {
  const notices = [];
  const server = createServer(async (request, response) => {
    notices.push(await json(request));
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { notices, url: `http://127.0.0.1:${server.address().port}` };
}

/** The starter's rules, with every wait cut short. */
async function writeRules(cwd, { prometheusUrl: prometheus, alertmanagerUrl: alertmanager }) {
  const edit = async (path, change) =>
    writeFile(join(cwd, path), change(await readFile(join(cwd, path), 'utf8')));
  await edit('pullcord.yaml', (text) =>
    stringify({
      ...parse(text),
      environments: { production: { namespaces: [namespace], prometheus, alertmanager } },
      detection: { groupWait: '2s', settle: '6s' },
      sources: { alertmanager: { every: '2s', warmUp: '0s' }, changes: { for: '4s' } },
      notifications: { routes: [{ name: 'on-call', type: 'webhook' }] },
    }),
  );
  await edit('policies/default.yaml', (text) =>
    text.replace('live: {}', 'live: { production: all }'),
  );
  await edit('catalogs/actions.yaml', (text) =>
    text.replaceAll('window: 10m }', 'window: 10m, sustain: 4s }'),
  );
  await edit('catalogs/services.yaml', () =>
    stringify({
      apiVersion: 'backstage.io/v1alpha1',
      kind: 'Component',
      metadata: { name: 'payments', labels: { 'pullcord/tier': 'critical' } },
    }),
  );
  await git(cwd, 'commit', '--all', '--message', 'Go live');
  await git(cwd, 'push');
}

async function silence(alertmanagerUrl, name) {
  const response = await fetch(`${alertmanagerUrl}/api/v2/silences`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({
      matchers: [{ name: 'deployment', value: name, isRegex: false }],
      ...{ startsAt: new Date(), endsAt: new Date(Date.now() + 10 * MINUTE) },
      ...{ createdBy: 'oncall', comment: 'Planned work' },
    }),
  });
  const url = `${alertmanagerUrl}/api/v2/silence/${(await response.json()).silenceID}`;
  return { expire: () => fetch(url, { method: 'DELETE' }) };
}

it('follows incidents that do not go by the book, with the starter catalog', async () => {
  const cwd = scratch();
  async function pullcord(...args) {
    const env = { KUBECONFIG: setting('TEST_KUBECONFIG') };
    const { code, stdout, stderr } = await command(args, { cwd, env });
    expect({ args, code, stderr }).toEqual({ args, code: 0, stderr: '' });
    return stdout;
  }
  const services = Object.fromEntries(NAMES.map((name) => [name, ALONE]));
  const [shop, receiver, [address]] = await Promise.all([
    deployShop(namespace, { services }),
    startReceiver(),
    freeAddresses(1),
    pullcord('init', '--local'),
  ]);
  onTestFinished(shop.remove);
  const webhookUrl = `http://${address}/alerts/alertmanager`;
  const monitoring = await startMonitoring({ namespace, webhookUrl, token: ALERT_TOKEN });
  onTestFinished(monitoring.stop);
  await writeRules(cwd, monitoring);
  const env = { PULLCORD_NOTIFY_ON_CALL: receiver.url };
  const running = await startPullcord({ cwd, env, port: Number(address.split(':')[1]) });
  // The journal must have seen the services well.
  await soon(() => pullcord('changes', NAMES[0]));

  // Read in this process, since a command each second would starve the cluster.
  const origin = join(cwd, await git(cwd, 'remote', 'get-url', 'origin'));
  const repository = await openBareRepository(origin);
  const forge = localForge(repository, clock);
  const records = await Records.open(repository, clock, new Budget(UNLIMITED));

  async function storyOf(name) {
    const good = await settingsOf(name);
    async function incidents() {
      const snapshot = await records.sync();
      const all = [];
      for await (const path of incidentPaths(snapshot)) all.push(await snapshot.incident(path));
      return all.filter(({ opening }) => opening.service?.name === name);
    }
    const attempts = async () => (await incidents()).flatMap((incident) => incident.attempts);
    async function pulls() {
      const branches = (await attempts()).map(({ path }) => path.replace('incidents', 'pullcord'));
      const found = await Promise.all(branches.map((branch) => forge.pullFrom(branch)));
      return found.filter(Boolean).sort((a, b) => a.number - b.number);
    }
    const results = async () => (await attempts()).map(({ outcome }) => outcome?.result);
    let merges = 0;
    return {
      ...{ name, pullcord, incidents, pulls, results },
      release: (values) => shop.release(name, values),
      silence: () => silence(monitoring.alertmanagerUrl, name),
      read: async (path) => (await records.sync()).read(path),
      comments: async (number) => (await forge.comments(number)).map(({ body }) => body),
      notices: (kind) =>
        receiver.notices.filter((each) => each.service === name && (!kind || each.kind === kind)),
      /** Waits for the story's nth pull request, or a later one, to be open. */
      offered: (nth) =>
        soon(async () => (await pulls()).slice(nth - 1).find(({ state }) => state === 'open')),
      async merge({ number }) {
        await pullcord('merge', String(number));
        merges++;
      },
      async recovered() {
        await soon(async () => (await incidents()).every(({ resolution }) => resolution));
        expect((await results()).filter((result) => result === 'fixed')).toHaveLength(merges);
        expect(await settingsOf(name)).toEqual(good);
      },
    };
  }

  const told = Object.entries(STORIES).map(async ([title, tell], index) => {
    const name = NAMES[index];
    try {
      await tell(await storyOf(name));
    } catch (error) {
      const shown = await command(['status', '--all', '--service', name], { cwd });
      expect.soft(error, `${title}\n${error.stack}\n${shown.stdout}`).toBeUndefined();
    }
  });
  await Promise.all(told);
  expect(running.errors()).toEqual([]);
  await pullcord('audit');
});
