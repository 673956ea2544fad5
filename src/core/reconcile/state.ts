import type { Execution, Outcome, OutcomeSummary, Undo } from '../api/v1/execution.ts';
import type { Oid } from '../api/v1/fields.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import type { Duration, Time } from '../base/time.ts';
import type { Case, Decision } from '../govern/decision.ts';
import type { Attempt, Incident } from '../incident/fold.ts';
import type { Surroundings } from '../predict/reach.ts';
import type { Sample } from '../predict/verification.ts';
import type { Conclusion, Progress, StepProgress } from './progress.ts';

// What the reconciler knows of an attempt, and the moves that it can make. A pass starts from the
// records, and each move adds to the state until one ends the pass. Reads are moves too, because
// their order is what keeps two replicas from misreading each other's work.

/** The merged pull request that added a proposal. */
export interface Merge extends Pick<Case, 'changes' | 'consent'> {
  number: number;
  commit: Oid;
}

export type Authorisation =
  | { kind: 'granted'; merge: Merge; proposal: Proposal; decision: Decision }
  /** The forge has yet to name the merge, another change holds the target, or the alerts have paused. */
  | { kind: 'pending'; until: Time }
  /** It has the proposal if that was in order, and only came too late. */
  | { kind: 'refused'; outcome: OutcomeSummary; proposal?: Proposal };

export type WriteResult =
  | { kind: 'written' }
  /** It is on its way, as a linked pull request or another replica's command is. */
  | { kind: 'pending'; until: Time }
  /** The target is not what the step was made against. */
  | { kind: 'changed'; reason: string }
  /** The cluster, the forge or the command said no. */
  | { kind: 'denied'; reason: string }
  /** A command, a creation or a deletion began, and nobody saw it end. */
  | { kind: 'unknown'; reason: string };

/** What became of a write: it is there, git has it but the cluster does not yet, or it is gone. */
export type ReadBack = 'holds' | 'syncing' | 'lost';

/** What a process keeps from one pass to the next. Losing it costs time, and never safety. */
export interface Memory {
  samples: Sample[];
  /** Since when the forge has named no pull request for the proposal. */
  mergeMissingSince?: Time;
  /** How the claim ended, until that is on record. */
  conclusion?: Conclusion;
  /** How its undo ended, until that is on record. */
  undo?: Undo;
  /** The undo waits only for its record, so an older change to the same target need not wait for it. */
  undoIsOver?: boolean;
}

/** What this pass has found out. `undefined` is not read yet, and `null` is read and not there. */
export interface Facts {
  incident: Incident;
  attempt: Attempt;

  /** Why nothing may be written. Once it is found, it holds for the rest of the pass. */
  killSwitch?: string | null;
  /** Nobody is known to have engaged it, so it holds a fix back and does not end it. */
  switchUnreadable?: boolean;
  /** The very last move found the kill switch off. */
  mayWrite?: boolean;
  paused?: boolean;

  authorisation?: Authorisation;
  claimIsLost?: boolean;
  /** The criterion's measure before the change. */
  baseline?: number | null;
  /** Why one of the steps can no longer be written. */
  obstacle?: string | null;
  rehearsal?: OutcomeSummary;
  /** This very pass pushed the claim, so there is no need to doubt it. */
  justClaimed?: boolean;

  steps?: StepProgress[];
  /** Whether a fetch found other records for the attempt than those that this pass began with. */
  outdated?: boolean;
  /** Whether a reconciler could have made the claim. */
  authentic?: boolean;
  /** One for each step that was asked about. */
  readBack?: ReadBack[];
  write?: WriteResult;
  /** How long earlier processes watched the change. It comes with this pass's sample. */
  watchedBefore?: Duration;
  surroundings?: Surroundings;
  /** The outcomes that the stamps of undos and cancellations carry. */
  savedOutcomes?: Outcome[];
  /** The index of the step that was last cancelled. */
  cancelled?: number;

  /** Whether a later change to the same target has yet to be undone. */
  behindLaterUndo?: boolean;
  undoObstacle?: string | null;
  /** By the step's index. */
  undoWrites?: Record<number, WriteResult>;
  /** What a step's target said once its undo had been refused. */
  afterRefusal?: Progress;
  /** What has become of each undone step, and whether the workload's pods have followed. */
  undoRollout?: { steps: (StepProgress & { readBack: ReadBack })[]; rolledOut: boolean };
}

export interface State extends Facts, Memory {
  now: Time;
  environment: string;
}

/** The state of a claim whose stamps have been read. */
export type ClaimState = State & { execution: Execution; steps: StepProgress[] };

export interface FinalRecords {
  outcome?: Outcome;
  /** Removes the proposal, as `git revert` would. `done` says that the undo has already been written. */
  revert?: 'due' | 'done';
  undo?: Undo;
}

export type Move =
  | { kind: 'authorise' }
  // Before the claim. None of these changes a target.
  | { kind: 'look-for-lost-claim'; proposal: Proposal }
  /** Reads the kill switch, the baseline and every target, all at once. */
  | { kind: 'check-targets'; proposal: Proposal }
  | { kind: 'rehearse'; proposal: Proposal }
  | { kind: 'claim'; merge: Merge; baseline: number | null; rehearsal?: OutcomeSummary }
  | { kind: 'record-unclaimed'; outcome: OutcomeSummary }
  // These only read.
  | { kind: 'read-kill-switch' }
  | { kind: 'read-stamps' }
  | { kind: 'fetch-records' }
  | { kind: 'authenticate' }
  | { kind: 'read-back'; steps: StepProgress[] }
  | { kind: 'sample'; syncing: boolean }
  | { kind: 'read-surroundings' }
  | { kind: 'read-saved-outcomes' }
  | { kind: 'look-for-later-undo' }
  | { kind: 'check-undo'; steps: StepProgress[] }
  | { kind: 'read-undo-rollout' }
  // These change a target. A stamp carries `because`, for whichever replica gets to record it.
  | { kind: 'write'; index: number }
  | { kind: 'cancel'; index: number; because: Outcome }
  | { kind: 'undo'; index: number; because?: Outcome }
  // These only ever keep something from happening.
  | { kind: 'await-end'; index: number }
  | { kind: 'refuse-undo'; index: number; because?: Outcome; stamp: boolean }
  | { kind: 'pause-linked-pulls' }
  // This keeps a conclusion in memory, and has the stamps read again.
  | { kind: 'conclude'; conclusion: Conclusion }
  // These end the pass.
  | { kind: 'drop-conclusion' }
  | ({ kind: 'record'; refusal?: string; undoIsOver?: boolean } & FinalRecords)
  | { kind: 'record-undo'; undo: Undo }
  | { kind: 'wait'; until: Time }
  | { kind: 'stalled'; reason: string }
  | { kind: 'done' };

export function wait(until: Time): Move {
  return { kind: 'wait', until };
}

export function stalledBy(killSwitch: string): Move & { kind: 'stalled' } {
  return { kind: 'stalled', reason: `${killSwitch}, so nothing is written or undone.` };
}

/** A linked pull request cannot be left to wait under the kill switch, since someone else could merge it. */
export function unlessKillSwitch({ killSwitch, mayWrite, paused }: State, move: Move): Move {
  if (killSwitch) return paused ? stalledBy(killSwitch) : { kind: 'pause-linked-pulls' };
  return mayWrite ? move : { kind: 'read-kill-switch' };
}

/** A look at the kill switch is good for the next move only. */
export function learn(known: Facts, found: Partial<Facts>): Facts {
  return { ...known, mayWrite: false, ...found };
}
