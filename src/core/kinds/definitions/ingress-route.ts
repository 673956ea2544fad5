import { hash } from 'node:crypto';
import type { KindDefinition } from '../definition.ts';
import type { KubeObject, ObjectRef } from '../objects.ts';
import type { RouteBackend } from '../routes.ts';
import { backendsAt, serviceRef, type KubeService } from './service.ts';

export interface IngressRoute extends KubeObject {
  spec?: { routes?: { match: string; services?: RouteBackend[] }[] };
}

export const ingressRoute: KindDefinition<'IngressRoute', IngressRoute> = {
  kind: 'IngressRoute',
  description: "Traefik's way to send requests to Services.",
  api: { group: 'traefik.io', version: 'v1alpha1', plural: 'ingressroutes' },
  reads: ['list'],
  editable: true,
  journal: { notes: 'fields' },
  restore: {},
  custom: true,
  references: (object) => backendsAt(object, 'spec.routes.*.services.*'),
};

/** Traefik joins the parts of a name with hyphens, so a name can be made again but not taken apart. */
function traefikName(...parts: (string | number)[]): string {
  return parts.join('-').replace(/[^a-z0-9]+/gi, '-');
}

/** Whether Traefik calls the Service by this name, which is given without its `@provider`. */
export function isTraefikService(name: string, { metadata, spec }: KubeService): boolean {
  const own = traefikName(metadata.namespace, metadata.name);
  // For an HTTPRoute, it follows the route's own name and ends with the backend's number.
  if (name.replace(/-\d+$/, '').endsWith(`-svc-${own}`)) return true;
  if (!name.startsWith(`${own}-`)) return false;
  const wanted = name.slice(own.length + 1);
  return (
    spec?.ports?.some((port) => port.name === wanted || String(port.port) === wanted) ??
    /^\d+$/.test(wanted)
  );
}

/** The Services behind the rule of an IngressRoute that Traefik calls by this name. */
export function traefikBackends(
  name: string,
  { metadata, spec }: IngressRoute,
): ObjectRef<'Service'>[] {
  const own = traefikName(metadata.namespace, metadata.name);
  if (!name.startsWith(own)) return [];
  return (spec?.routes ?? [])
    .filter(({ match }) => name === `${own}-${hash('sha256', match).slice(0, 20)}`)
    .flatMap(({ services = [] }) => services)
    .filter(({ kind = 'Service' }) => kind === 'Service')
    .map(({ name, namespace = metadata.namespace }) => serviceRef(namespace, name));
}
