import { z } from 'zod';
import { Refusal, UserError } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import { objectsIn, type Found } from '../../core/discover/objects.ts';
import { ApiServer } from './api-server.ts';
import { loadKubeconfig, type ClusterOptions } from './kubeconfig.ts';
import { failure } from './status.ts';

/** By API group and resource. Secrets are never asked for. */
const NEEDED = ['apps/deployments', 'apps/statefulsets', 'apps/daemonsets', '/services'];
const USEFUL = [
  '/configmaps',
  'networking.k8s.io/ingresses',
  'batch/cronjobs',
  'argoproj.io/rollouts',
];

/** These usually live in a namespace of their own, away from what they manage. */
const GITOPS = [
  'argoproj.io/applications',
  'kustomize.toolkit.fluxcd.io/kustomizations',
  'helm.toolkit.fluxcd.io/helmreleases',
  'source.toolkit.fluxcd.io/gitrepositories',
];

const SYSTEM = /^kube-(system|public|node-lease)$/;

const Groups = z.object({
  groups: z.array(
    z.object({ name: z.string(), preferredVersion: z.object({ groupVersion: z.string() }) }),
  ),
});
const Page = z.looseObject({ metadata: z.object({ continue: z.string().optional() }) });

async function listAll(api: ApiServer, path: string, what: string): Promise<Found[]> {
  const pages: Found[][] = [];
  let next = '';
  do {
    const response = await api.send({
      method: 'GET',
      path,
      query: { limit: '250', continue: next },
    });
    // Argo CD and Argo Rollouts share a group, and either may be there without the other.
    if (response.code === 404) return [];
    const page = response.code === 200 ? Page.safeParse(response.body).data : undefined;
    if (!page) throw failure(response, `list ${what}`);
    pages.push(objectsIn(page));
    next = page.metadata.continue ?? '';
  } while (next);
  return pages.flat();
}

/** Reads what discovery goes by: in these namespaces, or else in all but Kubernetes' own. */
export async function surveyCluster(
  options: ClusterOptions & { namespaces?: string[] },
): Promise<{ objects: Found[]; notes: string[] }> {
  const kubeconfig = loadKubeconfig(options);
  const api = new ApiServer(kubeconfig, 30 * SECOND);
  const answer = await api.send({ method: 'GET', path: '/apis' });
  const groups = Groups.safeParse(answer.body).data?.groups;
  if (!groups) throw failure(answer, 'list its APIs');
  const roots = new Map(
    groups.map(({ name, preferredVersion }) => [name, `/apis/${preferredVersion.groupVersion}`]),
  ).set('', '/api/v1');

  const notes = [`Read from the cluster ${kubeconfig.currentContext}.`];
  async function read(type: string, namespace?: string): Promise<Found[]> {
    const [group = '', resource = ''] = type.split('/');
    const root = roots.get(group);
    if (root === undefined) return [];
    const scope = namespace === undefined ? '' : `/namespaces/${encodeURIComponent(namespace)}`;
    const what = `${resource} in ${namespace ?? 'every namespace'}`;
    try {
      return await listAll(api, `${root}${scope}/${resource}`, what);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (NEEDED.includes(type))
        throw new UserError(
          `${error.message}\nName the namespaces that you may read with --namespace, or give manifests with --from.`,
        );
      notes.push(`This account may not list ${what}, so what they show is missing.`);
      return [];
    }
  }

  const lists = [await Promise.all(GITOPS.map((type) => read(type)))];
  for (const namespace of options.namespaces ?? [undefined])
    lists.push(await Promise.all([...NEEDED, ...USEFUL].map((type) => read(type, namespace))));
  const objects = lists
    .flat(2)
    .filter(({ namespace = '' }) => options.namespaces !== undefined || !SYSTEM.test(namespace));
  return { objects, notes };
}
