import { LRUCache } from 'lru-cache';
import { needsReconciling, phaseOf, type Attempt } from '../../core/incident/fold.ts';
import { mayHaveMove, nextMove } from '../../core/reconcile/next-move.ts';
import { learn, type Facts, type Memory } from '../../core/reconcile/state.ts';
import { DONE, waitUntil, type Controller, type StepResult } from '../../runtime/queue.ts';
import { withClaim, type Pass, type ReconcilerPorts } from './context.ts';
import { pauseLinkedPulls } from './executors/executors.ts';
import { stampCache, timeWatched } from './local-state.ts';
import { makeMove } from './moves.ts';

/** One pass over one attempt: decides, makes that move, and decides again on what it found. */
async function runPass(pass: Pass): Promise<StepResult> {
  const { environment, clock, memories, incident, attempt } = pass;
  for (let facts: Facts = { incident, attempt }; ;) {
    const memory = memories.memo(facts.attempt.claim ?? attempt.path);
    const move = nextMove({ ...facts, ...memory, environment, now: clock.now() });
    const found = await makeMove({ ...pass, ...facts }, move, memory);
    if ('kind' in found) return found;
    facts = learn(facts, found);
  }
}

/** Runs exactly what was merged, measures the result, and undoes. It never chooses an action. */
export function reconcile(ports: ReconcilerPorts): Controller {
  const reconciler = {
    ...ports,
    stampCache: stampCache(ports.state, ports),
    timeWatched: timeWatched(ports.state),
    memories: new LRUCache<string, Memory>({ max: 2000, memoMethod: () => ({ samples: [] }) }),
  };

  return {
    name: 'reconcile',
    concurrency: 32,
    seesThrough: true,
    async step(path) {
      const view = ports.store.latest;
      const incident = await view.incident(path);
      const due = incident?.attempts.filter(mayHaveMove) ?? [];
      if (!incident || due.length === 0) return DONE;
      const passOver = (attempt: Attempt): Pass => ({ ...reconciler, view, incident, attempt });
      // Rules that cannot be read count as a kill switch.
      await view.rules().catch(async (error: unknown) => {
        for (const attempt of due.filter(needsReconciling))
          if (attempt.execution) await pauseLinkedPulls(withClaim(passOver(attempt)));
        throw error;
      });

      // An undo must not wait behind another attempt's record, or behind its failure.
      const isUndo = (attempt: Attempt): number => Number(phaseOf(attempt) === 'to-undo');
      const results: StepResult[] = [];
      const errors: unknown[] = [];
      for (const attempt of due.reverse().sort((a, b) => isUndo(b) - isUndo(a)))
        await runPass(passOver(attempt)).then(
          (result) => results.push(result),
          (error: unknown) => errors.push(error),
        );
      const next = Math.min(
        ...results.map((result) => (result.kind === 'wait' ? result.until : Infinity)),
      );
      if (next < Infinity) return waitUntil(next);
      if (errors.length > 0) throw errors[0];
      return results.find(({ kind }) => kind !== 'done') ?? DONE;
    },
  };
}
