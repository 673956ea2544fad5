import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve, sep } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { parse } from 'yaml';
import { z } from 'zod';
import { messageOf, UserError } from '../../core/base/errors.ts';
import { Connection, type FullCluster, type FullUser } from './connection.ts';
import { Plugin } from './plugin.ts';

const SERVICE_ACCOUNT_TOKEN = '/var/run/secrets/kubernetes.io/serviceaccount/token';

export interface ClusterOptions {
  /** By default, the kubeconfig's current context. */
  context?: string;
  /** By default `KUBECONFIG`, or else `~/.kube/config`, or else the pod's service account. */
  kubeconfig?: string;
}

export function currentContext(): string | undefined {
  return findKubeconfig(undefined)?.currentContext || undefined;
}

/** Gives a config whose current context is the chosen one, and names a cluster. */
export function loadKubeconfig({ context, kubeconfig }: ClusterOptions): Connection {
  const config = findKubeconfig(kubeconfig);
  if (!config) {
    throw new UserError(
      `There is no kubeconfig at ${searchPath(kubeconfig).join(' or ')}. ` +
        'Set KUBECONFIG to the file that kubectl uses, or run Pullcord in a pod with a service account.',
    );
  }
  const name = context ?? config.currentContext;
  if (!config.getContextObject(name)) {
    const problem = name ? `has no context named "${name}"` : 'has no current context';
    const known = config.contexts.map((each) => each.name).join(', ');
    const fix = known
      ? `Set the environment's "context" in pullcord.yaml to one of: ${known}.`
      : 'Add one with "kubectl config set-context".';
    throw new UserError(`The kubeconfig ${problem}. ${fix}`);
  }
  config.setCurrentContext(name);
  if (!URL.canParse(config.getCurrentCluster()?.server ?? '')) {
    throw new UserError(
      `The context "${name}" names no cluster with a valid address. Add it with "kubectl config set-cluster".`,
    );
  }
  return config;
}

/** The library's own search is not used, because it ends at localhost:8080. */
function findKubeconfig(kubeconfig: string | undefined): Connection | undefined {
  const files = searchPath(kubeconfig).filter((file) => existsSync(file));
  if (files.length > 0) return merge(files.map(read));

  // A named file that is missing is a mistake, and no reason to act on some other cluster.
  if (kubeconfig !== undefined || process.env.KUBECONFIG) return undefined;
  if (!process.env.KUBERNETES_SERVICE_HOST || !existsSync(SERVICE_ACCOUNT_TOKEN)) return undefined;
  const config = new Connection();
  config.loadFromCluster();
  // A pod has no kubeconfig, so whoever deploys it says which context its cluster is.
  const name = process.env.PULLCORD_CONTEXT;
  if (name) {
    config.contexts = config.contexts.map((context) => ({ ...context, name }));
    config.setCurrentContext(name);
  }
  return config;
}

function searchPath(kubeconfig: string | undefined): string[] {
  if (kubeconfig !== undefined) return [kubeconfig];
  if (process.env.KUBECONFIG) return process.env.KUBECONFIG.split(delimiter).filter(Boolean);
  return [join(homedir(), '.kube', 'config')];
}

const User = z.object({
  tokenFile: z.string().nullish(),
  exec: Plugin.nullish(),
  'as-groups': z.array(z.string()).nullish(),
  'as-uid': z.string().nullish(),
});
const Users = z.array(z.object({ user: User.nullish() }));
const Extensions = z.array(z.object({ name: z.string(), extension: z.unknown().optional() }));
const Clusters = z.array(z.object({ cluster: z.object({ extensions: Extensions.nullish() }) }));
const File = z.object({ users: Users.nullish(), clusters: Clusters.nullish() });

/** Adds what the library leaves out. Paths are from the file's own folder, as in kubectl. */
function complete(config: KubeConfig, file: string): void {
  const { users, clusters } = File.parse(parse(readFileSync(file, 'utf8'), { merge: true }));
  const beside = (path: string): string => resolve(dirname(file), path);
  config.users = config.users.map((known, index): FullUser => {
    const user = users?.[index]?.user ?? {};
    const plugin = user.exec ?? undefined;
    if (plugin?.command.includes(sep)) plugin.command = beside(plugin.command);
    return {
      ...known,
      exec: undefined,
      plugin,
      tokenFile: user.tokenFile ? beside(user.tokenFile) : undefined,
      impersonateGroups: user['as-groups'] ?? undefined,
      impersonateUid: user['as-uid'] ?? undefined,
    };
  });
  config.clusters = config.clusters.map((known, index): FullCluster => {
    const { extensions } = clusters?.[index]?.cluster ?? {};
    const found = extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec');
    return { ...known, pluginConfig: found?.extension };
  });
}

function problemOf(error: unknown): string {
  const [issue] = error instanceof z.ZodError ? error.issues : [];
  return issue ? `${issue.path.join('.')}: ${issue.message}` : messageOf(error);
}

function read(file: string): KubeConfig {
  const config = new KubeConfig();
  try {
    // To kubectl an empty file is an empty config. The library fails on one.
    if (readFileSync(file, 'utf8').trim() === '') return config;
    config.loadFromFile(file);
    complete(config, file);
  } catch (error) {
    // The lines after the first quote the file, which holds credentials.
    const reason = problemOf(error).replace(/\n.*/s, '');
    throw new UserError(`Could not read ${file}: ${reason}. Check it with "kubectl config view".`);
  }
  return config;
}

/** The first file wins, as in kubectl. The library would take the last file's current context. */
function merge(configs: KubeConfig[]): Connection {
  const merged = new Connection();
  merged.loadFromOptions({
    clusters: configs.flatMap((config) => config.clusters),
    users: configs.flatMap((config) => config.users),
    contexts: configs.flatMap((config) => config.contexts),
    currentContext: configs.map((config) => config.currentContext).find(Boolean) ?? '',
  });
  return merged;
}
