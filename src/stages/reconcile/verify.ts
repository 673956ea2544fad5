import type { Outcome } from '../../core/api/v1/execution.ts';
import type { Time } from '../../core/base/time.ts';
import { recoveredAt } from '../../core/incident/status.ts';
import {
  isMiss,
  judgeSamples,
  sampleInterval,
  type Sample,
} from '../../core/predict/verification.ts';
import { describeStep } from '../../core/verbs/describe.ts';
import { syncWithin, withDoubt, type Marked } from './executors/executors.ts';
import type { Job, Reconciler } from './job.ts';
import { judge } from './judge.ts';
import { takeSample } from './measure.ts';

export interface Conclusion extends Outcome {
  /** Whether what was written is to be taken back. */
  takeBack: boolean;
}

/** Reads every write back and takes a sample. Returns how the claim ends, or when to look again. */
export async function verify(
  reconciler: Reconciler,
  job: Job,
  steps: Marked[],
  samples: Sample[],
): Promise<Omit<Conclusion, 'written'> | Time> {
  const { proposal, baseline } = job.execution;
  const at = reconciler.clock.now();
  const interval = sampleInterval(proposal.success);
  const due = (samples.at(-1)?.at ?? -Infinity) + interval;
  if (due > at) return due;

  const standings = await Promise.all(steps.map(({ hand }) => hand.standing('do')));
  const hadArrived = samples.some(({ progress }) => progress !== 'syncing');
  const lost = steps.find(
    ({ doneAt }, index) =>
      doneAt === undefined ||
      standings[index] === 'lost' ||
      (hadArrived && standings[index] === 'syncing'),
  );
  // Whoever changed it knows something that Pullcord does not, so it is never fought over.
  if (lost)
    return {
      at,
      result: 'overridden',
      reason: withDoubt(
        `someone else has changed what was written (${describeStep(lost.step)})`,
        lost,
      ),
      takeBack: false,
    };

  const sample = await takeSample(reconciler, proposal);
  samples.push(standings.includes('syncing') ? { ...sample, progress: 'syncing' } : sample);
  const finding = judgeSamples({
    criterion: proposal.success,
    baseline,
    writtenAt: Math.max(...steps.map(({ doneAt }) => doneAt ?? 0)),
    syncWithin: Math.max(...steps.map(({ step }) => syncWithin(step))),
    samples,
    watchedBefore: await reconciler.watched(job.claim, sample.at - (samples[0] ?? sample).at),
    recovered: recoveredAt(job.incident) !== undefined,
  });
  if (!finding) return at + interval;
  const { result, reason, measured } = finding;
  // A commit that never arrived must not be left to arrive some day, unwatched.
  const takeBack = result === 'failed' || (isMiss(result) && proposal.onMiss === 'undo');
  return { at, result, reason, measured, ...(await judge(reconciler, job, finding, at)), takeBack };
}
