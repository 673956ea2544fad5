import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { localForge } from '../../src/adapters/local/forge.ts';
import { journalInMemory } from '../../src/adapters/memory/journal.ts';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { memorySpool } from '../../src/adapters/memory/spool.ts';
import { SimulatedClock } from '../../src/adapters/simulated/clock.ts';
import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { PACKAGE_ROOT } from '../../src/commands/package.ts';
import { readConfigFiles } from '../../src/commands/validate.ts';
import { Budget, UNLIMITED } from '../../src/core/base/budget.ts';
import { parseDuration, SECOND } from '../../src/core/base/time.ts';
import { parseNotification } from '../../src/core/detect/notification.ts';
import { phaseOf } from '../../src/core/incident/fold.ts';
import { startApp } from '../../src/entry/app.ts';
import { pass, settle, until } from '../../src/entry/demo/world.ts';
import { readOnlySources } from '../../src/entry/read-only.ts';
import { terminal } from '../../src/present/style.ts';
import { baselinesIn } from '../../src/runtime/baselines.ts';
import { incidentPaths } from '../../src/store/find.ts';
import { changeTree } from '../../src/store/git/tree.ts';
import { Records } from '../../src/store/records.ts';
import { memoryRepository } from './memory-repository.ts';
import { TestShop } from './shop.ts';

/** A Tuesday, at 3 a.m. */
export const START = Date.parse('2026-03-10T03:00:00Z');
export const OPERATOR = { id: 'oncall@shop.example', login: 'oncall', bot: false };
/** Without the catalog of the demo's ConfigMap, which this shop does not have. */
export const SHOP_FILES = Object.fromEntries(
  [...(await readConfigFiles(join(PACKAGE_ROOT, 'demo')))].filter(
    ([path]) => path !== 'catalogs/settings.yaml',
  ),
);

const merged = (path, fields) => stringify({ ...parse(SHOP_FILES[path]), ...fields });

/** The demo shop's config, with top-level keys of its policy or settings replaced, and files added. */
export function shopFiles({ policy = {}, settings = {}, files = {} } = {}) {
  return {
    ...SHOP_FILES,
    'policies/default.yaml': merged('policies/default.yaml', policy),
    'pullcord.yaml': merged('pullcord.yaml', settings),
    ...files,
  };
}

export async function commitFiles(repository, files, at = START) {
  const parent = await repository.fetch(repository.main);
  const tree = await changeTree(
    repository,
    parent && (await repository.readCommit(parent)).tree,
    files,
  );
  const author = { name: OPERATOR.login, email: OPERATOR.id };
  const commit = await repository.writeCommit({
    tree,
    parents: parent ? [parent] : [],
    message: 'Change files\n',
    author,
    at,
  });
  await repository.push(repository.main, parent, commit);
  return commit;
}

/** The production stages beside the simulated shop. `connect` gives the forge's ports, at each start. */
export async function startWorld(
  clock,
  connect,
  { shop: shopOptions, ports, atEnd = onTestFinished } = {},
) {
  const [logs, notices] = [[], []];
  const logAs = (level) => (fields, message) => logs.push({ level, message, ...fields });
  const world = {
    clock,
    shop: new TestShop(clock, shopOptions),
    spool: memorySpool(),
    state: stateInMemory(),
    logs,
    notices,
    notifier: {
      send: async (route, notice) => void notices.push({ route: route.name, ...notice }),
    },

    async start(overrides) {
      const { shop, spool, state } = world;
      world.journal ??= journalInMemory(shop.cluster);
      world.app = await startApp({
        ...{ environment: 'production', pushes: UNLIMITED, pollInterval: 30 * SECOND },
        ...{ cluster: shop.cluster, telemetry: shop.telemetry, spool, state, clock },
        journal: world.journal,
        notifier: { send: (...args) => world.notifier.send(...args) },
        log: { info: logAs('info'), warn: logAs('warn'), error: logAs('error') },
        ...(await connect()),
        ...ports,
        ...overrides,
      });
      await settle(world);
    },
    stop: () => world.app.stop(),
    pass: (duration) => pass(world, parseDuration(duration)),
    until: (find, patience = '1h') => until(world, find, parseDuration(patience)),

    /** Delivers one alert that the shop's own rules would not raise. */
    async alert(labels, fields = {}) {
      const alert = {
        status: 'firing',
        startsAt: new Date(clock.now()).toISOString(),
        labels,
        ...fields,
      };
      await world.spool.append(parseNotification('alertmanager', { alerts: [alert] }, clock.now()));
      world.app.alertsArrived();
      await settle(world);
      return alert;
    },

    /** Open or closed, oldest first. */
    async incidents() {
      const snapshot = world.app.records.latest;
      const found = [];
      for await (const path of incidentPaths(snapshot))
        found.push(await snapshot.incident(path).catch(() => undefined));
      return found.filter(Boolean).sort((a, b) => a.opening.at - b.opening.at);
    },
    incident: async (service) =>
      (await world.incidents()).findLast(({ opening }) => opening.service?.name === service),
    attempt: async (service, number = 1) => (await world.incident(service))?.attempts[number - 1],
    /** Waits for one of an attempt's records. */
    record: (service, name, number = 1) =>
      world.until(async () => (await world.attempt(service, number))?.[name]),
    phase: (service, phase, number = 1) =>
      world.until(async () => {
        const attempt = await world.attempt(service, number);
        return attempt && phaseOf(attempt) === phase && attempt;
      }),
    replicas: async (service) => (await world.shop.cluster.get(shopRef(service))).spec.replicas,
    image: async (service) =>
      (await world.shop.cluster.get(shopRef(service))).spec.template.spec.containers[0].image,
  };
  atEnd(() => world.app?.stop());
  await world.start();
  return world;
}

/** On the local forge, in memory. */
export async function localWorld(options = {}) {
  const clock = new SimulatedClock(START);
  const repository = memoryRepository();
  await commitFiles(repository, shopFiles(options));
  const forge = localForge(repository, clock, OPERATOR);
  const manifests = {
    open: async ({ repository: name }) => ({
      repository: options.repositories?.[name] ?? repository,
    }),
  };
  const world = await startWorld(
    clock,
    () => ({ repository, forge: localForge(repository, clock), manifests }),
    options,
  );
  const noticed = async (result) => {
    world.app.forgeChanged();
    await settle(world);
    return result;
  };

  return Object.assign(world, {
    repository,
    forge,
    noticed,
    context: async () => ({
      records: await Records.open(repository, clock, new Budget(UNLIMITED)),
      forge,
      clock,
      operator: OPERATOR,
      style: terminal(false),
      cluster: async () => world.shop.cluster,
      sourcesOf: async () =>
        readOnlySources({
          ...{ cluster: world.shop.cluster, telemetry: world.shop.telemetry, manifests, clock },
          journal: world.app.journal,
          baselines: baselinesIn(world.state),
        }),
    }),
    commit: async (files) => noticed(await commitFiles(repository, files, clock.now())),
    setPolicy: (policy) =>
      world.commit({ 'policies/default.yaml': shopFiles({ policy })['policies/default.yaml'] }),
    pull: (service) =>
      world.until(async () =>
        (await forge.openPulls()).find(({ title }) => title.includes(` on ${service} `)),
      ),
    /** Merges whatever the checks say, as a careless operator could. */
    merge: async (service) => noticed(await forge.merge(await world.pull(service))),
    revert: async (service, number = 1) =>
      world.commit({ [`${(await world.attempt(service, number)).path}/proposal.yaml`]: null }),
    async log() {
      const messages = [];
      for (let oid = await repository.fetch(repository.main); oid;) {
        const { message, parents } = await repository.readCommit(oid);
        messages.unshift(message);
        [oid] = parents;
      }
      return messages;
    },
  });
}
