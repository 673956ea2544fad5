import { parse } from 'yaml';
import { localForge } from '../../src/adapters/local/forge.ts';
import { sendCommand } from '../../src/commands/send-command.ts';
import { Budget, UNLIMITED } from '../../src/core/base/budget.ts';
import { UserError } from '../../src/core/base/errors.ts';
import { HOUR, SECOND } from '../../src/core/base/time.ts';
import { readOnlySources } from '../../src/entry/read-only.ts';
import { baselinesIn } from '../../src/runtime/baselines.ts';
import { Records } from '../../src/store/records.ts';
import { FATAL, GOOD, handsOn, PASSWORDS } from './changes.ts';
import { isFix, ONCALL, proposalIn } from './people.ts';
import { randomFrom } from './scheduler.ts';
import { defectOf, defectsOf, removes } from './truth.ts';

// Someone who works on one service while Pullcord does, and goes by no book.

/** How likely each move is while the service is well, and while it is broken. */
const ODDS = {
  'ships a bad release': [8, 1],
  'makes a bad edit': [6, 1],
  'ships a bad release again': [4, 0],
  'ships a good release': [2, 1],
  'makes a harmless edit': [2, 2],
  'hotfixes in vain': [0, 5],
  'hotfixes with success': [0, 2],
  'fixes by hand': [0, 2],
  'merges a pull request': [6, 8],
  'closes a pull request': [2, 5],
  'reverts a fix': [8, 3],
  silences: [1, 2],
  'mutes the incident': [0, 2],
  'mutes for planned work': [2, 1],
  'asks for a change in an incident': [0, 2],
  'asks for a change with no incident': [2, 0],
};

export const MOVES = Object.keys(ODDS).map((move) => `person ${move}`);

/** What the person does to the cluster. */
function changesBy(world, { random, made, changes }) {
  const { clock, shop, oracle, services } = world;
  const [service] = services;
  const hands = handsOn(world);
  let serial = 1;

  function ship(image) {
    if (defectOf(image)) made.push({ value: image, at: clock.now() });
    changes.push({ object: service, at: clock.now() });
    oracle.touched(service);
    shop.release(service, image, { defect: defectOf(image), manager: 'kubectl-set' });
  }
  const release = (suffix = '') => ship(`shop/${service}:${++serial}${suffix}`);
  const badRelease = () => release(random.pick(['-errors', '-crash']));
  async function set({ map, key }, value) {
    changes.push({ object: map, at: clock.now() });
    await hands.set(map, { [key]: value });
    if (map === 'env') hands.restart();
  }
  function badEdit(defect) {
    made.push({ ...defect, at: clock.now() });
    return set(defect, defect.value);
  }
  const badFlag = () => ({ map: 'flags', key: 'pricing_mode', value: `bad-${++serial}` });
  const putBack = (defect) => set(defect, GOOD[defect.map][defect.key]);

  /** `kubectl rollout undo`, whatever the revision before holds. */
  async function undoRollout() {
    const revisionOf = ({ metadata }) => metadata.annotations['deployment.kubernetes.io/revision'];
    const sets = await shop.cluster.list('ReplicaSet', 'shop', { app: service });
    const { template } = sets.sort((a, b) => revisionOf(a) - revisionOf(b)).at(-2).spec;
    delete template.metadata.labels['pod-template-hash'];
    changes.push({ object: service, at: clock.now() });
    hands.editTemplate((live) => Object.assign(live, template));
  }

  return {
    'ships a good release': () => release(),
    'ships a bad release': badRelease,
    'ships a bad release again'() {
      const earlier = made.findLast(({ map }) => !map);
      return !!earlier && ship(earlier.value);
    },
    'makes a bad edit': () =>
      badEdit(
        random.pick([
          badFlag(),
          { map: 'env', key: 'WORKERS', value: FATAL },
          { map: 'env', key: 'DB_PASSWORD', value: PASSWORDS.wrong },
        ]),
      ),
    'makes a harmless edit': () =>
      set({ map: random.pick(['env', 'flags']), key: 'banner' }, `sale-${++serial}`),
    'hotfixes in vain'({ map }) {
      if (random.chance(0.2)) return hands.restart();
      if (!map) return badRelease();
      return map === 'flags' && random.chance(0.6) ? badEdit(badFlag()) : release();
    },
    'hotfixes with success'(defect) {
      if (!defect.map) return release();
      return set(defect, defect.key === 'DB_PASSWORD' ? PASSWORDS.right : `${++serial}`);
    },
    'fixes by hand': (defect) => (defect.map ? putBack(defect) : undoRollout()),
  };
}

/** Gives a command in a terminal, and says whether it was recorded. */
async function say(world, verb, name, ...words) {
  const { clock, shop, operations, replicas } = world;
  const { app, disk } = replicas.find(({ isUp }) => isUp()) ?? {};
  if (!app || world.isDown('forge')) return false;
  const { cluster, telemetry } = shop;
  const sources = { cluster, telemetry, clock, journal: app.journal };
  const context = {
    ...{ clock, operator: ONCALL, forge: localForge(operations.repository, clock, ONCALL) },
    records: await Records.open(operations.repository, clock, new Budget(UNLIMITED)),
    sourcesOf: async () => readOnlySources({ ...sources, baselines: baselinesIn(disk.state) }),
  };
  const tell = (reply) =>
    world.note('person', world.published('a reply', `${verb} ${name} ${words}: ${reply}`));
  try {
    tell(await sendCommand(context, undefined, verb, name, words));
    return true;
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    tell(error.message);
    return false;
  }
}

/** What the person tells Pullcord and Alertmanager. */
function wordsBy(world, person) {
  const { clock, shop, operations, services } = world;
  const [service] = services;
  const { random, refused, quiet, merged } = person;
  const aWhile = () => (random.chance(0.25) ? HOUR : random.seconds(60, 180));

  async function mute(name, defects) {
    const lasts = aWhile();
    if (!(await say(world, 'mute', name, `${lasts / SECOND}s`))) return false;
    const end = () => say(world, 'mute', name, '0s');
    const from = clock.now();
    for (const old of quiet) if (old.name === name) old.until = Math.min(old.until, from);
    return quiet.push({
      kind: 'a mute',
      name,
      from,
      until: from + lasts,
      defects,
      isWhole: !defects,
      end,
    });
  }
  const onAnyPull = (act) => async () => {
    const pull = random.pick(await person.pulls());
    return !!pull && act(pull);
  };

  return {
    'merges a pull request': onAnyPull(person.merge),
    'closes a pull request': onAnyPull(person.close),
    async 'reverts a fix'() {
      const { path, proposal } = merged.pop() ?? {};
      if (!path) return false;
      refused.push({ how: 'a revert', proposal });
      world.oracle.approved(path, undefined);
      return operations.commit({ [path]: null }, `Revert ${path}`);
    },
    silences() {
      const until = clock.now() + aWhile();
      // An alert about a pod names no deployment.
      const isWhole = random.chance(0.5);
      const matchers = isWhole ? 'namespace="shop"' : `deployment="${service}"`;
      const end = shop.alertmanager.silence(matchers, until);
      quiet.push({ kind: 'a silence', from: clock.now(), until, isWhole, end });
    },
    async 'mutes the incident'() {
      const [pull] = await person.pulls();
      return !!pull && mute(`${pull.number}`, await defectsOf(world));
    },
    'mutes for planned work': () =>
      mute(random.pick([`service/${service}`, 'namespace/shop', 'environment/production'])),
    'asks for a change in an incident': ({ map }) =>
      say(world, 'propose', service, random.pick(['scale-up', map ? 'restore' : 'roll-back'])),
    'asks for a change with no incident': () => say(world, 'propose', service, 'scale-up'),
  };
}

/** The person's hands on the forge, and the memory of what they did. */
function openPerson({ clock, random, operations, oracle }) {
  const forge = localForge(operations.repository, clock, ONCALL);
  const parsed = new Map();
  const person = {
    /** Their own, so that a change to Pullcord alters a seed's story as little as it can. */
    random: randomFrom(random.below(2 ** 31)),
    /** Every release and edit, good or bad. */
    changes: [],
    /** Every defect that they have made. */
    made: [],
    madeAt: (proposal) => person.made.findLast((defect) => removes(proposal, defect))?.at,
    merged: [],
    /** The proposals that they closed or reverted. */
    refused: [],
    /** Their mutes and silences. One with `defects` is for those alone, and one that `isWhole` covers every signal. */
    quiet: [],

    /** The open fixes, with the governance check as the forge shows it. */
    async pulls() {
      const read = async (pull) => {
        const { path, text } = await proposalIn(operations, pull);
        if (!parsed.has(text)) parsed.set(text, parse(text));
        const statuses = await forge.statuses(pull.head);
        const check = statuses.find(({ context }) => context === 'pullcord/governance');
        return { ...pull, path, text, proposal: parsed.get(text), check };
      };
      return Promise.all((await forge.openPulls()).filter(isFix).map(read));
    },
    async merge(pull) {
      if ((await forge.merge(pull)) !== 'merged') return false;
      oracle.approved(pull.path, pull.text);
      return person.merged.push(pull);
    },
    close({ number, proposal }) {
      person.refused.push({ how: 'a closed pull request', proposal });
      return forge.update(number, { state: 'closed' });
    },
  };
  return person;
}

/** Makes some moves, a while apart, and mostly leaves the service broken. */
export async function work(world) {
  const { clock, shop, services } = world;
  const person = (world.person = openPerson(world));
  const { random } = person;
  const moves = { ...changesBy(world, person), ...wordsBy(world, person) };
  world.every(10 * SECOND, () => shop.logErrors(services[0], clock.now()));

  async function move(among = Object.keys(ODDS)) {
    const defect = random.pick(await defectsOf(world));
    const odds = among.flatMap((name) => Array(ODDS[name][defect ? 1 : 0]).fill(name));
    let name;
    do name = random.pick(odds);
    while ((await moves[name](defect)) === false);
    world.happens(`person ${name}`, JSON.stringify(await defectsOf(world)));
  }
  async function turn(among) {
    world.soon(() => move(among));
    // A rollout takes 20 seconds, and its alert comes within 10 more.
    await world.runFor(random.seconds(30, 60));
  }

  await world.runFor(random.seconds(5, 20));
  for (let left = 2 + random.below(4); left > 0; left--) await turn();
  if ((await defectsOf(world)).length === 0 && random.chance(0.7))
    await turn(['ships a bad release', 'makes a bad edit', 'ships a bad release again']);

  /** Mends what is left by hand, and ends their own requests, mutes and silences. */
  return async function mend() {
    for (const defect of await defectsOf(world)) await moves['hotfixes with success'](defect);
    for (const pull of await person.pulls())
      if (pull.proposal.requestedBy) await person.close(pull);
    for (const spell of person.quiet.filter(({ until }) => until > clock.now()))
      if ((await spell.end()) !== false) spell.until = 0;
  };
}
