import { localForge } from '../../src/adapters/local/forge.ts';
import { shopRef } from '../../src/adapters/simulated/shop.ts';
import { Refusal } from '../../src/core/base/errors.ts';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { drafter } from '../../src/core/govern/drafter.ts';
import { watchedRepository } from './branch.ts';
import { addFlood, FLOOD, MODEL_STEPS, openBudgets, TAKEOVER } from './budgets.ts';
import {
  addConfig,
  CHANGE_FAULTS,
  configMeddlings,
  ConfiguredShop,
  makeBadChange,
  PASSWORDS,
} from './changes.ts';
import { MOVES, work } from './engineer.ts';
import { addEvents } from './events.ts';
import { openHistory, WATCH_FAULTS } from './journal.ts';
import { addNoise, ENDLESS } from './noise.ts';
import { openOracle } from './oracle.ts';
import { addRestartInOutage, RESTART_IN_OUTAGE } from './outage.ts';
import { isFix, meddlings, MISHANDLINGS, resolveDeviations, reviewPulls } from './people.ts';
import { demandProgress, guardProposals } from './progress.ts';
import { startReplica } from './replica.ts';
import { addForcePush, FORCE_PUSH } from './rewrite.ts';
import { IN_GIT, MANIFESTS, rulesFiles, rulesForPerson } from './rules.ts';
import { openScheduler } from './scheduler.ts';
import { addUpgrade, UPGRADE } from './upgrade.ts';
import { openWitness } from './witness.ts';

const SERVICES = ['catalog', 'search', 'payments', 'checkout', 'frontend', IN_GIT, IN_GIT];
const DRAFTER = drafter.version;
const SETTINGS = { kind: 'ConfigMap', namespace: 'shop', name: 'settings' };

const OF_CHANGES = [
  'object deleted just after its creation',
  'object put back just after its deletion',
  ...WATCH_FAULTS,
];

const STRUCK = [
  'crash before a call',
  'crash after a call',
  'stall before a call',
  'stall after a call',
  'slow call',
  'call fails',
  'write succeeds, but times out',
  'write times out, and lands later',
  'push refused',
  'write denied',
  'value put straight back',
  'object replaced just after a write',
  'object recreated just after a write',
  ...OF_CHANGES,
  'command exits with an error',
  'meddling just before a call',
  'event lost',
  'event repeated',
  'event reordered',
];

export const FAULTS = [
  ...STRUCK,
  ...MISHANDLINGS,
  ...CHANGE_FAULTS,
  ...MOVES,
  ENDLESS,
  ...Object.keys(meddlings({})),
  'forge lags behind a merge',
  RESTART_IN_OUTAGE,
  FORCE_PUSH,
  UPGRADE,
  FLOOD,
  TAKEOVER,
  'state folder lost',
  'restore merged',
  'deviation resolved',
  'two replicas with a lease',
  'two replicas with no lease',
  'protected manifests',
];

const TWISTS = [
  'load surges',
  'telemetry outage',
  'revert',
  'someone sets the replicas',
  'object replaced',
];

const CHANGE_TWISTS = [...Array(12).fill('revert'), ...Object.keys(configMeddlings({})), undefined];

/** Where a person is at work, nobody else changes their service, so that what broke it is known. */
const OF_THE_SERVICE = /^(object|value put|someone (sets|changes a setting)|revert|load)/;

const SETTLES_WITHIN = 15 * MINUTE;

/** Each seed leaves out some faults, since a run that has them all seldom gets far. */
function addFaults(world) {
  const { random } = world;
  const rates = new Map(STRUCK.map((fault) => [fault, random.pick([0, 0, 0.002, 0.008])]));
  rates.set('meddling just before a call', random.pick([0, 0.005, 0.015]));
  // A deletion and a creation take many calls, and seldom both get through all of the faults.
  if (world.isOfChanges && random.chance(0.45))
    for (const fault of STRUCK) rates.set(fault, OF_CHANGES.includes(fault) ? 0.002 : 0);
  if (world.hasPerson) {
    const isSmooth = random.chance(0.6);
    for (const fault of STRUCK) if (isSmooth || OF_THE_SERVICE.test(fault)) rates.set(fault, 0);
  }
  // Some runs are spared while they get under way, so that they reach the end of a verification.
  world.sparedUntil = world.clock.now() + random.pick([0, 0, 0, 25, 100]) * SECOND;
  world.isSpared = () =>
    world.isCalm || world.clock.now() < Math.max(world.sparedUntil, world.quietUntil);
  const acts = meddlings(world);
  const usual = Object.keys(acts)
    .filter((name) => !world.hasPerson || !OF_THE_SERVICE.test(name))
    .filter(
      (name) => random.chance(name === 'revert' ? 0.8 : 0.35) || name === 'someone pushes first',
    );

  world.happens = (fault, where = '') => {
    world.count(`fault ${fault}`);
    world.note('FAULT', `${fault} ${where}`);
  };
  world.strikes = (fault, stake, where) => {
    const struck = !world.isSpared() && random.chance(rates.get(fault) * stake);
    if (struck) world.happens(fault, where);
    return struck;
  };
  world.meddle = async (name = random.pick(usual)) => {
    const isQuiet = world.isCalm || world.clock.now() < world.quietUntil;
    if (!isQuiet && (await acts[name]()) !== false) world.happens(name);
  };
  world.isDown = (port) =>
    world.outages.has(/^(repository|manifests)$/.test(port) ? 'forge' : port);
}

/** Argo CD's part: some time after a commit, it makes the cluster match. */
function addSyncLoop(world) {
  const { cluster } = world.shop;
  const tracked = (kind, name) => ({
    'argocd.argoproj.io/tracking-id': `shop:apps/${kind}:shop/${name}`,
  });
  cluster.put('ConfigMap', {
    metadata: { ...SETTINGS, annotations: tracked('ConfigMap', 'settings') },
    data: { mode: 'full' },
  });
  cluster.edit(shopRef(IN_GIT), ({ metadata }) =>
    Object.assign(metadata.annotations, tracked('Deployment', IN_GIT)),
  );
  let synced = { replicas: 2, mode: 'full' };
  world.every(world.random.seconds(8, 25), () => {
    if (world.outages.has('sync')) return;
    const value = (file, key) => new RegExp(`${key}: (\\w+)`).exec(world.manifests.read(file))[1];
    const replicas = Number(value('app/cart.yaml', 'replicas'));
    const mode = value('app/settings.yaml', 'mode');
    if (replicas !== synced.replicas)
      cluster.edit(shopRef(IN_GIT), ({ spec }) => (spec.replicas = replicas));
    if (mode !== synced.mode) cluster.edit(SETTINGS, ({ data }) => (data.mode = mode));
    synced = { replicas, mode };
  });
}

/** Left to chance, these would seldom fall in the time that a change is being watched. */
function addTwist(world) {
  const { random, operations } = world;
  const twists = world.isOfChanges ? CHANGE_TWISTS : [...TWISTS, 'load surges', ...Array(6)];
  const twist = random.pick(twists);
  const watch = operations.onCommit;
  operations.onCommit = (commit) => {
    watch(commit);
    if (twist && commit.changed.some((path) => path.endsWith('/execution.yaml')))
      world.after(random.seconds(1, 10), () => world.meddle(twist));
  };
}

/** The faults begin with the claim, and so fall on the writes. Else few changes would get as far. */
function spareUntilClaim(world) {
  const { clock, operations } = world;
  world.sparedUntil = clock.now() + MINUTE;
  const watch = operations.onCommit;
  operations.onCommit = (commit) => {
    watch(commit);
    if (commit.changed.some((path) => path.endsWith('/execution.yaml'))) world.sparedUntil = 0;
  };
}

/** Breaks a service, and returns what mends it. */
function breakService({ random, shop, oracle }, service) {
  const released = service !== IN_GIT && random.chance(0.1);
  const load = random.pick([2.4, 3, 'contention']);
  if (released) shop.release(service, `shop/${service}:bad`, { defect: 'errors' });
  else if (load === 'contention') shop.lockContention(service);
  else shop.setLoad(service, load);
  return () => {
    shop.mend(service);
    shop.setLoad(service, 0.8);
    if (!released) return;
    oracle.touched(service);
    shop.release(service, `shop/${service}:mended`);
  };
}

/** Pull requests and their comments are kept in the repository too, so this sees them all (promise 13). */
function guardPasswords(world) {
  const { repository } = world.operations;
  const { writeBlob, writeCommit } = repository;
  world.published = (where, text) => {
    if (Object.values(PASSWORDS).some((password) => text.includes(password)))
      world.violate('promise 13', `a password is in ${where}: ${text.slice(0, 2000)}`);
    return text;
  };
  repository.writeBlob = (text) => writeBlob(world.published('git', text));
  repository.writeCommit = (commit) => (
    world.published('git', commit.message),
    writeCommit(commit)
  );
}

export const hasPerson = (seed) => seed % 3 === 0;

async function openWorld(seed) {
  const world = {
    ...openScheduler(seed),
    outages: new Set(),
    alertsInFlight: 0,
    lastFailureAt: 0,
    quietUntil: 0,
    forgetfulStarts: 0,
    drafter: DRAFTER,
  };
  const { clock, random } = world;
  world.hasPerson = hasPerson(seed);
  world.isOfChanges = !world.hasPerson && random.chance(0.35);
  const readsConfig = world.hasPerson || world.isOfChanges;
  const pickService = () => random.pick(SERVICES.filter((one) => !readsConfig || one !== IN_GIT));
  const length = !readsConfig && random.chance(0.15) ? 2 : 1;
  world.services = [...new Set(Array.from({ length }, pickService))];
  world.shop = new ConfiguredShop(clock);
  if (readsConfig) addConfig(world);
  world.hasModel = !world.hasPerson && random.chance(0.12);
  const rules = world.hasPerson
    ? rulesForPerson(random)
    : rulesFiles(random.chance(0.9), world.hasModel && MODEL_STEPS, world.isOfChanges);
  world.operations = await watchedRepository(clock, rules);
  world.manifests = await watchedRepository(clock, MANIFESTS);
  guardPasswords(world);
  world.oracle = openOracle(world);
  world.witness = openWitness(world);
  world.budgets = openBudgets(world);
  addFaults(world);
  world.forgeLag = random.chance(0.15) ? random.seconds(20, 100) : 0;

  const { repository } = world.manifests;
  world.isProtected = world.services.includes(IN_GIT) && random.chance(0.4);
  if (world.isProtected) world.happens('protected manifests');
  if (world.services.includes(IN_GIT)) addSyncLoop(world);
  // A journal costs time, so most runs that have no use for one go without.
  if (readsConfig || random.chance(0.15)) world.history = openHistory(world);
  world.manifestsAsPullcord = {
    ...repository,
    async push(ref, from, to) {
      if (world.isProtected && ref === repository.main) throw new Refusal('it is protected');
      return repository.push(ref, from, to);
    },
  };

  const kind = random.pick([undefined, 'a lease', 'a lease', 'no lease', 'no lease']);
  if (kind) world.happens(`two replicas with ${kind}`);
  world.lease = kind === 'a lease' ? { until: 0 } : undefined;
  world.replicas = (kind ? ['A', 'B'] : ['A']).map((name) => startReplica(world, name));
  addEvents(world);
  resolveDeviations(world);
  return world;
}

/** Breaks services, and lets the faults strike. Gives what mends them. */
async function storm(world) {
  const { clock, random } = world;
  addTwist(world);
  if (world.isOfChanges && random.chance(0.75)) spareUntilClaim(world);
  // Each of these needs a run that the others would spoil, or is too costly to have in many.
  const scene = random.below(100);
  if (scene < 12) addRestartInOutage(world);
  else if (scene < 27) addForcePush(world);
  else world.losesState = random.chance(0.4);
  if (scene >= 22 && scene < 37) addUpgrade(world);
  if (scene >= 96) addFlood(world);
  reviewPulls(world);

  const mends = world.services.map((service) =>
    world.isOfChanges ? makeBadChange(world) : breakService(world, service),
  );
  const stormy = world.isOfChanges ? random.seconds(90, 180) : random.seconds(120, 240);
  meddleWithin(world, random.below(5), stormy);
  await world.runFor(stormy);
  // Mending the service in an outage would let a late outcome pass for a good one.
  await world.runFor(Math.max(0, world.quietUntil - clock.now()));
  calm(world);
  return mends;
}

/** A person works on a service among the faults, and then it must get its fix. Gives what mends it if it does not. */
async function untidyIncident(world) {
  const { random } = world;
  // A change that is made before any journal has begun cannot be restored.
  world.sparedUntil = Math.max(world.sparedUntil, world.clock.now() + 5 * SECOND);
  if (random.chance(0.5)) addNoise(world);
  guardProposals(world);
  meddleWithin(world, random.below(3), 150 * SECOND);
  const mend = await work(world);
  calm(world);
  await demandProgress(world);
  return [() => (world.soon(mend), world.every(20 * SECOND, mend))];
}

function meddleWithin(world, times, duration) {
  for (let left = times; left > 0; left--)
    world.after(
      world.random.seconds(15, duration / SECOND),
      async () => world.isSpared() || world.meddle(),
    );
}

function calm(world) {
  world.note('simulation', 'the faults stop');
  world.isCalm = true;
}

async function unsettled(world) {
  const { clock, oracle, operations, manifests, replicas, alertsInFlight } = world;
  const left = oracle.unfinished();
  if (alertsInFlight > 0) left.push('alerts are on their way');
  for (const { name, disk, app, isUp } of replicas) {
    if (!isUp()) left.push(`${name} is not running`);
    if ((await disk.spool.oldest(1)).length > 0) left.push(`${name} has alerts in its spool`);
    for (const { controller, reason } of app?.stalled() ?? [])
      left.push(`${name} is stuck in ${controller}: ${reason}`);
  }
  const pullsOf = ({ repository }) => localForge(repository, clock).openPulls();
  const fixes = (await pullsOf(operations)).filter(
    (pull) => isFix(pull) && !pull.branch.endsWith('-restore'),
  );
  for (const { branch } of [...fixes, ...(await pullsOf(manifests))])
    left.push(`the pull request of ${branch} is open`);
  return left;
}

/** One run: some minutes of broken services and faults, then calm, in which everything must come to rest. */
export async function simulate(seed) {
  const world = await openWorld(seed);
  const { clock } = world;
  const mends = await (world.hasPerson ? untidyIncident : storm)(world);
  for (const mend of mends) mend();
  // Whatever was held up in the storm has arrived after this.
  await world.runFor(45 * SECOND);
  const deadline = clock.now() + SETTLES_WITHIN;
  let left;
  while (world.violations.length === 0 && (left = await unsettled(world)).length > 0) {
    if (clock.now() >= deadline) world.violate('settling', left.join('; '));
    await world.runFor(15 * SECOND);
  }
  if (world.violations.length === 0) world.oracle.judgeAtRest();
  if (world.violations.length === 0) await world.history?.judgeAtRest();
  drafter.version = DRAFTER;
  const { violations, counts, trace } = world;
  return { violations, counts, trace };
}
