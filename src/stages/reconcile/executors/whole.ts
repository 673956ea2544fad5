import type { ObjectEdit } from '../../../core/api/v1/step.ts';
import { same, type Json } from '../../../core/base/json.ts';
import { MINUTE } from '../../../core/base/time.ts';
import { buildsOn, wholeChange } from '../../../core/edit/edit.ts';
import { hasSealed } from '../../../core/edit/sealed.ts';
import {
  operationsToStamp,
  stampName,
  stampsOn,
  type Direction,
} from '../../../core/edit/stamp.ts';
import { contains, patched } from '../../../core/edit/swap.ts';
import { authoredOf } from '../../../core/journal/authored.ts';
import { describeRef, type KubeObject } from '../../../core/kinds/objects.ts';
import { beginFirst, type Call } from './begun.ts';
import type { Executor, StepContext } from './executor.ts';
import { newObjection } from './patched.ts';
import { goneReason, MAX_CONFLICTS, stamper } from './stamped.ts';
import { sealedReason, unsealedEdits } from './unseal.ts';

/** The API server gives up on a request after this long. */
const REQUEST_TIMEOUT = MINUTE;

/**
 * Creates or deletes an object. The name alone cannot say whether that has been done, since someone
 * may have deleted it again. So the stamps go on the anchor, and what is created carries a copy.
 */
export function wholeExecutor(context: StepContext<ObjectEdit>): Executor {
  const { cluster, clock, step, steps, claim, index } = context;
  const { target, anchor = target } = step;
  const stamps = stamper(context, anchor);
  const name = describeRef(target);
  const sealed = hasSealed(step);
  const creatingWay: Direction = wholeChange(step) === 'create' ? 'do' : 'undo';
  const stamp = stampName(claim, index, creatingWay);

  const isCreated = (live?: KubeObject): boolean => !!live && stampsOn(live.metadata).has(stamp);

  /** The one that the step deletes, or that it created. */
  async function readDoomed(): Promise<KubeObject | undefined> {
    const live = await cluster.get(target);
    const isIt = creatingWay === 'do' ? isCreated(live) : live?.metadata.uid === target.uid;
    return isIt && !live?.metadata.deletionTimestamp ? live : undefined;
  }

  /** Only what people write, and under the target's name, whatever else the record holds. */
  async function authored(live?: KubeObject): Promise<Json> {
    const [edit] = await unsealedEdits(context, live);
    const value = (edit?.before ?? edit?.after) as unknown as KubeObject;
    const metadata = { ...value.metadata, name: target.name, namespace: target.namespace };
    return authoredOf(target.kind, { ...value, metadata }) ?? null;
  }

  async function prepareCreation(): Promise<Call | string> {
    const live = await cluster.get(target);
    const taken = `someone has since created ${name}`;
    if (live) return live.metadata.deletionTimestamp ? `${name} is still being deleted` : taken;
    const wanted = await authored();
    if (wanted === null) return `${name} is not one that people write`;
    if (hasSealed(wanted)) return sealedReason(step);
    return {
      async make(dryRun) {
        const stamping = operationsToStamp(wanted as unknown as KubeObject, stamp, {
          at: clock.now(),
        });
        const object = patched(wanted, stamping);
        const result = await cluster.create({ target, object, dryRun, sealed });
        return result === 'conflict' ? taken : undefined;
      },
    };
  }

  /** The very version that may be deleted, or why there is none. */
  async function deletable(direction: Direction): Promise<KubeObject | string> {
    const live = await readDoomed();
    if (!live) return goneReason(target);
    const wanted = await authored(live);
    if (hasSealed(wanted)) return sealedReason(step);
    if (!same(authoredOf(target.kind, live), wanted)) return `someone has since changed ${name}`;
    const { finalizers = [] } = live.metadata as { finalizers?: string[] };
    if (direction === 'do' && finalizers.length > 0)
      return `${name} has a finalizer, so deleting it would clear up what Pullcord cannot put back. Delete it by hand`;
    return (await newObjection(cluster, step, live, direction)) ?? live;
  }

  async function prepareDeletion(direction: Direction): Promise<Call | string> {
    const first = await deletable(direction);
    if (typeof first === 'string') return first;
    return {
      // A conflict has deleted nothing, and is mostly a controller's new status.
      async make(dryRun) {
        for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
          const live = tries === 0 ? first : await deletable(direction);
          if (typeof live === 'string') return live;
          const { uid, resourceVersion } = live.metadata;
          const deletion = { target, expect: { uid, resourceVersion }, dryRun, sealed };
          if (!dryRun) context.deleting?.(uid);
          if ((await cluster.delete(deletion)) === 'applied') return undefined;
        }
        return `${name} changed under ${MAX_CONFLICTS} writes in a row`;
      },
    };
  }

  return {
    ...stamps,
    ...beginFirst(context, stamps, {
      name: (direction) => (direction === creatingWay ? 'its creation' : 'its deletion'),
      timeout: REQUEST_TIMEOUT,
      async prepare({ object }, direction) {
        if (!object) return goneReason(anchor);
        return direction === creatingWay ? prepareCreation() : prepareDeletion(direction);
      },
      // If Pullcord is cut off in a deletion, and someone else then deletes the object, that counts as Pullcord's.
      shows: async (direction) =>
        direction === creatingWay ? isCreated(await cluster.get(target)) : !(await readDoomed()),
    }),
    async readBack(direction) {
      // The step that came after it answers for the object now.
      const others = direction === 'do' ? steps.slice(index + 1) : steps.slice(0, index);
      if (others.some((other) => buildsOn(other, step))) return 'holds';
      const live = await cluster.get(target);
      if (!live || live.metadata.deletionTimestamp)
        return direction === creatingWay ? 'lost' : 'holds';
      if (direction !== creatingWay || !isCreated(live)) return 'lost';
      // Admission may have added to it.
      const wanted = await authored(live);
      return hasSealed(wanted) || contains(authoredOf(target.kind, live), wanted)
        ? 'holds'
        : 'lost';
    },
  };
}
