import { z } from 'zod';
import { Instant } from '../../api/v1/fields.ts';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { groupBy, sum } from '../../base/lists.ts';
import { HOUR, toTime } from '../../base/time.ts';
import type { ClusterReader } from '../../kinds/cluster-reader.ts';
import type { ClusterEvent } from '../../kinds/definitions/event.ts';
import { listWorkloads, podsOf } from '../../kinds/family.ts';
import { couldOwn, likelyOwners, mayBeCut } from '../../kinds/generated-names.ts';
import { WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import { sameRef } from '../../kinds/objects.ts';
import { may } from '../../kinds/permissions.ts';
import { seenBy } from '../decode.ts';
import { defineSign, defineTool, type Seen, type ServiceView } from '../definition.ts';
import { FAMILY_PERMISSIONS, isHealthy, workloadTool } from './workload.ts';

const Events = z
  .array(z.strictObject({ reason: z.string(), message: z.string(), count: z.int(), at: Instant }))
  .describe('Newest first, with one entry for each reason.');
type Events = z.infer<typeof Events>;

/** Pods that are fine now leave these behind from a slow start. */
const PASSING = ['Unhealthy', 'BackOff', 'Failed', 'FailedScheduling', 'FailedMount'];

function isAbout({ involvedObject: { kind, name = '' } }: ClusterEvent, ref: WorkloadRef): boolean {
  if (kind === 'Pod') return couldOwn(ref, name);
  if (kind !== 'ReplicaSet') return kind === ref.kind && name === ref.name;
  return likelyOwners({ kind, namespace: ref.namespace, name }).some(
    (owner) => owner.kind === ref.kind && owner.name === ref.name,
  );
}

/** Leaves out events of a pod whose cut name could be another workload's, unless the pod is there to say. */
async function withoutNamesakes(
  cluster: ClusterReader,
  ref: WorkloadRef,
  events: ClusterEvent[],
): Promise<ClusterEvent[]> {
  const cutName = ({ involvedObject: { kind, name = '' } }: ClusterEvent): string | undefined =>
    kind === 'Pod' && mayBeCut(name) ? name : undefined;
  if (!events.some(cutName)) return events;
  const workloads = await listWorkloads((kind) => cluster.list(kind, ref.namespace));
  const workload = workloads.find((each) => sameRef(each.ref, ref));
  const own = workload ? await podsOf(cluster, ref, workload) : [];
  return events.filter((event) => {
    const pod = cutName(event);
    return (
      pod === undefined ||
      own.some(({ metadata }) => metadata.name === pod) ||
      !workloads.some((other) => other !== workload && couldOwn(other.ref, pod))
    );
  });
}

export function currentWarnings(events: Events, { observations }: ServiceView): Events {
  const [state] = seenBy(workloadTool, observations);
  return state && isHealthy(state.data)
    ? events.filter(({ reason }) => !PASSING.includes(reason))
    : events;
}

export function describeEvent({ reason, message }: Events[number]): string {
  return `${reason}: ${message}`;
}

const eventSign = defineSign({
  name: 'event',
  value: z
    .array(z.string().min(1))
    .min(1)
    .describe('It had a warning event with one of these reasons in the last hour.'),
  find(reasons, [seen]: Seen<Events>[], view) {
    const event = currentWarnings(seen?.data ?? [], view).find(({ reason }) =>
      reasons.includes(reason),
    );
    return seen && event ? [{ handle: seen.handle, shows: describeEvent(event) }] : [];
  },
  absence: (reasons) => `there is no ${reasons.join(' or ')} event`,
});

export const eventsTool = defineTool({
  name: 'events',
  description: "The last hour's Kubernetes warnings about it.",
  arguments: WorkloadRef,
  result: Events,
  role: 'live',
  calledFor: 'failing-suspects',
  offered: {},
  permissions: [...FAMILY_PERMISSIONS, ...may('list', ['Event', ...WORKLOAD_KINDS])],
  async read(ref, { cluster, now }) {
    const warnings = (await cluster.list('Event', ref.namespace)).filter(
      (event) => event.type === 'Warning' && isAbout(event, ref),
    );
    const events = (await withoutNamesakes(cluster, ref, warnings))
      .map(({ reason = '', message = '', count = 1, lastTimestamp, eventTime, metadata }) => ({
        reason,
        message,
        count,
        at: toTime(lastTimestamp ?? eventTime ?? metadata.creationTimestamp),
      }))
      .filter(({ at }) => at > now - HOUR)
      .sort((a, b) => b.at - a.at);
    return [...groupBy(events, ({ reason }) => reason).values()].flatMap((alike) =>
      alike
        .slice(0, 1)
        .map((newest) => ({ ...newest, count: sum(alike.map(({ count }) => count)) })),
    );
  },
  command: ({ namespace }) => `kubectl events -n ${namespace} --types=Warning`,
  prose: ['message'],
  signs: [eventSign],
});
