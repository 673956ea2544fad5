import { same } from '../../core/base/json.ts';
import { formatDuration, HOUR, SECOND, type Time } from '../../core/base/time.ts';
import { attemptOf } from '../../core/incident/fold.ts';
import type { Sample } from '../../core/predict/verification.ts';
import { waitUntil, type StepResult } from '../../runtime/queue.ts';
import { authorise, awaitMerge, isAuthentic, type Ending } from './authorise.ts';
import { conclude, notedOutcome } from './conclude.ts';
import { failedStep } from './executors/executor.ts';
import {
  countWritten,
  executorFor,
  isStamped,
  isTakenBack,
  openCommand,
  readMarks,
  syncWithin,
  type Marked,
} from './executors/executors.ts';
import { recordEnd } from './finish.ts';
import { stepsOf, type Job, type Reconciler } from './job.ts';
import { held, writesStopped } from './kill-switch.ts';
import { verify, type Conclusion } from './verify.ts';

/** What this process has seen of a merge or a running claim. Losing it costs time, and never safety. */
export interface Notes {
  samples: Sample[];
  /** Since when the forge has named no pull request for its proposal. */
  missingSince?: Time;
  /** How it ended, while that has yet to reach git. */
  conclusion?: Conclusion;
}

export const NOT_AUTHENTIC: Ending = {
  result: 'blocked',
  reason: 'no merged and approved pull request stands behind its execution record',
};

const WAIT = 5 * SECOND;

/** A claim that nothing has been written for is trusted no more than a merge is. */
async function reauthorise(
  reconciler: Reconciler,
  { incident, attempt }: Job,
  notes: Notes,
): Promise<Ending | StepResult | undefined> {
  const { records, clock } = reconciler;
  const merge = await awaitMerge(reconciler, records.latest, attempt, notes);
  if (!merge)
    return { result: 'blocked', reason: 'its proposal is no longer the one that was merged' };
  if ('kind' in merge) return merge;
  const authority = await authorise(
    reconciler,
    records.latest,
    incident,
    attempt,
    merge,
    clock.now(),
  );
  if (authority.kind === 'held') return waitUntil(clock.now() + WAIT);
  return authority.kind === 'refused' ? authority.ending : undefined;
}

/** A step waits until the one before it has reached the cluster: a restart must find its new config there. */
async function awaitArrival(
  { clock }: Reconciler,
  { hand, step, doneAt = 0 }: Marked,
): Promise<Ending | StepResult | undefined> {
  const standing = await hand.standing('do');
  if (standing === 'holds') return undefined;
  if (standing === 'lost')
    return { result: 'failed', reason: 'someone changed what an earlier step had written' };
  if (clock.now() < doneAt + syncWithin(step)) return waitUntil(clock.now() + WAIT);
  return {
    result: 'failed',
    reason: `its commit had not reached the cluster after ${formatDuration(syncWithin(step))}`,
  };
}

/** A linked pull request cannot be left to wait, since someone else could merge it. */
function underSwitch(stopped: string, next: Marked | undefined): Ending | StepResult {
  return next?.begun
    ? { result: 'blocked', reason: `${stopped}, so its linked pull request was closed` }
    : held(stopped);
}

async function writeNext(
  reconciler: Reconciler,
  job: Job,
  steps: Marked[],
): Promise<Ending | StepResult> {
  const { clock } = reconciler;
  const index = countWritten(steps);
  const [previous, next] = [steps[index - 1], steps[index]];
  if (!next) return waitUntil(clock.now());

  // A command that has begun is past stopping, and only has to be waited for.
  if (!openCommand(steps)) {
    const stopped = await writesStopped(reconciler);
    if (stopped !== undefined) return underSwitch(stopped, next);
    if (clock.now() >= job.execution.proposal.expiresAt)
      return {
        result: index === 0 ? 'stale' : 'failed',
        reason: `it expired before step ${index + 1} was written`,
      };
    const waiting = previous && (await awaitArrival(reconciler, previous));
    if (waiting) return waiting;
  }

  const write = await next.hand.write('do');
  switch (write.kind) {
    case 'written':
      reconciler.log.info({ attempt: job.attempt.path, step: index + 1 }, 'wrote a step');
      return waitUntil(clock.now());
    case 'pending':
      return waitUntil(write.until);
    case 'changed':
      return { result: index === 0 ? 'stale' : 'failed', reason: write.reason };
    case 'denied':
      return failedStep(index, write.reason);
    case 'unknown':
      return { result: 'unknown', reason: `step ${index + 1}: ${write.reason}` };
  }
}

async function advance(
  reconciler: Reconciler,
  job: Job,
  steps: Marked[],
  notes: Notes,
  fresh: boolean,
): Promise<Omit<Conclusion, 'written'> | Ending | StepResult> {
  if (openCommand(steps)) return writeNext(reconciler, job, steps);
  const complete = countWritten(steps) === steps.length;
  if (isTakenBack(steps)) {
    return {
      result: complete ? 'no-effect' : 'failed',
      reason: 'Pullcord took it back, and its note of why is gone',
    };
  }
  if (complete) {
    const next = await verify(reconciler, job, steps, notes.samples);
    return typeof next === 'number' ? waitUntil(next) : next;
  }
  const stopped = fresh ? undefined : await writesStopped(reconciler);
  if (stopped !== undefined) return underSwitch(stopped, steps[countWritten(steps)]);
  return (
    (fresh || isStamped(steps) ? undefined : await reauthorise(reconciler, job, notes)) ??
    writeNext(reconciler, job, steps)
  );
}

/**
 * Whether a verification has gone unwatched for so long that another replica may have ended it well,
 * and today's readings would say nothing of the fix.
 */
function wasAway({ execution }: Job, steps: Marked[], { samples }: Notes, now: Time): boolean {
  const writtenAt = Math.max(...steps.map(({ doneAt }) => doneAt ?? Infinity));
  const dueAt = writtenAt + execution.proposal.success.window;
  return now > Math.max(dueAt, samples.at(-1)?.at ?? 0) + HOUR;
}

/** Takes a claim from its first write to its outcome. `fresh` means that this very step pushed it. */
export async function runClaim(
  reconciler: Reconciler,
  job: Job,
  notes: Notes,
  fresh: boolean,
): Promise<StepResult> {
  const { forge, records, clock } = reconciler;
  if (!notes.conclusion) {
    const steps = fresh
      ? stepsOf(job).map((claimed) => ({ ...claimed, hand: executorFor(reconciler, claimed) }))
      : await readMarks(reconciler, job);
    const isUnproven = !fresh && !isStamped(steps);
    if (isUnproven || wasAway(job, steps, notes, clock.now())) {
      const latest = await records.sync();
      // What has come in may be a revert, or another replica's outcome.
      if (
        !same(attemptOf(await latest.incident(job.incident.path), job.attempt.number), job.attempt)
      )
        return waitUntil(clock.now());
      if (isUnproven && !(await isAuthentic(forge, latest, job.attempt, job.execution))) {
        await recordEnd(reconciler, job, {
          outcome: { at: clock.now(), written: 0, ...NOT_AUTHENTIC },
        });
        return { kind: 'refused', reason: NOT_AUTHENTIC.reason };
      }
    }
    const next = await advance(reconciler, job, steps, notes, fresh);
    if ('kind' in next) return next;
    const written = 'takeBack' in next ? steps.length : countWritten(steps);
    // What an unknown command did is for a person to find out, so nothing is taken back around it.
    const found = { at: clock.now(), written, takeBack: next.result !== 'unknown', ...next };
    const noted = fresh ? undefined : await notedOutcome(steps);
    notes.conclusion = noted ? { ...noted, takeBack: true } : found;
  }
  const concluded = await conclude(reconciler, job, notes.conclusion);
  if (concluded !== 'overtaken') return concluded;
  notes.conclusion = undefined;
  return waitUntil(clock.now());
}
