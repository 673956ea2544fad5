import type { Outcome, Undo } from '../../core/api/v1/execution.ts';
import type { Step } from '../../core/api/v1/step.ts';
import { formatDuration, SECOND } from '../../core/base/time.ts';
import { reverse } from '../../core/edit/edit.ts';
import { describeStep } from '../../core/verbs/describe.ts';
import { undoMeans } from '../../core/verbs/steps.ts';
import { waitUntil, type StepResult } from '../../runtime/queue.ts';
import type { Write } from './executors/executor.ts';
import {
  countWritten,
  executorFor,
  readMarks,
  syncWithin,
  withDoubt,
  type Marked,
} from './executors/executors.ts';
import { noteOf } from './executors/note.ts';
import type { Job, Reconciler } from './job.ts';
import { held, writesStopped } from './kill-switch.ts';
import { readReplicas } from './measure.ts';

type Unwound = Omit<Undo, 'at'>;

/** Makes sure that no further step is ever written, and returns the steps as they then stand. */
export async function closeClaim(
  reconciler: Reconciler,
  job: Job,
  endingAfter: (written: number) => Outcome,
): Promise<Marked[]> {
  for (let cancelled = -1; ;) {
    const steps = await readMarks(reconciler, job);
    // Steps are written in order, so stopping the next one stops them all.
    const next = steps[countWritten(steps)];
    if (!next || next.index === cancelled) return steps;
    const note = await noteOf(reconciler, endingAfter(next.index));
    await executorFor(reconciler, { ...next, note }).cancel('do');
    cancelled = next.index;
  }
}

/** Checked before any is written, so that a refusal does not leave the action half undone. */
async function refusalOf(steps: Marked[]): Promise<string | undefined> {
  for (const { hand, step, doneAt } of steps.filter(({ undoneAt }) => undoneAt === undefined)) {
    const obstacle = await hand.obstacle('undo');
    // Read second, so that another replica's undo is not taken for someone's later change.
    const since = await hand.marks();
    if (since.undoneAt !== undefined) continue;
    if (since.gone === undefined && (doneAt ?? since.doneAt) === undefined)
      return `its target does not carry this claim's stamp (${describeStep(step)})`;
    if (obstacle !== undefined) return obstacle;
  }
  return undefined;
}

/**
 * Takes back the steps that were written, last first. Returns how that ended, or what it waits for.
 * `unknown` says that a command after them may have run too.
 */
export async function unwind(
  reconciler: Reconciler,
  written: Marked[],
  unknown = false,
): Promise<Unwound | StepResult> {
  const restorable = written.filter(({ step }) => undoMeans(step) === 'restores').reverse();
  const lasting = unknown
    ? 'its command may have run, and only a person can find that out'
    : written.some(({ step }) => undoMeans(step) === 'impossible') && 'its command has no reverse';
  const restored: Step[] = [];
  const refuse = (reason: string): Unwound => ({
    result: restored.length > 0 ? 'partly-undone' : 'refused',
    reason,
    steps: restored,
  });
  if (restorable.length === 0) {
    if (lasting) return refuse(lasting);
    return {
      result: 'nothing-to-undo',
      reason: written[0]
        ? `a ${written[0].step.verb} leaves nothing to undo`
        : 'nothing had been written',
      steps: [],
    };
  }

  const refusal = await refusalOf(restorable);
  for (const marked of restorable) {
    const { hand, step, doneAt, undoneAt } = marked;
    if (undoneAt === undefined) {
      const stopped = await writesStopped(reconciler);
      if (stopped !== undefined) {
        await hand.pause?.('undo');
        return held(stopped);
      }
      const write: Write =
        refusal === undefined ? await hand.write('undo') : { kind: 'changed', reason: refusal };
      if (write.kind === 'pending') return waitUntil(write.until);
      if (write.kind !== 'written') {
        // A refusal is final, so no other replica may go on with the undo once it is recorded.
        if (doneAt !== undefined) await hand.cancel('undo');
        const since = await hand.marks();
        if (since.undoneAt !== undefined) return waitUntil(reconciler.clock.now());
        const inDoubt = 'argv' in step && since.undoBegun && write.kind === 'changed';
        const reason = withDoubt(write.reason, { ...marked, ...since });
        return refuse(`${reason}${inDoubt ? '; its reverse was begun, and may have run' : ''}`);
      }
    }
    restored.push(reverse(step));
  }
  const reason = restored.map(describeStep).join('; ');
  return lasting ? refuse(`${reason}; ${lasting}`) : { result: 'undone', reason, steps: restored };
}

/** An undo that could not be finished is recorded at once. One that was is verified first. */
export function failedUndo(
  { clock }: Reconciler,
  unwound: Unwound | StepResult | undefined,
): Undo | undefined {
  const failed =
    unwound &&
    'result' in unwound &&
    (unwound.result === 'refused' || unwound.result === 'partly-undone');
  return failed ? { at: clock.now(), ...unwound } : undefined;
}

/** Waits until the cluster runs what it had before, for as long as the change itself was given. */
export async function verifyUndo(
  reconciler: Reconciler,
  job: Job,
  undo: Unwound,
): Promise<Unwound | StepResult> {
  if (undo.steps.length === 0) return undo;
  const { proposal } = job.execution;
  const undone = (await readMarks(reconciler, job)).filter(
    ({ doneAt, undoneAt, crowded }) => (doneAt !== undefined || crowded) && undoneAt !== undefined,
  );
  const standings = await Promise.all(undone.map(({ hand }) => hand.standing('undo')));
  const lost = undone[standings.indexOf('lost')];
  if (lost) {
    const since = lost.gone ?? 'someone has changed it again';
    return { ...undo, verified: false, reason: `${undo.reason}, but ${since} since` };
  }
  if (!standings.includes('syncing') && (await readReplicas(reconciler, proposal))?.rolledOut)
    return { ...undo, verified: true };

  const allowed =
    proposal.success.window + Math.max(0, ...undone.map(({ step }) => syncWithin(step)));
  const now = reconciler.clock.now();
  if (now < Math.max(0, ...undone.map(({ undoneAt = 0 }) => undoneAt)) + allowed)
    return waitUntil(now + Math.min(5 * SECOND, proposal.success.sustain));
  const advice =
    proposal.service.workload.kind === 'StatefulSet'
      ? '. A StatefulSet waits for a pod that is not ready, so delete any such pod'
      : '';
  return {
    ...undo,
    verified: false,
    reason: `${undo.reason}, but that had not rolled out after ${formatDuration(allowed)}${advice}`,
  };
}
