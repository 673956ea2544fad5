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
        if (world.strikes('watch expired', 100, `${process.name} ${kind}`)) cluster.expireWatches();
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

  /** From the present backwards, each entry must lead to an earlier true state, until the journal's first. */
  function judgeObject(who, history, entries, since) {
    let index = history.length - 1;
    for (const entry of entries.toReversed()) {
      const changes = changesOf(entry.edits);
      const { leaves } = history[index];
      const earlier = history
        .slice(0, index)
        .findLastIndex((state) => equal(changesBetween(state.leaves, leaves), changes));
      if (earlier < 0) return violate('journal', `${who} has an entry of what never happened`);
      if (earlier < index - 1 && !world.counts.has('fault watch expired'))
        return violate('journal', `${who} has one entry for several changes`);
      if (entry.notBefore > history[index].at || entry.at + SECOND <= history[earlier + 1].at)
        return violate('journal', `${who} has an entry at the wrong time`);
      index = earlier;
      world.count('journal entry checked');
    }
    // Changes that cancel out while nothing watches leave nothing to compare.
    const first = history.findLast(({ at }) => at <= since);
    const isSeen =
      history[index].at <= since ||
      (world.counts.has('fault watch expired') && equal(first.leaves, history[index].leaves));
    return isSeen || violate('journal', `${who} has missed a change`);
  }

  return {
    async judgeAtRest() {
      for (const { name, app } of world.replicas) {
        const { since } = await app.journal.coverage('shop');
        const entries = await app.journal.entries('shop', 0);
        for (const [key, history] of states) {
          const own = entries.filter(({ target }) => `${target.kind} ${target.name}` === key);
          judgeObject(`${name}'s journal of ${key}`, history, own, since);
        }
      }
    },
  };
}
