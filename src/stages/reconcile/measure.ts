import { incidentPathOf, recordPath } from '../../core/api/v1/paths.ts';
import type { Proposal } from '../../core/api/v1/proposal.ts';
import type { Replicas } from '../../core/api/v1/workload.ts';
import { messageOf } from '../../core/base/errors.ts';
import { effectsOf } from '../../core/edit/edit.ts';
import { findData } from '../../core/evidence/results.ts';
import { isHealthy } from '../../core/evidence/tools/workload.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { podCounts, readyShare, replicasOf } from '../../core/kinds/workload-state.ts';
import type { RolloutState, Sample } from '../../core/predict/verification.ts';
import { redactAndCap } from '../../core/redact/redact.ts';
import { readValues } from '../../runtime/metric-values.ts';
import { commitThatAdded, diffCommits } from '../../store/git/tree.ts';
import type { ClaimedPass, Pass } from './context.ts';

function progressOf(replicas: Replicas | undefined, { steps }: Proposal): RolloutState {
  // An autoscaler takes a moment to act on its new bounds.
  const unbounded = steps.flatMap(effectsOf).some(({ path: [, field], after }) => {
    const wanted = replicas?.wanted ?? 0;
    return (
      (field === 'minReplicas' && wanted < Number(after)) ||
      (field === 'maxReplicas' && wanted > Number(after))
    );
  });
  if (!replicas?.rolledOut || unbounded) return 'rolling';
  return replicas.ready >= replicas.wanted ? 'live' : 'rolled-out';
}

/** One reading of the success criterion. A source that fails gives no value, never a zero. */
export async function takeSample(pass: Pass, proposal: Proposal): Promise<Sample> {
  const { cluster, telemetry, clock, log } = pass;
  const { query } = proposal.success;
  const at = clock.now();
  const { workload } = proposal.service;
  const object = await cluster.get(workload);
  const replicas = object && replicasOf(workload.kind, object);
  const pods = object && {
    ready: replicas?.ready ?? 0,
    updated: podCounts(workload.kind, object).updated,
  };
  const sample = { at, progress: progressOf(replicas, proposal), pods };
  if (!query) return { ...sample, value: replicas ? readyShare(replicas) : null };
  try {
    const [value = null] = await readValues(telemetry, query.promql, at);
    return { ...sample, value };
  } catch (error) {
    log.warn(
      { query: query.name, reason: (await redactAndCap(messageOf(error))).value },
      'a success query failed',
    );
    return { ...sample, value: null };
  }
}

/**
 * The measure before the change. Where the incident was diagnosed with every pod ready, one that
 * happens not to be now is no part of it, and its getting ready must not pass for the cure.
 */
export async function takeBaseline(pass: Pass, proposal: Proposal): Promise<number | null> {
  const { service, success } = proposal;
  const state = findData(pass.attempt.diagnosis?.observations ?? [], 'workload', service.workload);
  if (!success.query && state && isHealthy(state)) return 1;
  return (await takeSample(pass, proposal)).value;
}

/** Those that are open, and those that have changed since the claim, as any that has closed has. */
export async function incidentsSinceClaim(pass: ClaimedPass): Promise<Incident[]> {
  const { attempt, execution } = pass;
  const view = pass.store.latest;
  const { git, commit } = view.snapshot;
  const { rules } = execution.decision;
  // Once a force push has taken away the commit that the claim was made on, the one that brought it back.
  const claimedOn = await git.readCommit(rules).then(
    () => rules,
    () => commitThatAdded(git, commit, recordPath(attempt, 'execution')),
  );
  const changed = await diffCommits(git, claimedOn, commit);
  return view.readableIncidents(
    new Set([
      ...(await view.openIncidents()).map(({ path }) => path),
      ...changed.flatMap(({ path }) => incidentPathOf(path) ?? []),
    ]),
  );
}
