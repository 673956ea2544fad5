import { LRUCache } from 'lru-cache';
import { recordPath } from '../../core/api/v1/paths.ts';
import { SECOND } from '../../core/base/time.ts';
import { needsReconciling, phaseOf, type Attempt } from '../../core/incident/fold.ts';
import { rulesFor } from '../../runtime/context.ts';
import { DONE, waitUntil, type Controller, type StepResult } from '../../runtime/queue.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { awaitMerge } from './authorise.ts';
import { claimMerged, endUnclaimed, type Seen } from './claim.ts';
import { executorFor } from './executors/executors.ts';
import { seenStamps } from './executors/seen.ts';
import { recordEnd } from './finish.ts';
import { stepsOf, type Reconciler, type ReconcilerPorts } from './job.ts';
import { held } from './kill-switch.ts';
import { resumeUndo, undoReverted } from './revert.ts';
import { NOT_AUTHENTIC, runClaim, type Notes } from './run.ts';
import { timeWatched } from './watched.ts';

const RETRY = 2 * SECOND;

/** Whether it has ended, and by its records has left something in place. */
function stands({ execution, merged, outcome, undo }: Attempt): boolean {
  const left = outcome?.result === 'unknown' || (outcome?.written ?? 0) > 0;
  return left && execution !== undefined && merged !== undefined && !undo;
}

/** Runs exactly what was merged, measures the result, and undoes. It never chooses an action. */
export function reconcile(ports: ReconcilerPorts): Controller {
  const reconciler: Reconciler = {
    ...ports,
    seen: seenStamps(ports),
    watched: timeWatched(ports.state),
    unrecorded: new LRUCache({ max: 1000 }),
  };
  const { environment, records, clock } = reconciler;
  const notes = new LRUCache<string, Notes>({ max: 1000, memoMethod: () => ({ samples: [] }) });

  async function start(snapshot: Snapshot, seen: Seen): Promise<StepResult> {
    const merge = await awaitMerge(
      reconciler,
      snapshot,
      seen.attempt,
      notes.memo(seen.attempt.path),
    );
    if (merge && 'kind' in merge) return merge;

    const claiming = merge
      ? await claimMerged(reconciler, snapshot, seen, merge)
      : await endUnclaimed(reconciler, seen, {
          result: 'blocked',
          reason: 'it reached the default branch without a merged pull request that added it',
        });
    if (claiming.kind === 'claimed')
      return runClaim(reconciler, claiming.job, notes.memo(claiming.job.claim), true);
    if (claiming.kind === 'stopped') return held(claiming.reason);
    if (claiming.kind === 'not-yet') return waitUntil(clock.now() + RETRY);
    return claiming.ending.result === 'dry-run'
      ? DONE
      : { kind: 'refused', reason: claiming.ending.reason };
  }

  async function advance(snapshot: Snapshot, seen: Seen): Promise<StepResult> {
    const { execution, claim } = seen.attempt;
    if (!execution || claim === undefined) return start(snapshot, seen);
    const job = { ...seen, execution, claim };
    const { path, mode } = execution.proposal;
    // A copy of a real claim has the real one's hash, and so would find its stamps.
    if (
      path !== recordPath(seen.attempt, 'proposal') ||
      execution.proposal.environment !== environment ||
      mode !== 'live'
    ) {
      const [at, reason] = [clock.now(), NOT_AUTHENTIC.reason];
      await recordEnd(reconciler, job, {
        outcome: { at, written: 0, ...NOT_AUTHENTIC },
        undo: { at, result: 'refused', reason, steps: [] },
      });
      return { kind: 'refused', reason };
    }
    if (stands(seen.attempt)) return resumeUndo(reconciler, job);
    return phaseOf(seen.attempt) === 'to-undo'
      ? undoReverted(reconciler, job)
      : runClaim(reconciler, job, notes.memo(claim), false);
  }

  /** Rules that cannot be read count as a kill switch, so no linked pull request is left to be merged. */
  async function pauseAll(seen: Seen): Promise<void> {
    const { execution, claim } = seen.attempt;
    if (!execution || claim === undefined || !needsReconciling(seen.attempt)) return;
    for (const claimed of stepsOf({ ...seen, execution, claim }))
      for (const direction of ['do', 'undo'] as const)
        await executorFor(reconciler, claimed).pause?.(direction);
  }

  return {
    name: 'reconcile',
    concurrency: 32,
    seesThrough: true,
    async step(path) {
      const snapshot = records.latest;
      const incident = await snapshot.incident(path);
      const due =
        incident?.opening.environment === environment
          ? incident.attempts.filter((attempt) => needsReconciling(attempt) || stands(attempt))
          : [];
      if (!incident || due.length === 0) return DONE;
      await rulesFor(snapshot, environment).catch(async (error: unknown) => {
        for (const attempt of due) await pauseAll({ incident, attempt });
        throw error;
      });

      // An undo must not wait behind another attempt's record, or behind its failure.
      const isUndo = (attempt: Attempt): number => Number(phaseOf(attempt) === 'to-undo');
      const results: StepResult[] = [];
      const errors: unknown[] = [];
      for (const attempt of due.reverse().sort((a, b) => isUndo(b) - isUndo(a)))
        await advance(snapshot, { incident, attempt }).then(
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
