import { createHmac, randomBytes } from 'node:crypto';
import { stateInMemory } from '../../src/adapters/memory/local-state.ts';
import { authoredOf } from '../../src/core/journal/authored.ts';
import { executorFor } from '../../src/stages/reconcile/executors/executors.ts';
import { stampCache } from '../../src/stages/reconcile/local-state.ts';

export const hashWith = (key) => (text) => createHmac('sha256', key).update(text).digest('hex');
export const sealed = (text) => ({ $sealed: hashWith('key')(text) });

/** A journal in which `target` has had these texts. */
export const journalWith = (target, texts, key = 'key') => ({
  hash: hashWith(key),
  objects: async () => [],
  entries: async () =>
    texts.map((before) => ({ target, edits: [{ path: ['data'], before, after: null }] })),
});

export async function identified(cluster, ref) {
  return { ...ref, uid: (await cluster.get(ref)).metadata.uid };
}

export const authored = async (cluster, ref) => authoredOf(ref.kind, await cluster.get(ref));

export const edit = (target, ...edits) => ({ verb: 'restore', target, edits });
export const whole = (target, anchor, before, after) => ({
  ...edit(target, { path: [], before, after }),
  anchor,
});

/** Gives a function that starts a replica, with an empty state folder, and gives its executor for each step. */
export function claimOf(steps, ports) {
  const [claim, claimedAt] = [randomBytes(20).toString('hex'), ports.clock.now()];
  return (overrides) => {
    const context = { ...ports, ...overrides, claim, claimedAt, steps };
    context.store = { redact: async (text) => text };
    context.stampCache = stampCache(stateInMemory(), context);
    return steps.map((step, index) => executorFor({ ...context, step, index }));
  };
}
