import type { ToolArguments } from '../core/api/v1/observation.ts';
import type { Impact } from '../core/api/v1/prediction.ts';
import type { EditableRef, WorkloadRef } from '../core/api/v1/refs.ts';
import type { Config } from '../core/config/config.ts';
import { serviceOf } from '../core/config/services.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import { budgetOf } from '../core/kinds/definitions/disruption-budget.ts';
import { quotaOf } from '../core/kinds/definitions/quota.ts';
import { describeRef, sameRef } from '../core/kinds/objects.ts';
import { workloadOf } from '../core/kinds/ownership.ts';
import { configMapsOf } from '../core/kinds/pod-template.ts';
import { replicasOf, strategyOf } from '../core/kinds/state.ts';

/** One list that is refused leaves the rest standing, and is named as unread. */
export async function readImpact(
  cluster: ClusterReader,
  { config, environment }: { config: Config; environment: string },
  { kind, namespace, name, touches = [] }: ToolArguments,
): Promise<Impact | undefined> {
  const ref: WorkloadRef = { kind, namespace, name };
  const workload = await cluster.get(ref);
  if (!workload) return undefined;
  const unread: string[] = [];
  const attempt = <T>(what: string, listing: Promise<T[]>): Promise<T[]> =>
    listing.catch(() => {
      unread.push(what);
      return [];
    });

  async function usersOf(shared: EditableRef): Promise<Impact['sharers']> {
    const onNode = shared.kind === 'Node';
    const watched = config.settings.environments[environment]?.namespaces ?? [''];
    const lists = (onNode ? watched : [shared.namespace]).map((each) =>
      cluster.list('Pod', each, {}, onNode ? shared.name : undefined),
    );
    const pods = await attempt(`who else uses ${describeRef(shared)}`, Promise.all(lists));
    const services = pods
      .flat()
      .filter(({ spec }) => onNode || configMapsOf(spec).includes(shared.name))
      .flatMap((pod) => workloadOf(pod) ?? [])
      // A DaemonSet's pods tolerate a cordon.
      .filter((user) => !sameRef(user, ref) && !(onNode && user.kind === 'DaemonSet'))
      .map((user) => serviceOf(config, user).name);
    return [...new Set(services)]
      .sort()
      .map((service) => ({ service, shares: `${shared.kind} ${shared.name}` }));
  }

  const [budgets, quotas, sharers] = await Promise.all([
    attempt('disruption budgets', cluster.list('PodDisruptionBudget', namespace)),
    attempt('quotas', cluster.list('ResourceQuota', namespace)),
    Promise.all(touches.map(usersOf)),
  ]);
  const pods =
    quotas.length > 0
      ? await cluster.list('Pod', namespace, workload.spec.selector.matchLabels)
      : [];
  return {
    strategy: strategyOf(kind, workload),
    budget: budgetOf(workload, replicasOf(kind, workload).wanted, budgets),
    quota: quotaOf(pods[0]?.spec ?? workload.spec.template.spec, quotas),
    sharers: sharers.flat(),
    unread: unread.sort(),
  };
}
