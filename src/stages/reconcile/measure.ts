import { incidentPathOf, recordPath } from '../../core/api/v1/paths.ts';
import type { Proposal } from '../../core/api/v1/proposal.ts';
import type { Replicas } from '../../core/api/v1/workload.ts';
import { messageOf } from '../../core/base/errors.ts';
import { present, unique } from '../../core/base/lists.ts';
import type { Time } from '../../core/base/time.ts';
import { effectsOf } from '../../core/edit/edit.ts';
import { findData } from '../../core/evidence/results.ts';
import { isHealthy } from '../../core/evidence/tools/workload.ts';
import type { FileChange } from '../../core/govern/decision.ts';
import { firing } from '../../core/incident/status.ts';
import { podCounts, readyShare, replicasOf } from '../../core/kinds/workload-state.ts';
import { callsAmong, servicesAround, type Surroundings } from '../../core/predict/reach.ts';
import type { RolloutState, Sample } from '../../core/predict/verification.ts';
import { viewOf } from '../../core/reason/investigation.ts';
import { changesByOthers } from '../../core/reconcile/changes.ts';
import { redactAndCap } from '../../core/redact/redact.ts';
import { readValues } from '../../runtime/metric-values.ts';
import { openToolbox } from '../../runtime/toolbox.ts';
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

/** Since when the records may lack the end of one of the incident's alerts. */
export async function backlogSince({ spool, health, incident }: Pass): Promise<Time | undefined> {
  const sources = unique(firing(incident).map(({ source }) => source));
  const times = present((await spool.backlog()).since, ...sources.map(health.unreadSince));
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** The files that have been written since the claim. */
export async function writtenSinceClaim(pass: ClaimedPass): Promise<FileChange[]> {
  const { git, commit } = pass.store.latest.snapshot;
  const { rules } = pass.execution.decision;
  const claimedOn = await git.readCommit(rules).then(
    () => rules,
    // A force push has taken that commit away, and another has brought the claim back.
    async () => {
      const restored = await commitThatAdded(git, commit, recordPath(pass.attempt, 'execution'));
      return (await git.readCommit(restored)).parents[0];
    },
  );
  return diffCommits(git, claimedOn, commit);
}

/** Limit: When a fix is judged, the journal is read for this many of the alerting services within its reach. */
const MAX_AROUND = 12;

/** What else has happened since the claim. It needs no forge, so that a fix is judged while that is down. */
export async function readSurroundings(pass: ClaimedPass): Promise<Surroundings> {
  const { environment, sources, attempt, execution } = pass;
  const [view, { config }] = [pass.store.latest, await pass.view.rules()];
  const changed = await writtenSinceClaim(pass);
  // Any that has closed since has changed.
  const incidents = await view.readableIncidents(
    new Set([
      ...(await view.openIncidents()).map(({ path }) => path),
      ...changed.flatMap(({ path }) => incidentPathOf(path) ?? []),
    ]),
  );
  const calls = callsAmong(incidents, config);
  const suspects = servicesAround(execution, { incidents, calls }).slice(0, MAX_AROUND);
  const tools = openToolbox(sources, config, { environment, snapshot: view.snapshot, incidents });
  const observations = await Promise.all(
    suspects.map(({ workload }) => tools.call('changes', workload)),
  );
  const investigation = { config, environment, signals: [], suspects, observations };
  const views = suspects.map((service) => viewOf(investigation, service));
  return { incidents, calls, changes: changesByOthers(views, execution, attempt.diagnosis) };
}
