import type { WorkloadRef } from '../api/v1/refs.ts';
import { unique } from '../base/lists.ts';
import { MINUTE, SECOND, type Time } from '../base/time.ts';
import type { ClusterReader } from '../kinds/cluster-reader.ts';
import {
  createdAt,
  isReady,
  podProblems,
  readinessChangedAt,
  type Pod,
} from '../kinds/definitions/pod.ts';
import { podsOf } from '../kinds/family.ts';
import { referencedBy } from '../redact/secret-references.ts';
import type { Baseline } from './baseline.ts';
import { logBefore } from './log-past.ts';
import { groupLogs } from './log-patterns.ts';
import { tallyLogs } from './log-rates.ts';
import { logsWithin, readLogs } from './read-logs.ts';

const limitBytes = 64 * 1024;

/** Times in a pod's status are whole seconds, and a node's clock may be a little off. */
const SLACK = SECOND;
/** So soon after a change, a problem in an older pod is not of its making. */
const PROMPT = 10 * SECOND;

/** A baseline, and each look after a change, reads the logs of a workload's oldest pod and of its newest. */
export function oldestAndNewest(pods: Pod[]): Pod[] {
  const byAge = pods.toSorted((a, b) => createdAt(a) - createdAt(b));
  return unique([...byAge.slice(0, 1), ...byAge.slice(-1)]);
}

/** `pods` were made before `at`, and are as they are `now`. One that is on its way out still counts. */
function podsBefore(pods: Pod[], at: Time, now: Time): Pick<Baseline, 'pods' | 'startup'> {
  if (pods.length === 0) return {};
  const ready = pods.filter((pod) => {
    const changedAt = readinessChangedAt(pod);
    return isReady(pod) ? changedAt <= at : changedAt >= at - SLACK && changedAt > createdAt(pod);
  });
  const problems = pods
    .filter((pod) => now < at + PROMPT || !ready.includes(pod))
    .map((pod) => ({ ...pod, metadata: { ...pod.metadata, deletionTimestamp: undefined } }))
    .flatMap((pod) => podProblems(pod, now).map(({ problem }) => problem));
  const startups = ready.filter(isReady).map((pod) => readinessChangedAt(pod) - createdAt(pod));
  return {
    pods: { total: pods.length, ready: ready.length, problems: unique(problems) },
    // A pod that was once unready for a moment seems to have taken all that time.
    startup: startups.length > 0 ? Math.min(...startups) : undefined,
  };
}

/** What the service was like before `at`, from the pods that it had then and that are still there. */
export async function readBaseline(
  ref: WorkloadRef,
  at: Time,
  reading: { cluster: ClusterReader; now: Time; redact: string[] },
): Promise<Omit<Baseline, 'at'>> {
  const { cluster, now, redact } = reading;
  const workload = await cluster.get(ref);
  if (!workload) return {};
  const ends = at - SLACK;
  const pods = (await podsOf(cluster, ref, workload))
    .filter((pod) => createdAt(pod) < ends)
    .filter(({ metadata, status }) => status?.phase !== 'Failed' || metadata.deletionTimestamp);
  // The head has what a pod says as it starts.
  const parts = [{}, { sinceTime: at - 2 * MINUTE }, { tailLines: 300 }];
  const read = await readLogs(
    oldestAndNewest(pods),
    parts.map((part) => ({ ...part, limitBytes })),
    reading,
  ).catch(() => []);
  const streams = logsWithin(read, -Infinity, ends);
  const groups = groupLogs(streams, at).sort(
    (a, b) => Number(b.trouble) - Number(a.trouble) || b.count - a.count,
  );
  const spared = referencedBy(workload.spec.template.spec, ref.namespace);
  const tallies = await tallyLogs(groups, streams, redact, spared);
  return { ...podsBefore(pods, at, now), log: logBefore(tallies, streams, ends) };
}
