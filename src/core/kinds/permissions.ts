import { definitionOf, kindsWhere, type Kind } from './kinds.ts';

/** One thing that Pullcord may do, in RBAC's words. */
export interface Permission {
  /** Empty for the core API. */
  group: string;
  /** With its subresource, if any, as in `pods/log`. */
  resource: string;
  verb: 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';
  /** Left out, it is needed in each watched namespace. */
  scope?: 'cluster' | 'control-namespace';
  /** The one object that it is needed for. */
  name?: string;
}

export function may(verb: Permission['verb'], kinds: readonly Kind[]): Permission[] {
  return kinds.map((kind) => {
    const { group, plural: resource, scope } = definitionOf(kind).api;
    return { group, resource, verb, ...(scope && { scope }) };
  });
}

/** What Pullcord always needs, to follow an alert to its workload and gather evidence there. */
export function readPermissions(verb: 'get' | 'list'): Permission[] {
  const kinds = kindsWhere(({ reads }) => reads.includes(verb));
  return may(verb, kinds);
}

/** The kinds that show symptoms, of one scope. */
export function watchedKinds(scope: 'namespace' | 'cluster'): Kind[] {
  const kinds = kindsWhere(
    (each) => 'symptoms' in each && (each.api.scope ?? 'namespace') === scope,
  );
  // Pods show the most, so they are asked for first, and reported on first.
  return kinds.toSorted((a, b) => Number(b === 'Pod') - Number(a === 'Pod'));
}

/** What the Kubernetes source needs besides. An informer lists before it watches. */
export function watchPermissions(scope: 'namespace' | 'cluster'): Permission[] {
  return watchedKinds(scope).flatMap((kind) => [
    ...(definitionOf(kind).reads.includes('list') ? [] : may('list', [kind])),
    ...may('watch', [kind]),
  ]);
}

export function followPermissions(kinds: readonly Kind[]): Permission[] {
  return [...may('list', kinds), ...may('watch', kinds)];
}

export interface ClusterAccess {
  /** The kubeconfig context that is asking. */
  context: string;
  /** With no namespace, the permission must hold in all of them. */
  allows: (permission: Permission, namespace: string | undefined) => Promise<boolean>;
  /** Whether the API of a custom kind, such as `argoproj.io/v1alpha1`, is installed. */
  serves: (apiVersion: string) => Promise<boolean>;
}
