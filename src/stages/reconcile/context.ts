import type { LRUCache } from 'lru-cache';
import type { Execution } from '../../core/api/v1/execution.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import type { Attempt, Incident } from '../../core/incident/fold.ts';
import type { ClusterReader } from '../../core/kinds/cluster-reader.ts';
import type { Memory } from '../../core/reconcile/state.ts';
import type { ClusterWriter } from '../../ports/cluster-writer.ts';
import type { PullFinder, PullReader } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { ManifestWriter } from '../../ports/manifest-writer.ts';
import type { Telemetry } from '../../ports/telemetry.ts';
import type { Context } from '../../runtime/context.ts';
import type { StampCache, TimeWatched } from './local-state.ts';

/** What the reconciler works with. It is the only stage that holds a writer. */
export interface ReconcilerPorts extends Context {
  cluster: ClusterReader & ClusterWriter;
  manifests: ManifestWriter;
  forge: PullReader & PullFinder;
  telemetry: Telemetry;
  state: LocalState;
}

export interface Reconciler extends ReconcilerPorts {
  stampCache: StampCache;
  timeWatched: TimeWatched;
  /** By the claim's hash, or by the attempt's path until it has one. */
  memories: LRUCache<string, Memory>;
}

export interface AttemptIn {
  incident: Incident;
  attempt: Attempt;
}

export interface ClaimedAttempt extends AttemptIn {
  execution: Execution;
  /** The hash of its execution record. */
  claim: Oid;
}

export function claimedAttempt({ incident, attempt }: AttemptIn): ClaimedAttempt | undefined {
  const { execution, claim } = attempt;
  return execution && claim !== undefined ? { incident, attempt, execution, claim } : undefined;
}
