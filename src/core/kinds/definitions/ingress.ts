import { textAt } from '../../base/select.ts';
import type { KindDefinition } from '../definition.ts';
import { annotationsLike, type KubeObject } from '../objects.ts';
import { fieldsAt, type Reference } from '../reference.ts';
import type { Route } from '../routes.ts';
import { routesTo, serviceRef } from './service.ts';

interface IngressBackend {
  service?: { name: string };
}

export interface Ingress extends KubeObject {
  spec?: {
    defaultBackend?: IngressBackend;
    rules?: {
      host?: string;
      http?: { paths: { path?: string; pathType?: string; backend: IngressBackend }[] };
    }[];
  };
}

/** `backend` and `serviceName` are from before v1, and live on in manifests. */
export function backendsOf(object: unknown): { field: string; name: string; port?: string }[] {
  return ['spec.rules.*.http.paths.*.backend', 'spec.defaultBackend|backend']
    .flatMap((at) => fieldsAt(object, at))
    .flatMap(({ field, value }) => {
      const name = textAt(value, 'service.name') ?? textAt(value, 'serviceName');
      return name === undefined ? [] : { field, name, port: textAt(value, 'service.port.*') };
    });
}

function references(object: Ingress): Reference[] {
  const { namespace } = object.metadata;
  return [
    ...backendsOf(object).map(({ field, name, port }) => ({
      ...routesTo(serviceRef(namespace, name), field, port),
      // With this port, AWS's controller takes the name for that of an annotation.
      optional: port === 'use-annotation',
    })),
    // A controller serves its default certificate in place of one that is missing.
    ...fieldsAt(object, 'spec.tls.*.secretName').map(({ field, value }): Reference => ({
      to: { kind: 'Secret', namespace, name: String(value) },
      ...{ field, role: 'needs', how: 'is the certificate of', optional: true },
    })),
  ];
}

export const ingress: KindDefinition<'Ingress', Ingress> = {
  kind: 'Ingress',
  description: 'Sends requests from outside the cluster to Services, by host and path.',
  api: { group: 'networking.k8s.io', version: 'v1', plural: 'ingresses' },
  reads: ['list'],
  editable: true,
  journal: {
    notes: 'fields',
    routine: (object) =>
      annotationsLike(
        object,
        /^(?:ingress\.kubernetes\.io\/(?:backends|.*(?:forwarding-rule|target-proxy|url-map|ssl-cert))|field\.cattle\.io\/publicEndpoints)$/,
      ),
  },
  restore: {},
  discovery: 'optional',
  alerts: { configurable: true },
  references,
};

export function ingressRoutes({ metadata: { namespace }, spec = {} }: Ingress): Route[] {
  const routes = (spec.rules ?? []).flatMap(({ host, http }) =>
    (http?.paths ?? []).flatMap(({ path = '/', pathType, backend: { service } }) =>
      service
        ? { host, path, exact: pathType === 'Exact', to: serviceRef(namespace, service.name) }
        : [],
    ),
  );
  const fallback = spec.defaultBackend?.service;
  if (!fallback) return routes;
  // The empty path is shorter than any rule's, so it takes only what they leave.
  const hosts = spec.rules?.map(({ host }) => host) ?? [undefined];
  const to = serviceRef(namespace, fallback.name);
  return [...routes, ...hosts.map((host) => ({ host, path: '', exact: false, to }))];
}
