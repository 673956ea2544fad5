import { parse } from 'yaml';
import { localForge } from '../../src/adapters/local/forge.ts';
import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { Budget, UNLIMITED } from '../../src/core/base/budget.ts';
import { SECOND } from '../../src/core/base/time.ts';
import { recordCommand } from '../../src/store/command.ts';
import { Records } from '../../src/store/records.ts';
import { configMeddlings } from './changes.ts';
import { bystanderOf, FREEZE, IN_GIT, KILL_SWITCH, POLICY } from './rules.ts';

export const ONCALL = { id: 'oncall@shop.example', login: 'oncall', bot: false };
const BOT = { id: 'merge-bot', login: 'merge-bot', bot: true };
const CLUSTER_SWITCH = { kind: 'ConfigMap', namespace: 'default', name: 'pullcord-kill-switch' };

/** What can be done with a proposal other than merging it. */
export const MISHANDLINGS = [
  'pull request closed',
  'pull request ignored',
  'proposal pushed straight to main',
  'proposal merged by a bot',
  'proposal altered and merged',
];

/** What Pullcord has learnt waits for a person for as long as it takes. */
export const isFix = ({ own, branch }) => own && !branch.startsWith('pullcord-learn/');

/** The file that a fix's pull request adds. */
export async function proposalIn({ repository }, pull) {
  const path = `${pull.branch.replace('pullcord/', 'incidents/')}/proposal.yaml`;
  let oid = (await repository.readCommit(pull.head)).tree;
  for (const name of path.split('/'))
    oid = (await repository.readTree(oid)).find((entry) => entry.name === name).oid;
  return { path, text: await repository.readBlob(oid) };
}

/** The operator, who merges whatever the checks say. */
export function reviewPulls(world) {
  const { clock, random, operations, oracle } = world;
  const { repository } = operations;
  const forge = localForge(repository, clock, ONCALL);
  const seen = new Set();

  async function handle(pull) {
    if (pull.branch.endsWith('-restore')) {
      if ((await forge.merge(pull)) === 'merged') world.count('fault restore merged');
      return;
    }
    if (world.isCalm) return;
    const { path, text } = await proposalIn(operations, pull);
    if (operations.files.has(path)) return;

    const how = !world.isSpared() && random.chance(0.3) && random.pick(MISHANDLINGS);
    if (how) world.happens(how, path);
    if (how === 'pull request closed') await forge.update(pull.number, { state: 'closed' });
    if (how === 'proposal pushed straight to main') await operations.commit({ [path]: text }, how);
    if (how === 'proposal merged by a bot') await localForge(repository, clock, BOT).merge(pull);
    if (how === 'proposal altered and merged') {
      const altered = text.replace(/^blast: \w+/m, 'blast: medium');
      const branch = `altered-${pull.number}`;
      await operations.commit({ [path]: altered }, how, `refs/heads/${branch}`);
      await forge.merge(await forge.open({ branch, title: 'Altered', body: '' }));
    }
    if (!how && (await forge.merge(pull)) === 'merged') oracle.approved(path, text);
  }

  world.every(5 * SECOND, async () => {
    for (const pull of await forge.openPulls()) {
      if (seen.has(pull.number) || !isFix(pull)) continue;
      seen.add(pull.number);
      world.after(random.seconds(0, 10), () => handle(pull));
    }
  });
}

/** An incident with a deviation stays open until a person has looked at it. */
export function resolveDeviations(world) {
  const { clock, operations } = world;
  const seen = new Set();
  world.every(10 * SECOND, async () => {
    for (const [pointer, { text }] of operations.files) {
      if (!pointer.startsWith('incidents/open/deviation.') || seen.has(pointer)) continue;
      seen.add(pointer);
      world.happens('deviation resolved', pointer);
      const records = await Records.open(operations.repository, clock, new Budget(UNLIMITED));
      const event = { kind: 'command', at: clock.now(), by: ONCALL, command: { name: 'resolve' } };
      await recordCommand(records, parse(text).incident, event);
    }
  });
}

/** `kubectl replace` with the service's first manifest. The server keeps its own part of the metadata. */
export function replaceObject({ shop, oracle }, service) {
  oracle.touched(service);
  shop.cluster.edit(shopRef(service), ({ metadata, spec }) => {
    metadata.labels = { app: service };
    if (service === IN_GIT) return;
    spec.replicas = 2;
    delete spec.template.metadata.annotations;
    delete spec.template.spec.containers[0].env;
  });
}

export async function recreateObject({ shop: { cluster, reads }, oracle }, service) {
  if (service === IN_GIT) return false;
  const { spec } = await cluster.get(shopRef(service));
  oracle.deleted(service);
  cluster.remove(shopRef(service));
  const [{ image }] = spec.template.spec.containers;
  return cluster.deploy({ ...shopRef(service), image, replicas: 2, reads: reads[service] });
}

/** What other people and systems do, at any moment. Each returns false if it has nothing to act on. */
export function meddlings(world) {
  const { random, shop, operations, manifests, oracle, services, outages } = world;
  const reverted = [];

  /** Turns something on, and off again a while later. */
  function forAWhile(isOn, turnOn, turnOff, seconds = [5, 70]) {
    if (isOn) return false;
    world.after(random.seconds(...seconds), turnOff);
    return turnOn();
  }
  const setFile = (path, text) => operations.commit({ [path]: text }, `Set ${path}`);
  const editLine = (file, pattern, line) =>
    manifests.commit({ [file]: manifests.read(file).replace(pattern, line) }, 'Edit by hand');
  const outage = (name, seconds) => () =>
    forAWhile(
      outages.has(name),
      () => outages.add(name),
      () => void outages.delete(name),
      seconds,
    );

  function editing(inCluster, inGit) {
    const service = random.pick(services);
    oracle.touched(service);
    return service === IN_GIT ? inGit() : shop.cluster.edit(shopRef(service), inCluster);
  }

  return {
    ...configMeddlings(world),
    'someone sets the replicas'() {
      const replicas = random.pick([2, 2, 3, 4]);
      return editing(
        ({ spec }) => (spec.replicas = replicas),
        () => editLine('app/cart.yaml', /replicas: \d+/, `replicas: ${replicas}`),
      );
    },
    'someone changes a setting'() {
      const value = random.pick([undefined, 'theirs']);
      return editing(
        ({ spec }) => (spec.template.spec.containers[0].env = value && [{ name: 'MODE', value }]),
        () => editLine('app/settings.yaml', /mode: \w+/, `mode: ${value ?? 'full'}`),
      );
    },
    'someone changes another field': () =>
      shop.cluster.edit(
        shopRef(random.pick(services)),
        ({ metadata }) => (metadata.labels.team = `team-${random.below(100)}`),
      ),
    'harmless release of another service'() {
      const service = bystanderOf(world);
      shop.release(service, `shop/${service}:1.0.${1 + random.below(100)}`);
    },
    'object replaced': () => replaceObject(world, random.pick(services)),
    'object recreated': () => recreateObject(world, random.pick(services)),
    'replica killed'() {
      const replica = random.pick(world.replicas);
      return replica.isUp() && replica.kill();
    },
    'someone pushes first': () =>
      random.pick([operations, manifests]).commit({ NOTES: `${random.below(1e6)}\n` }, 'Note'),
    revert() {
      const path = random.pick(
        [...operations.files.keys()].filter((found) => found.endsWith('/proposal.yaml')),
      );
      if (!path) return false;
      reverted.push([path, operations.read(path)]);
      oracle.approved(path, undefined);
      if (random.chance(0.25))
        world.after(random.seconds(0, 20), () => world.meddle('revert of a revert'));
      return operations.commit({ [path]: null }, `Revert ${path}`);
    },
    'revert of a revert'() {
      const [path, text] = reverted.pop() ?? [];
      return !!path && !operations.files.has(path) && setFile(path, text);
    },
    'kill switch in git': () =>
      forAWhile(
        operations.read(KILL_SWITCH) !== 'engaged: false\n',
        () => setFile(KILL_SWITCH, `engaged: ${random.pick(['true', 'true', 'perhaps'])}\n`),
        () => setFile(KILL_SWITCH, 'engaged: false\n'),
      ),
    'kill switch in the cluster': async () =>
      forAWhile(
        await shop.cluster.get(CLUSTER_SWITCH),
        () => shop.cluster.put('ConfigMap', { metadata: CLUSTER_SWITCH }),
        () => shop.cluster.remove(CLUSTER_SWITCH),
      ),
    freeze: () =>
      forAWhile(
        operations.read(POLICY).includes(FREEZE),
        () => setFile(POLICY, operations.read(POLICY) + FREEZE),
        () => setFile(POLICY, operations.read(POLICY).replace(FREEZE, '')),
      ),
    'forge outage': outage('forge'),
    'cluster outage': outage('cluster'),
    'telemetry outage': outage('telemetry', [50, 130]),
    'sync loop stuck': outage('sync'),
    'load surges': () => shop.setLoad(random.pick(services), 12),
  };
}
