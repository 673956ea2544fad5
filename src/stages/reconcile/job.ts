import type { LRUCache } from 'lru-cache';
import type { Execution, Undo } from '../../core/api/v1/execution.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import type { Step } from '../../core/api/v1/step.ts';
import type { Time } from '../../core/base/time.ts';
import type { Attempt, Incident } from '../../core/incident/fold.ts';
import type { ClusterReader } from '../../core/kinds/cluster-reader.ts';
import type { ClusterWriter } from '../../ports/cluster-writer.ts';
import type { PullFinder, PullReader } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { ManifestWriter } from '../../ports/manifest-writer.ts';
import type { Telemetry } from '../../ports/telemetry.ts';
import type { Context } from '../../runtime/context.ts';
import type { SeenStamps } from './executors/seen.ts';
import type { TimeWatched } from './watched.ts';

/** What the reconciler works with. It is the only stage that holds a writer. */
export interface ReconcilerPorts extends Context {
  cluster: ClusterReader & ClusterWriter;
  manifests: ManifestWriter;
  forge: PullReader & PullFinder;
  telemetry: Telemetry;
  state: LocalState;
}

export interface Reconciler extends ReconcilerPorts {
  seen: SeenStamps;
  watched: TimeWatched;
  /** By claim, the undos that are over and wait only for their records. */
  unrecorded: LRUCache<Oid, { verified?: Undo }>;
}

/** An attempt that has been claimed. */
export interface Job {
  incident: Incident;
  attempt: Attempt;
  execution: Execution;
  claim: Oid;
  /** How it has ended, for the stamps of what takes it back. */
  note?: string;
}

/** One step of one claim. */
export interface Claimed<S extends Step = Step> {
  step: S;
  index: number;
  claim: Oid;
  claimedAt: Time;
  incident: Incident;
  attempt: number;
  /** The one that approved it. */
  pullRequest: number;
  note?: string;
}

export function stepsOf({ incident, attempt, execution, claim, note }: Job): Claimed[] {
  return execution.steps.map((step, index) => ({
    step,
    index,
    claim,
    claimedAt: execution.at,
    incident,
    attempt: attempt.number,
    pullRequest: execution.pullRequest,
    note,
  }));
}
