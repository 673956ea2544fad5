import { z } from 'zod';
import { Impact } from '../../api/v1/prediction.ts';
import { EditableRef, WorkloadRef } from '../../api/v1/refs.ts';
import { budgetOf } from '../../kinds/definitions/disruption-budget.ts';
import { quotaOf } from '../../kinds/definitions/quota.ts';
import { traitsOf, WORKLOAD_KINDS } from '../../kinds/kinds.ts';
import { describeRef, sameRef } from '../../kinds/objects.ts';
import { workloadOf } from '../../kinds/ownership.ts';
import { may } from '../../kinds/permissions.ts';
import { configMapsOf } from '../../kinds/pod-template.ts';
import { replicasOf, strategyOf } from '../../kinds/workload-state.ts';
import { defineTool } from '../definition.ts';
import type { Readers } from '../readers.ts';

/** The other services that use a ConfigMap or a node. */
async function sharersOf(
  shared: EditableRef,
  ref: WorkloadRef,
  { cluster, config }: Readers,
): Promise<Impact['sharers']> {
  const onNode = shared.kind === 'Node';
  const lists = (onNode ? (config.namespaces ?? ['']) : [shared.namespace]).map((each) =>
    cluster.list('Pod', each, {}, onNode ? shared.name : undefined),
  );
  const services = (await Promise.all(lists))
    .flat()
    .filter(({ spec }) => onNode || configMapsOf(spec).includes(shared.name))
    .flatMap((pod) => workloadOf(pod) ?? [])
    // A DaemonSet's pods tolerate a cordon.
    .filter((user) => !sameRef(user, ref) && !(onNode && traitsOf(user.kind).onEveryNode))
    .map((user) => config.serviceName(user));
  return [...new Set(services)]
    .sort()
    .map((service) => ({ service, shares: `${shared.kind} ${shared.name}` }));
}

export const impactTool = defineTool({
  name: 'impact',
  description:
    'Its rollout strategy, disruption budget and quota, and who shares what would change.',
  arguments: WorkloadRef.extend({
    touches: z
      .array(EditableRef)
      .optional()
      .describe('The ConfigMaps and nodes that a change would edit.'),
  }),
  result: Impact,
  role: 'live',
  permissions: [
    ...may('get', WORKLOAD_KINDS),
    ...may('list', ['Pod', 'PodDisruptionBudget', 'ResourceQuota']),
  ],
  async read({ touches = [], ...ref }, context) {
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
      quota: quotaOf(pods[0]?.spec ?? workload.spec.template.spec, quotas),
      sharers: sharers.flat(),
      unread: unread.sort(),
    };
  },
  command: ({ namespace }) => `kubectl get poddisruptionbudgets,resourcequotas -n ${namespace}`,
  prose: [],
});
