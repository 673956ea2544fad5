import { z } from 'zod';
import { Impact } from '../../api/v1/prediction.ts';
import { EditableRef, WorkloadRef } from '../../api/v1/refs.ts';
import { ObjectEdit } from '../../api/v1/step.ts';
import { unique } from '../../base/lists.ts';
import { mappingAt } from '../../base/select.ts';
import type { Authored } from '../../journal/entry.ts';
import { applyEdits, stateBefore } from '../../journal/swaps.ts';
import { budgetOf } from '../../kinds/definitions/disruption-budget.ts';
import { quotaOf, type Quota } from '../../kinds/definitions/quota.ts';
import { listWorkloads } from '../../kinds/family.ts';
import { traitsOf, WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import { describeRef, sameRef } from '../../kinds/objects.ts';
import { workloadOf } from '../../kinds/ownership.ts';
import { may } from '../../kinds/permissions.ts';
import { Ties } from '../../kinds/ties.ts';
import { replicasOf, strategyOf } from '../../kinds/workload-state.ts';
import { defineTool } from '../definition.ts';
import type { Readers } from '../readers.ts';

/** Where a pod runs is the scheduler's choice, so no reference shows it. A DaemonSet's pods tolerate a cordon. */
async function workloadsOn(node: string, { cluster, config }: Readers): Promise<WorkloadRef[]> {
  const lists = (config.namespaces ?? ['']).map((each) => cluster.list('Pod', each, {}, node));
  return (await Promise.all(lists))
    .flat()
    .flatMap((pod) => workloadOf(pod) ?? [])
    .filter(({ kind }) => !traitsOf(kind).onEveryNode);
}

/** An object that has been deleted is in the journal's entries. With no journal, only what workloads name is known. */
async function workloadsTiedTo(
  shared: EditableRef,
  namespace: string,
  { cluster, journal }: Readers,
): Promise<WorkloadRef[]> {
  const [workloads, objects = [], entries = []] = await Promise.all([
    listWorkloads((kind) => cluster.list(kind, namespace)),
    journal?.objects(namespace),
    journal?.entries(namespace, 0),
  ]);
  const earlier = entries
    .filter(({ target }) => sameRef(target, shared))
    .flatMap((entry) => stateBefore(entry, entries, objects) ?? []);
  const declared = workloads.map(({ ref: { kind }, ...workload }) => ({ ...workload, kind }));
  return new Ties([...declared, ...objects, ...earlier]).reachOf(shared);
}

/** The other services that an object bears on. */
async function sharersOf(
  shared: EditableRef,
  ref: WorkloadRef,
  readers: Readers,
): Promise<Impact['sharers']> {
  const users =
    shared.kind === 'Node'
      ? await workloadsOn(shared.name, readers)
      : await workloadsTiedTo(shared, ref.namespace, readers);
  const others = users.filter((user) => !sameRef(user, ref));
  return unique(others.map((user) => readers.config.serviceName(user)))
    .sort()
    .map((service) => ({ service, shares: `${shared.kind} ${shared.name}` }));
}

const QuotaChange = z.strictObject({ name: z.string(), edits: ObjectEdit.shape.edits });

/** The quotas as they will be. What a quota that is not there yet would count as used is not known. */
function afterChanges(quotas: Quota[], changes: z.infer<typeof QuotaChange>[]): Quota[] {
  return quotas.flatMap((quota) => {
    const { edits } = changes.find(({ name }) => name === quota.metadata.name) ?? {};
    if (!edits) return quota;
    const after = applyEdits(quota as unknown as Authored, edits) as Quota | null;
    const hard = mappingAt(after, 'spec.hard');
    return after ? { ...after, status: { ...quota.status, hard } } : [];
  });
}

export const impactTool = defineTool({
  name: 'impact',
  description:
    'Its rollout strategy, disruption budget and quota, and who shares what would change.',
  arguments: WorkloadRef.extend({
    touches: z
      .array(EditableRef)
      .optional()
      .describe('The objects that a change would edit, other than the workload.'),
    quotaChanges: z.array(QuotaChange).optional().describe('What it would do to quotas.'),
  }),
  result: Impact,
  role: 'live',
  permissions: [
    ...may('get', WORKLOAD_KINDS),
    ...may('list', [...WORKLOAD_KINDS, 'Pod', 'PodDisruptionBudget', 'ResourceQuota']),
  ],
  async read({ touches = [], quotaChanges = [], ...ref }, context) {
    const { cluster } = context;
    const workload = await cluster.get(ref);
    if (!workload) return undefined;
    // A list that is refused is named as unread, and spoils no other.
    const unread: string[] = [];
    const attempt = <T>(what: string, listing: Promise<T[]>): Promise<T[]> =>
      listing.catch(() => {
        unread.push(what);
        return [];
      });
    const [budgets, quotas, ...sharers] = await Promise.all([
      attempt('disruption budgets', cluster.list('PodDisruptionBudget', ref.namespace)),
      attempt('quotas', cluster.list('ResourceQuota', ref.namespace)),
      ...touches.map((shared) =>
        attempt(`who else uses ${describeRef(shared)}`, sharersOf(shared, ref, context)),
      ),
    ]);
    const pods =
      quotas.length > 0
        ? await cluster.list('Pod', ref.namespace, workload.spec.selector.matchLabels)
        : [];
    return {
      strategy: strategyOf(ref.kind, workload),
      budget: budgetOf(workload, replicasOf(ref.kind, workload).wanted, budgets),
      quota: quotaOf(
        pods[0]?.spec ?? workload.spec.template.spec,
        afterChanges(quotas, quotaChanges),
      ),
      sharers: sharers.flat(),
      unread: unread.sort(),
    };
  },
  command: ({ namespace }) => `kubectl get poddisruptionbudgets,resourcequotas -n ${namespace}`,
  prose: [],
});
