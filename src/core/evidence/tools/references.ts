import { z } from 'zod';
import { BrokenReference } from '../../api/v1/change.ts';
import type { Target } from '../../api/v1/diagnosis.ts';
import { EditableRef, WorkloadRef } from '../../api/v1/refs.ts';
import { firstBy } from '../../base/lists.ts';
import { textAt } from '../../base/select.ts';
import { brokenReferences } from '../../kinds/broken-references.ts';
import { callsOf, type Call } from '../../kinds/calls.ts';
import { isWorkload, WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import { referencesOf, type ObjectIndex } from '../../kinds/object-index.ts';
import { sameRef, type ObjectRef, type Workload } from '../../kinds/objects.ts';
import { may } from '../../kinds/permissions.ts';
import { refOf, type Declared } from '../../kinds/reference.ts';
import { reportedReferences } from '../../kinds/reported-references.ts';
import { readyShare, replicasOf } from '../../kinds/workload-state.ts';
import { defineTool, type ReadContext } from '../definition.ts';
import {
  complaintsAbout,
  earlierStates,
  POINTING_KINDS,
  readCallees,
  readNeeds,
} from '../references/gather.ts';
import { Surroundings } from '../references/surroundings.ts';

const Callee = z.strictObject({
  host: z.string(),
  port: z.int().optional(),
  via: z.string().describe('The variable or the key that holds the address.'),
  service: EditableRef.optional().describe('The Service that it names, which need not exist.'),
  address: z.string().optional().describe("That Service's IP address."),
  workloads: z.array(WorkloadRef).describe('Those behind that Service.'),
  outside: z.literal(true).optional().describe('Set when it leads out of the cluster.'),
});
type Callee = z.infer<typeof Callee>;

export const References = z.strictObject({
  broken: z.array(BrokenReference),
  calls: z.array(Callee).describe('The hosts that it is configured to call.'),
  unread: z.array(z.string()).describe('What could not be read, and so was not checked.'),
});
export type References = z.infer<typeof References>;

/** Limit: The `references` tool keeps this many broken references. */
const MAX_BROKEN = 8;
/** Limit: The `references` tool keeps this many of the hosts that a workload calls. */
const MAX_CALLS = 24;

/** An alias may lead on to another Service. */
function behind(
  service: ObjectRef,
  index: ObjectIndex,
  hops = 0,
): Pick<Callee, 'workloads' | 'outside'> {
  const object = index.get(service);
  if (!object || hops > 3) return { workloads: [] };
  const [{ to } = {}] = referencesOf(object);
  if (!to) return { workloads: [], outside: true };
  if (!('selector' in to)) return behind(to, index, hops + 1);
  return { workloads: index.selected(to).map(refOf).filter(isWorkload) };
}

function calleeOf({ host, port, via, service }: Call, index: ObjectIndex): Callee {
  if (!service) return { host, port, via, workloads: [], outside: true };
  const ip = textAt(index.get(service), 'spec.clusterIP');
  const address = ip && ip !== 'None' ? ip : undefined;
  return { host, port, via, service, address, ...behind(service, index) };
}

/** Pods, events and nodes are many, so they are read only where something is amiss. */
async function brokenAround(
  workload: Declared,
  ref: WorkloadRef,
  around: Surroundings,
  context: ReadContext,
): Promise<BrokenReference[]> {
  const earlier = await earlierStates(ref, context).catch(() => []);
  const find = (): BrokenReference[] =>
    brokenReferences([ref], around.objects, around.isWhole, earlier);
  const isWell = readyShare(replicasOf(ref.kind, workload as Declared & Workload)) === 1;
  const found = find();
  // A webhook can give pods labels and ports that their template lacks.
  if (isWell && !found.some(({ from }) => from.kind === 'Service')) return found;
  const [{ to: node } = {}] = referencesOf(workload).filter(({ to }) => to.kind === 'Node');
  await Promise.all([
    around.list('Pod'),
    !isWell && around.list('Event'),
    !isWell && node && around.list('Node', '', 'selector' in node ? node.selector.matchLabels : {}),
  ]);
  const complaints = complaintsAbout(workload, ref, around.index, context.now);
  // What was read is newer than what was said of it.
  const reported = reportedReferences(workload, complaints).filter(
    ({ to = ref }) => ['Secret', ref.kind].includes(to.kind) || !around.isWhole(to.kind, to),
  );
  return firstBy([...reported, ...find()], ({ from, to, key, says }) =>
    to && sameRef(from, ref) ? JSON.stringify([to, key]) : says,
  );
}

/** What a workload names and lacks is the fault. Otherwise it is the field that points. */
export function targetOf({ from, field, to, key }: BrokenReference, workload: WorkloadRef): Target {
  if (!to || !sameRef(from, workload)) return { ...from, field };
  if (key === undefined) return to;
  return to.kind === 'Service' ? { ...from, field } : { ...to, field: `data.${key}` };
}

export const referencesTool = defineTool({
  name: 'references',
  description:
    'The references around it that lead nowhere, and the hosts that it is configured to call.',
  arguments: WorkloadRef,
  result: References,
  role: 'live',
  optional: true,
  calledFor: 'each-suspect',
  offered: {},
  // It also lists what the journal does, and goes without whatever it may not.
  permissions: [
    ...may('get', ['ConfigMap']),
    ...may('list', [...WORKLOAD_KINDS, 'Service', 'Pod', 'Event']),
  ],
  async read(ref, context) {
    const around = new Surroundings(context.cluster, ref);
    await Promise.all(POINTING_KINDS.map((kind) => around.list(kind)));
    const workload = around.index.get(ref);
    if (!workload)
      return around.isWhole(ref.kind, ref)
        ? undefined
        : { broken: [], calls: [], unread: around.unread };
    await readNeeds(workload, ref, around, context);
    await readCallees(workload, around, context);
    const broken = await brokenAround(workload, ref, around, context);
    const { index } = around;
    const calls = callsOf(workload, index)
      .map((call) => calleeOf(call, index))
      // A workload that names its own Service is giving its address, or finding its peers.
      .filter(({ workloads }) => !workloads.some((each) => sameRef(each, ref)));
    if (broken.length > MAX_BROKEN || calls.length > MAX_CALLS) context.cut();
    return {
      broken: broken.slice(0, MAX_BROKEN),
      calls: calls.slice(0, MAX_CALLS),
      unread: around.unread,
    };
  },
  command: ({ namespace }) =>
    `kubectl get services,endpointslices,configmaps,resourcequotas,limitranges -n ${namespace}`,
  prose: ['says', 'host'],
});
