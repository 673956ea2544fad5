import { isDeepStrictEqual as equal } from 'node:util';
import { SECOND } from '../../src/core/base/time.ts';
import { changesBetween, changesOf, leavesOf } from './leaves.ts';

export const WATCH_FAULTS = ['watch dropped', 'watch expired'];
const CHECKED = ['ConfigMap', 'Deployment'];

/** One process's watches. Events wait out its stalls in order, and a watch that is cut goes on from its last version. */
export function faultyFollower(world, process) {
  const { cluster } = world.shop;
  const waiting = [];
  function tell(event) {
    if (waiting.push(event) === 1)
      world.soon(() => process.run(() => waiting.splice(0).forEach((each) => each())));
  }

  function follow(kind, namespace, version, follower) {
    let [stop, isOver] = [undefined, false];
    const relay = (method, versionIn) => (value, how) => {
      version = versionIn?.(value) ?? version;
      tell(() => isOver || follower[method](value, how));
    };
    const changed = relay('changed', ({ metadata }) => metadata.resourceVersion);

    function cut() {
      stop();
      relay('failed')(new Error('the connection was lost'));
      world.after(world.random.seconds(1, 30), () => {
        if (world.strikes('watch expired', 300, `${process.name} ${kind}`)) cluster.expireWatches();
        open();
      });
    }
    function open() {
      if (isOver || !process.alive) return;
      stop = cluster.follow(kind, namespace, version, {
        listing: relay('listing'),
        listed: relay('listed'),
        listEnded: relay('listEnded', (at) => at),
        watching: relay('watching', (at) => at),
        changed(object, how) {
          if (!process.alive) return stop?.();
          const where = `${process.name} ${kind}`;
          const stake = kind === 'ConfigMap' ? 40 : 2;
          return !how.late && world.strikes('watch dropped', stake, where)
            ? cut()
            : changed(object, how);
        },
      });
    }
    open();
    return () => ((isOver = true), stop?.());
  }
  return { follow };
}

/** Keeps every state that each object has had, to hold the replicas' journals against. */
export function openHistory(world) {
  const { clock, shop, violate } = world;
  const states = new Map();
  for (const kind of CHECKED) {
    const saw = (object, { deleted } = {}) => {
      const key = `${kind} ${object.metadata.name}`;
      if (!states.has(key)) states.set(key, [{ at: -Infinity, leaves: {} }]);
      const leaves = deleted ? {} : leavesOf(object);
      if (!equal(leaves, states.get(key).at(-1).leaves))
        states.get(key).push({ at: clock.now(), leaves });
    };
    const listed = (objects) => objects.forEach((object) => saw(object));
    const idle = () => undefined;
    const follower = { listing: idle, listed, listEnded: idle, watching: idle, changed: saw };
    shop.cluster.follow(kind, 'shop', undefined, follower);
  }

  /** Whether the entries lead back from the true state at `index` to the journal's first, each timed to within a second. */
  function accountsFor(entries, history, index, since) {
    const had = (fault) => world.counts.has(`fault ${fault}`);
    // A list shows only the sum of what happened, and changes can cancel out.
    const mayMerge = had('watch expired');
    // A process that was frozen takes what it then reads for news.
    const mayBeLate = had('stall before a call') || had('stall after a call');
    const [entry, { at, leaves }] = [entries.at(-1), history[index]];
    if (!entry && at <= since) return true;

    return history.slice(0, index).some((earlier, from) => {
      if (from < index - 1 && !mayMerge) return false;
      const changes = changesBetween(earlier.leaves, leaves);
      if (changes.length === 0) return accountsFor(entries, history, from, since);
      return (
        entry &&
        equal(changes, changesOf(entry.edits)) &&
        entry.at + SECOND > history[from + 1].at &&
        (mayBeLate || (entry.notBefore ?? entry.at) <= at + SECOND) &&
        accountsFor(entries.slice(0, -1), history, from, since)
      );
    });
  }

  return {
    async judgeAtRest() {
      for (const { name, app } of world.replicas) {
        const { since } = await app.journal.coverage('shop');
        const entries = await app.journal.entries('shop', 0);
        for (const [key, history] of states) {
          const own = entries.filter(({ target }) => `${target.kind} ${target.name}` === key);
          own.forEach(() => world.count('journal entry checked'));
          if (!accountsFor(own, history, history.length - 1, since))
            violate(
              'journal',
              `${name} has ${JSON.stringify(own)} for ${key}, which had ${JSON.stringify(history)}`,
            );
        }
      }
    },
  };
}
