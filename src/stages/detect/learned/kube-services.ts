import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { workloadBehind } from '../../../core/kinds/definitions/service.ts';
import { describeRef } from '../../../core/kinds/objects.ts';
import { Reads } from '../locate/reads.ts';

/** By `describeRef` of each workload, the names of the Kubernetes Services whose requests are its own. */
export type KubeServices = Map<string, string[]>;

export async function readKubeServices(
  cluster: ClusterReader,
  namespaces: string[] | undefined,
): Promise<KubeServices> {
  const reads = new Reads(cluster, namespaces);
  const [services, workloads] = [await reads.list('Service'), await reads.workloads()];
  const found: KubeServices = new Map(workloads.map(({ ref }) => [describeRef(ref), []]));
  for (const service of services) {
    const near = workloads.filter(({ ref }) => ref.namespace === service.metadata.namespace);
    const workload = workloadBehind(service, near);
    if (workload) found.get(describeRef(workload.ref))?.push(service.metadata.name);
  }
  return found;
}
