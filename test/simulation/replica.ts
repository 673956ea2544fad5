import { localForge } from '../../src/adapters/local/forge.ts';
import { journalInMemory } from '../../src/adapters/memory/journal.ts';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { memorySpool } from '../../src/adapters/memory/spool.ts';
import { Refusal } from '../../src/core/base/errors.ts';
import { SECOND } from '../../src/core/base/time.ts';
import { drafter } from '../../src/core/govern/drafter.ts';
import { startApp } from '../../src/entry/app.ts';
import { PUSHES } from './budgets.ts';
import { faultyFollower } from './journal.ts';
import { JOURNAL_KEY } from './rules.ts';

const WRITES =
  /^(patch|create|delete|exec|push|append|replace|remove|save|open|update|merge|setStatus|\w+Comment)$/;

/** Faults gather where they matter: around what changes the cluster, the records and the spool. */
function stakeOf(port, method) {
  if (port === 'cluster' && WRITES.test(method)) return 30;
  if (port === 'manifests' && WRITES.test(method)) return 30;
  if (method === 'push' || method === 'remove') return 8;
  return port === 'cluster' || port === 'manifests' ? 0.5 : 0.2;
}

const NEVER = () => new Promise(() => undefined);

/** One life of a replica. Each call to a port waits its turn, both going out and coming back. */
function openProcess(world, name, onCrash) {
  const { clock, random, strikes } = world;
  const process = { name, drafter: world.drafter, alive: true, frozenUntil: 0, resumedAt: -1 };

  function run(task) {
    if (!process.alive) return undefined;
    // The processes share this module, and only one runs at a time.
    drafter.version = process.drafter;
    const frozenFor = process.frozenUntil - clock.now();
    return frozenFor > 0 ? world.after(frozenFor, () => run(task)) && undefined : task();
  }
  const turn = (delay) =>
    new Promise((resume) =>
      delay ? world.after(delay, () => run(resume)) : world.soon(() => run(resume)),
    );

  function crash() {
    process.alive = false;
    failure();
    onCrash();
    return NEVER();
  }

  function failure(message, until = clock.now()) {
    world.lastFailureAt = Math.max(world.lastFailureAt, until);
    return new Error(message);
  }

  /** Nothing in the process runs, its timers included, often for longer than its lease lasts. */
  function stall() {
    process.frozenUntil = process.resumedAt = clock.now() + random.seconds(10, 120);
    return turn();
  }

  async function call(port, method, perform) {
    const [stake, writes] = [stakeOf(port, method), WRITES.test(method)];
    const hits = (fault) => strikes(fault, stake, `${name} ${port}.${method}`);
    const remote = port !== 'spool' && port !== 'state';
    await turn();
    if (hits('meddling just before a call')) await world.meddle();
    if (hits('crash before a call')) return crash();
    if (hits('stall before a call')) await stall();
    if (hits('slow call')) {
      await turn(random.seconds(1, 45));
      process.resumedAt = clock.now();
    }
    if (world.isDown(port) || hits('call fails')) throw failure(`${port} is unavailable`);
    if (port === 'repository' && method === 'push' && hits('push refused'))
      throw new Refusal('a hook declined the push');
    if (writes && remote && hits('write times out, and lands later')) {
      const delay = random.seconds(1, 30);
      world.after(delay, () => perform().catch(() => undefined));
      throw failure('it timed out', clock.now() + delay);
    }

    const answer = perform();
    await answer.catch(() => undefined);
    if (hits('crash after a call')) return crash();
    if (writes && hits('write succeeds, but times out')) throw failure('it timed out');
    await (hits('stall after a call') ? stall() : turn());
    return answer;
  }

  return Object.assign(process, {
    run,
    crash,
    clock: {
      now: () => clock.now(),
      at(time, wake) {
        let cancelled = false;
        const cancel = world.after(time - clock.now(), () => run(() => void (cancelled || wake())));
        return () => ((cancelled = true), cancel());
      },
    },
    /** The port, with these of its methods put at the mercy of the seed. */
    faulty: (port, real, methods = Object.keys(real)) => ({
      ...real,
      ...Object.fromEntries(
        methods.map((method) => [
          method,
          (...args) => call(port, method, async () => real[method](...args)),
        ]),
      ),
    }),
  });
}

function leaseFor({ clock, lease }, process) {
  return {
    async hold(duration) {
      if (lease.holder !== process && clock.now() < lease.until) return false;
      Object.assign(lease, { holder: process, until: clock.now() + duration });
      return true;
    },
    release: async () => undefined,
  };
}

/** It names no pull request for a commit until some time has passed, and longer for a new connection. */
function laggingForge(world) {
  const { clock, operations, forgeLag } = world;
  const forge = localForge(operations.repository, clock);
  const connectedAt = clock.now();
  const told = new Set();
  return {
    ...forge,
    async pullsThatMerged(commit) {
      const merged = await forge.pullsThatMerged(commit);
      const { at } = await operations.repository.readCommit(commit);
      if (merged.length === 0 || clock.now() >= Math.max(at, connectedAt) + forgeLag) return merged;
      if (!told.has(commit)) world.happens('forge lags behind a merge', `of ${merged}`);
      told.add(commit);
      return [];
    },
  };
}

/** Notes what a restart will find on the disk. */
function watchedState(state, disk) {
  return {
    ...state,
    async save(name, value) {
      await state.save(name, value).catch((error) => {
        disk.missedASave = true;
        throw error;
      });
      if (name.startsWith('bookmark')) disk.bookmark = value.tip;
    },
  };
}

function portsOf(world, process, disk) {
  const { clock, shop, operations, manifests, witness } = world;
  const { faulty } = process;
  const witnessed = witness.of(process);
  // Reading and writing objects touches only the clone, so a crash there is one before the next call.
  const git = (port, repository) => faulty(port, repository, ['fetch', 'push']);
  const target = {
    repository: witnessed.manifests(git('manifests', world.manifestsAsPullcord)),
    forge: world.isProtected
      ? witnessed.linkedForge(
          faulty('manifests', witness.linkedForge(localForge(manifests.repository, clock))),
        )
      : undefined,
  };
  const model = world.budgets.modelFor(process, disk);
  const origin = {
    ...operations.repository,
    async push(...args) {
      world.pusher = process;
      const result = await operations.repository.push(...args);
      if (result === 'pushed') world.budgets.pushed();
      return result;
    },
  };
  const log = (fields, message) =>
    world.note(process.name, world.published('a log', `${message} ${JSON.stringify(fields)}`));
  const follower = faultyFollower(world, process);
  return {
    environment: 'production',
    pushes: PUSHES,
    pollInterval: 20 * SECOND,
    clock: process.clock,
    log: { info: log, warn: log, error: log },
    repository: witnessed.repository(git('repository', origin), model.fetched),
    forge: faulty('forge', laggingForge(world)),
    manifests: { open: async () => target },
    cluster: witnessed.cluster(faulty('cluster', witness.cluster(process))),
    telemetry: faulty('telemetry', { range: (...args) => shop.telemetry.range(...args) }),
    alertmanagerAt: () => faulty('alertmanager', { read: () => shop.alertmanager.read() }),
    spool: faulty('spool', disk.spool),
    state: watchedState(faulty('state', disk.state), disk),
    journal: world.history && {
      key: JOURNAL_KEY,
      followerFor: () => follower,
      file: faulty('state', disk.journal, ['append', 'replace']),
    },
    models: { connect: async () => model, shippedPrompt: async () => 'Diagnose.' },
    notifier: faulty('notifier', {
      send: async (_, notice) => void world.published('a notice', JSON.stringify(notice)),
    }),
    lease: world.lease && faulty('lease', leaseFor(world, process)),
  };
}

/** A pod with a disk. After a crash it starts again from that disk alone. */
export function startReplica(world, name) {
  const newFolder = () => ({ state: stateInMemory(), journal: journalInMemory().file });
  const disk = { spool: memorySpool(), ...newFolder() };
  const replica = { name, disk };
  let process;

  function restart() {
    replica.app = undefined;
    if (world.losesState && !world.isSpared() && world.random.chance(0.5)) {
      world.happens('state folder lost', name);
      world.forgetfulStarts++;
      Object.assign(disk, { ...newFolder(), missedASave: true, modelSteps: 0 });
    }
    world.after(world.random.seconds(1, 40), start);
  }
  function start() {
    process = openProcess(world, name, restart);
    world.note(name, 'starts');
    // With no past on its disk it exits if it cannot reach the forge, and Kubernetes starts it again.
    startApp(portsOf(world, process, disk)).then((app) => (replica.app = app), restart);
  }
  world.soon(start);

  return Object.assign(replica, {
    isUp: () => replica.app !== undefined && process.frozenUntil <= world.clock.now(),
    drafter: () => process.drafter,
    kill: () => void process.crash(),
    tell: (event) => process.run(() => replica.app?.[event]()),
  });
}
