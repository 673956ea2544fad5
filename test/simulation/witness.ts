import { Refusal } from '../../src/core/base/errors.ts';
import { recreateObject, replaceObject } from './people.ts';
import { IN_GIT, KILL_SWITCH } from './rules.ts';

// What really happened, as seen at the ports. Nothing here asks the code under test.

const STAMP = /([0-9a-f]{16})\.(\d+)\.((?:do|undo)(?:-begun)?|kept)/;

function stampIn(text) {
  const [, claim, step, kind] = STAMP.exec(text) ?? [];
  return claim ? { claim, index: step - 1, kind } : {};
}

/** Every value in an object by its path, with list items by name. Stamps and bookkeeping are left out. */
function leavesOf({ spec, data, metadata }) {
  const leaves = {};
  (function visit(value, path) {
    if (typeof value !== 'object' || value === null) leaves[path.join(' ')] = value;
    else
      for (const [key, item] of Object.entries(value))
        if (key !== 'name' && !key.startsWith('stamp.')) visit(item, [...path, item?.name ?? key]);
  })({ spec: spec ?? {}, data: data ?? {}, labels: metadata.labels ?? {} }, []);
  return leaves;
}

/** The manifests have one `key: value` on a line, and no key twice in a file. */
function linesOf(files) {
  const lines = [...files].flatMap(([file, { text }]) =>
    [...text.matchAll(/^ *(\w+):(.*)$/gm)].map(([, key, value]) => [`${file} ${key}`, value]),
  );
  return Object.fromEntries(lines);
}

function changesBetween(before, after) {
  return Object.keys({ ...before, ...after })
    .filter((path) => before[path] !== after[path])
    .sort()
    .map((path) => ({ path, from: before[path] ?? null, to: after[path] ?? null }));
}

const isOnlyStamp = ({ operations }) =>
  operations.every(({ path }) => path.startsWith('/metadata'));

export function openWitness(world) {
  const { clock, shop, operations, manifests, oracle } = world;
  const denied = new Map();
  let merging;

  manifests.onCommit = ({ message, author, before, after }) => {
    if (author === 'oncall') return;
    const changes = changesBetween(linesOf(before), linesOf(after));
    world.note('manifests', message.split('\n')[0]);
    if (changes.length > 0) oracle.wrote({ ...stampIn(merging ?? message), changes });
  };

  /** An admission policy gives the same answer to the same change, whichever replica asks. */
  function isDenied(patch) {
    const key = JSON.stringify(stampIn(JSON.stringify(patch.operations)));
    if (!denied.has(key)) denied.set(key, world.strikes('patch denied', 30, patch.target.name));
    return denied.get(key);
  }

  return {
    linkedForge: (forge) => ({
      ...forge,
      // A squash drops the trailer, so a linked pull request is known by its branch.
      merge(pull) {
        merging = pull.branch;
        return forge.merge(pull).finally(() => (merging = undefined));
      },
    }),

    /** The cluster's side of the wire. */
    cluster(process) {
      const begun = new Map();
      return {
        get: (ref) => shop.cluster.get(ref),
        list: (...args) => shop.cluster.list(...args),
        logs: (request) => shop.cluster.logs(request),
        async patch(patch) {
          if (!isOnlyStamp(patch) && isDenied(patch)) throw new Refusal('a policy denied it');
          const before = await shop.cluster.get(patch.target);
          const result = await shop.cluster.patch(patch);
          if (result !== 'applied' || patch.dryRun) return result;
          const after = await shop.cluster.get(patch.target);
          const stamp = stampIn(JSON.stringify(patch.operations));
          const changes = changesBetween(leavesOf(before), leavesOf(after));
          const { name } = patch.target;
          world.note(process.name, `patches ${name} ${JSON.stringify({ ...stamp, changes })}`);
          if (stamp.kind?.endsWith('-begun')) begun.set(name, stamp.claim);
          if (isOnlyStamp(patch) && changes.length === 0) oracle.stamped(stamp);
          else oracle.wrote({ ...stamp, target: name, changes });
          // Only the stamp can now tell another replica that the step has been made.
          const scaled = changes[0]?.path === 'spec replicas';
          if (scaled && world.strikes('value put straight back', 40, name)) {
            shop.cluster.edit(patch.target, ({ spec }) => (spec.replicas = changes[0].from));
            oracle.touched(name);
          }
          if (world.strikes('object replaced just after a write', 40, name))
            replaceObject(world, name);
          else if (
            name !== IN_GIT &&
            world.strikes('object recreated just after a write', 20, name)
          )
            await recreateObject(world, name);
          return result;
        },
        async exec(command) {
          await shop.cluster.exec(command);
          const { container, argv } = command;
          const failed = world.strikes('command exits with an error', 100, container);
          world.note(process.name, `runs ${argv.join(' ')} in ${container}`);
          oracle.ran({ claim: begun.get(container), service: container, argv, failed });
          return { exitCode: failed ? 1 : 0, output: '' };
        },
      };
    },

    /** The replica's side of the wire: what it had been told when it chose to write (promise 11). */
    of(process) {
      let [clearAt, engagedSince, looks] = [-1, Infinity, 0];
      const lookAtLastWrite = new Map();

      function aboutToWrite(what, { claim, index, kind } = {}) {
        // Whatever it decided before a stall, it could not know better on waking.
        const justResumed = process.resumedAt === clock.now();
        const last = lookAtLastWrite.get(claim);
        const isNextStep = last && last.step !== `${index} ${kind}`;
        if ((clearAt !== clock.now() && !justResumed) || (isNextStep && last.looks === looks))
          world.violate('promise 11', `${what} without first finding the cluster's switch off`);
        if (engagedSince < clock.now() && !justResumed)
          world.violate('promise 11', `${what} after it had fetched an engaged kill switch`);
        if (claim) lookAtLastWrite.set(claim, { looks, step: `${index} ${kind}` });
      }

      function learn(commit) {
        const engaged = operations.read(KILL_SWITCH, commit) !== 'engaged: false\n';
        engagedSince = engaged ? Math.min(engagedSince, clock.now()) : Infinity;
      }

      return {
        cluster: (port) => ({
          ...port,
          async get(ref) {
            const found = await port.get(ref);
            if (ref.name === 'pullcord-kill-switch' && !found)
              [clearAt, looks] = [clock.now(), looks + 1];
            return found;
          },
          patch(patch) {
            const stamp = stampIn(JSON.stringify(patch.operations));
            if (!patch.dryRun && (!isOnlyStamp(patch) || stamp.kind?.endsWith('-begun')))
              aboutToWrite(`${process.name} patched ${patch.target.name}`, stamp);
            return port.patch(patch);
          },
        }),
        manifests: (port) => ({
          ...port,
          push(ref, from, to) {
            if (ref === port.main) aboutToWrite(`${process.name} pushed to the manifests`);
            return port.push(ref, from, to);
          },
        }),
        linkedForge: (port) => ({
          ...port,
          merge(pull) {
            aboutToWrite(`${process.name} merged ${pull.branch}`);
            return port.merge(pull);
          },
        }),
        repository: (port, fetched) => ({
          ...port,
          async fetch(ref) {
            const commit = await port.fetch(ref);
            if (ref === port.main) for (const tell of [learn, fetched]) tell(commit);
            return commit;
          },
        }),
      };
    },
  };
}
