import type { WorkloadRef } from '../core/api/v1/refs.ts';
import type { Config } from '../core/config/config.ts';
import { servicesSelecting } from '../core/config/services.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import { WORKLOAD_KINDS } from '../core/kinds/kinds.ts';

/**
 * The Component that Backstage would show this workload under, where the Component's own name finds
 * none. One that has its workload may still lend its label to another, such as its cache.
 */
export async function declaredAs(
  cluster: ClusterReader,
  config: Config,
  ref: WorkloadRef,
): Promise<string | undefined> {
  const workload = config.services.some(({ labels }) => labels) && (await cluster.get(ref));
  for (const { name, workload: named } of workload
    ? servicesSelecting(config, ref, workload)
    : []) {
    const found = await Promise.all(
      (named.kind ? [named.kind] : WORKLOAD_KINDS).map((kind) =>
        cluster.get({ kind, namespace: ref.namespace, name: named.name }),
      ),
    );
    if (!found.some(Boolean)) return name;
  }
  return undefined;
}
