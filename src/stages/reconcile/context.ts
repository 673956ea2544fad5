import type { LRUCache } from 'lru-cache';
import type { Execution } from '../../core/api/v1/execution.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import type { Attempt, Incident } from '../../core/incident/fold.ts';
import type { JournalReader } from '../../core/journal/reader.ts';
import type { ClusterReader } from '../../core/kinds/cluster-reader.ts';
import type { Memory } from '../../core/reconcile/state.ts';
import type { ClusterWriter } from '../../ports/cluster-writer.ts';
import type { PullFinder, PullReader } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { ManifestWriter } from '../../ports/manifest-writer.ts';
import type { Spool } from '../../ports/spool.ts';
import type { Telemetry } from '../../ports/telemetry.ts';
import type { Context } from '../../runtime/context.ts';
import type { Health } from '../../runtime/health.ts';
import type { Sources } from '../../runtime/toolbox.ts';
import type { View } from '../../store/store.ts';
import type { StampCache, TimeWatched } from './local-state.ts';

/** What the reconciler works with. It is the only stage that holds a writer. */
export interface ReconcilerPorts extends Context {
  cluster: ClusterReader & ClusterWriter;
  manifests: ManifestWriter;
  forge: PullReader & PullFinder;
  telemetry: Telemetry;
  state: LocalState;
  /** Says whether the records have all the alerts that have come. */
  spool: Pick<Spool, 'backlog'>;
  health: Pick<Health, 'unreadSince'>;
  /** For what others have changed meanwhile. */
  sources: Sources;
  /** Where sealed values are found again. */
  journal?: JournalReader;
  /** Tells the journal that this object is about to be deleted, since the API server keeps no author of that. */
  deleting?: (uid: string) => void;
}

/** All that one pass over one attempt works with. */
export interface Pass extends ReconcilerPorts {
  stampCache: StampCache;
  timeWatched: TimeWatched;
  /** By the claim's hash, or by the attempt's path until it has one. */
  memories: LRUCache<string, Memory>;
  /** The commit at which the attempt was read. */
  view: View;
  incident: Incident;
  attempt: Attempt;
}

/** `claim` is the hash of the execution record. */
export type ClaimedPass = Pass & { execution: Execution; claim: Oid };

export function withClaim(pass: Pass): ClaimedPass {
  const { execution, claim, path } = pass.attempt;
  if (!execution || claim === undefined) throw new Error(`${path} has no claim.`);
  return { ...pass, execution, claim };
}
