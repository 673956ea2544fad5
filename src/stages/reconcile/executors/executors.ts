import type { Step } from '../../../core/api/v1/step.ts';
import type { Duration } from '../../../core/base/time.ts';
import { stepsOf, type Claimed, type Job, type Reconciler } from '../job.ts';
import { clusterExecutor } from './cluster.ts';
import { execExecutor } from './exec.ts';
import type { Executor, Marks } from './executor.ts';
import { gitExecutor } from './git.ts';

export function executorFor(reconciler: Reconciler, claimed: Claimed): Executor {
  const { step } = claimed;
  if ('argv' in step) return execExecutor(reconciler, { ...claimed, step });
  return 'files' in step
    ? gitExecutor(reconciler, { ...claimed, step })
    : clusterExecutor(reconciler, { ...claimed, step });
}

/** A step, with what its target says of it. */
export interface Marked extends Claimed, Marks {
  hand: Executor;
}

export async function readMarks(reconciler: Reconciler, job: Job): Promise<Marked[]> {
  const read = (): Promise<Marked[]> =>
    Promise.all(
      stepsOf(job).map(async (claimed) => {
        const hand = executorFor(reconciler, claimed);
        return { ...claimed, hand, ...(await hand.marks()) };
      }),
    );
  const steps = await read();
  // Targets answer at different moments, so a gap may only mean that another replica wrote meanwhile.
  const hasGap = steps.slice(0, countWritten(steps)).some(({ doneAt }) => doneAt === undefined);
  return hasGap ? read() : steps;
}

/** Steps are written in order, so the last that is stamped says how many were. */
export function countWritten(steps: Marked[]): number {
  return steps.findLastIndex(({ doneAt }) => doneAt !== undefined) + 1;
}

/** The command that comes next, if it was begun and has not been stamped as over. It may yet be running. */
export function openCommand(steps: Marked[]): Marked | undefined {
  const next = steps[countWritten(steps)];
  return next && 'argv' in next.step && next.begun && next.undoneAt === undefined
    ? next
    : undefined;
}

/** A record counts the writes that were seen, and owns up where a target took its stamps with it. */
export function withDoubt(reason: string, unseen: Marked | undefined): string {
  if (unseen?.gone === undefined) return reason;
  const said = reason.includes(unseen.gone) ? reason : `${reason}; ${unseen.gone}`;
  return `${said}, so a last write that Pullcord had yet to see there is not counted`;
}

export function isTakenBack(steps: Marked[]): boolean {
  return steps.some(({ undoneAt, undoBegun }) => undoneAt !== undefined || undoBegun === true);
}

/** Only a claim that was real can have left a stamp, since the stamp holds its hash. */
export function isStamped(steps: Marked[]): boolean {
  return steps.some(
    ({ step, doneAt, undoneAt, begun }) =>
      (doneAt ?? undoneAt) !== undefined || (begun === true && 'argv' in step),
  );
}

export function syncWithin(step: Step): Duration {
  return 'files' in step ? step.manifests.syncWithin : 0;
}
