import { Refusal } from '../../src/core/base/errors.ts';
import { changesBetween, leavesOf } from './leaves.ts';
import { recreateObject, replaceObject } from './people.ts';
import { IN_GIT, KILL_SWITCH } from './rules.ts';

// What really happened, as seen at the ports. Nothing here asks the code under test.

const STAMP = /([0-9a-f]{16})\.(\d+)\.((?:do|undo)(?:-begun)?|kept)/g;

/** An object lists its older stamps too, and the new one last. */
function stampIn(written) {
  const text = typeof written === 'string' ? written : JSON.stringify(written);
  const [, claim, step, kind] = [...text.matchAll(STAMP)].at(-1) ?? [];
  return claim ? { claim, index: step - 1, kind } : {};
}

/** The manifests have one `key: value` on a line, and no key twice in a file. */
function linesOf(files) {
  const lines = [...files].flatMap(([file, { text }]) =>
    [...text.matchAll(/^ *(\w+):(.*)$/gm)].map(([, key, value]) => [`${file} ${key}`, value]),
  );
  return Object.fromEntries(lines);
}

const isOnlyStamp = ({ operations }) =>
  operations.every((operation) =>
    /^\/metadata.*stamp\./.test(operation.path + JSON.stringify(operation.value)),
  );

const labelsOf = (object) => Object.keys(object.metadata.labels ?? {});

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

  /** An admission policy gives the same answer to the same change, whichever replica asks. It quotes what it denies. */
  function admit(write, stamp) {
    const key = JSON.stringify(stamp);
    if (!denied.has(key)) denied.set(key, world.strikes('write denied', 30, write.target.name));
    const quoted = JSON.stringify(write.object?.data ?? write.operations?.[0].value ?? null);
    const words = write.sealed ? '' : ` ${quoted.replace(/"\w+":/g, '')}`;
    if (denied.get(key)) throw new Refusal(`a policy denied it${words}`);
  }

  /** Makes the write, and gives the object as it was and is, if that changed anything. */
  async function apply(process, method, write, stamp) {
    const { target, dryRun } = write;
    // Each call does its work at once, so nothing can come in between.
    const [before, result, after] = await Promise.all([
      shop.cluster.get(target),
      shop.cluster[method](write),
      shop.cluster.get(target),
    ]);
    if (result !== 'applied' || dryRun) return { result };
    const changes = changesBetween(leavesOf(before), leavesOf(after));
    const verb = method === 'patch' ? 'patches' : `${method}s`;
    world.note(process.name, `${verb} ${target.name} ${JSON.stringify({ ...stamp, changes })}`);
    if (/\[redacted]|\$sealed/.test(JSON.stringify(changes)))
      world.violate('promise 13', `a mask or a hash was written to ${target.name}`);
    if (method === 'patch' && changes.length === 0) oracle.stamped(stamp);
    else
      oracle.wrote({ ...stamp, target: target.name, uid: (before ?? after).metadata.uid, changes });
    const isEdit = changes.some(({ path }) => !path.endsWith('restartedAt'));
    if (!isEdit && labelsOf(after).some((label) => !labelsOf(before).includes(label)))
      world.violate('promise 3', `${target.name} got a label, and was not edited`);
    return { result, changes, before };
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
          const stamp = stampIn(patch.operations);
          if (!isOnlyStamp(patch)) admit(patch, stamp);
          const { result, changes } = await apply(process, 'patch', patch, stamp);
          const { kind, name } = patch.target;
          if (!changes || kind !== 'Deployment') return result;
          if (stamp.kind?.endsWith('-begun')) begun.set(name, stamp);
          // Only the stamp can now tell another replica that the step has been made.
          const scaled = changes[0]?.path === 'spec replicas';
          if (scaled && world.strikes('value put straight back', 120, name)) {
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
        async create(creation) {
          const { target, object } = creation;
          admit(creation, stampIn(object));
          const { result, changes } = await apply(process, 'create', creation, stampIn(object));
          if (
            changes &&
            world.strikes('object deleted just after its creation', 150, target.name)
          ) {
            oracle.deleted(world.services[0]);
            shop.cluster.remove(target);
          }
          return result;
        },
        async delete(deletion) {
          const { target } = deletion;
          const { kind = '', ...step } = begun.get(world.services[0]) ?? {};
          const stamp = { ...step, kind: kind.replace('-begun', '') };
          if (!deletion.dryRun) admit(deletion, stamp);
          const { result, before } = await apply(process, 'delete', deletion, stamp);
          if (before && world.strikes('object put back just after its deletion', 80, target.name)) {
            const metadata = { namespace: target.namespace, name: target.name };
            oracle.touched(world.services[0]);
            shop.cluster.put(target.kind, { ...before, metadata });
          }
          return result;
        },
        async exec(command) {
          await shop.cluster.exec(command);
          const { container, argv } = command;
          const failed = world.strikes('command exits with an error', 100, container);
          world.note(process.name, `runs ${argv.join(' ')} in ${container}`);
          oracle.ran({ claim: begun.get(container)?.claim, service: container, argv, failed });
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
            const stamp = stampIn(patch.operations);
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
