import type { WorkloadRef } from '../api/v1/refs.ts';
import type { ClusterReader } from '../kinds/cluster-reader.ts';
import { namedBy } from '../kinds/pod-references.ts';
import { redactAndCap } from './redact.ts';
import type { SecretNames } from './secret-names.ts';

/** The Secrets that a pod's spec refers to, with and without their namespace. */
export function referencedBy(spec: unknown, namespace: string): SecretNames {
  return namedBy(spec, 'Secret').flatMap((name) => [name, `${namespace}/${name}`]);
}

function mentionsASecret(value: unknown): boolean {
  return /secret/i.test(JSON.stringify(value));
}

/** The names to spare in text about a workload. If the cluster does not say, none is spared. */
export async function namesToSpare(
  cluster: ClusterReader,
  ref: WorkloadRef,
  outside: unknown,
): Promise<SecretNames> {
  if (!mentionsASecret(outside)) return [];
  const workload = await cluster.get(ref).catch(() => undefined);
  return referencedBy(workload?.spec.template.spec, ref.namespace);
}

/** Redacts and caps many values, each with the names that its own workload refers to. */
export async function redactEach<T>(
  cluster: ClusterReader,
  items: { value: T; workload?: WorkloadRef }[],
  patterns: string[],
): Promise<T[]> {
  const groups = new Map<string, { workload?: WorkloadRef; indexes: number[] }>();
  for (const [index, { value, workload: own }] of items.entries()) {
    const workload = own && mentionsASecret(value) ? own : undefined;
    const key = workload ? `${workload.kind}/${workload.namespace}/${workload.name}` : '';
    const group = groups.get(key) ?? { workload, indexes: [] };
    groups.set(key, group);
    group.indexes.push(index);
  }
  const results = new Array<T>(items.length);
  const redactions = [...groups.values()].map(async ({ workload, indexes }) => {
    const values = indexes.map((index) => items[index]?.value as T);
    const names = workload ? await namesToSpare(cluster, workload, values) : [];
    const { value: clean } = await redactAndCap(values, patterns, names);
    for (const [place, index] of indexes.entries()) results[index] = clean[place] as T;
  });
  await Promise.all(redactions);
  return results;
}
