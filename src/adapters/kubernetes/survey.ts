import { z } from 'zod';
import { Refusal, UserError } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import { objectsIn, type Found } from '../../core/discover/objects.ts';
import { KINDS } from '../../core/kinds/kinds.ts';
import { ApiServer } from './api-server.ts';
import type { ClusterOptions } from './kubeconfig.ts';
import { listPages } from './pages.ts';
import { failure } from './status.ts';

/** Secrets are not among them. */
const SURVEYED = KINDS.filter(({ discovery }) => discovery);

/** These usually live in a namespace of their own, away from what they manage. */
const GITOPS = [
  { group: 'argoproj.io', plural: 'applications' },
  { group: 'kustomize.toolkit.fluxcd.io', plural: 'kustomizations' },
  { group: 'helm.toolkit.fluxcd.io', plural: 'helmreleases' },
  { group: 'source.toolkit.fluxcd.io', plural: 'gitrepositories' },
];

const SYSTEM = /^kube-(system|public|node-lease)$/;

const Groups = z.object({
  groups: z.array(
    z.object({ name: z.string(), preferredVersion: z.object({ groupVersion: z.string() }) }),
  ),
});

/** Reads what discovery goes by: in these namespaces, or else in all but Kubernetes' own. */
export async function surveyCluster(
  options: ClusterOptions & { namespaces?: string[] },
): Promise<{ objects: Found[]; notes: string[] }> {
  const api = new ApiServer(options, 30 * SECOND);
  const answer = await api.send({ method: 'GET', path: '/apis' });
  const groups = Groups.safeParse(answer.body).data?.groups;
  if (!groups) throw failure(answer, 'list its APIs');
  const roots = new Map(
    groups.map(({ name, preferredVersion }) => [name, `/apis/${preferredVersion.groupVersion}`]),
  ).set('', '/api/v1');

  const notes = [`Read from the cluster ${api.config.currentContext}.`];
  async function read(
    { group, plural }: (typeof GITOPS)[number],
    namespace?: string,
    required = false,
  ): Promise<Found[]> {
    const root = roots.get(group);
    if (root === undefined) return [];
    const scope = namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`;
    const what = `${plural} in ${namespace ?? 'every namespace'}`;
    try {
      const found: Found[] = [];
      // Argo CD and Argo Rollouts share a group, and either may be there without the other.
      const listing = { path: `${root}${scope}/${plural}`, what, custom: true };
      for await (const page of listPages(api, listing)) found.push(...objectsIn(page));
      return found;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (required)
        throw new UserError(
          `${error.message}\nName the namespaces that you may read with --namespace, or give manifests with --from.`,
        );
      notes.push(`This account may not list ${what}, so what they show is missing.`);
      return [];
    }
  }

  const lists = [await Promise.all(GITOPS.map((type) => read(type)))];
  for (const namespace of options.namespaces ?? [undefined]) {
    const reads = SURVEYED.map((kind) => read(kind.api, namespace, kind.discovery === 'required'));
    lists.push(await Promise.all(reads));
  }
  const objects = lists
    .flat(2)
    .filter(({ namespace = '' }) => options.namespaces !== undefined || !SYSTEM.test(namespace));
  return { objects, notes };
}
