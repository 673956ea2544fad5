import type { KindDefinition } from '../definition.ts';
import type { KubeObject } from '../objects.ts';
import type { Route, RouteBackend } from '../routes.ts';
import { backendsAt, serviceRef } from './service.ts';

interface HttpRoute extends KubeObject {
  spec?: {
    hostnames?: string[];
    rules?: {
      matches?: { path?: { type?: string; value?: string } }[];
      backendRefs?: RouteBackend[];
    }[];
  };
}

export const httpRoute: KindDefinition<'HTTPRoute', HttpRoute> = {
  kind: 'HTTPRoute',
  description: "The Gateway API's way to send requests to Services.",
  api: { group: 'gateway.networking.k8s.io', version: 'v1', plural: 'httproutes' },
  reads: ['list'],
  editable: true,
  journal: { notes: 'fields' },
  restore: {},
  custom: true,
  alerts: { configurable: true },
  references: (object) => backendsAt(object, 'spec.rules.*.backendRefs.*'),
};

export function gatewayRoutes({ metadata, spec = {} }: HttpRoute): Route[] {
  return (spec.rules ?? []).flatMap(({ matches = [{}], backendRefs = [] }) =>
    backendRefs
      .filter(({ kind = 'Service', weight }) => kind === 'Service' && weight !== 0)
      .flatMap(({ name, namespace = metadata.namespace }) =>
        (spec.hostnames ?? [undefined]).flatMap((host) =>
          matches.map(({ path: { value = '/', type } = {} }) => ({
            ...{ host, deep: true, path: value, exact: type === 'Exact' },
            to: serviceRef(namespace, name),
          })),
        ),
      ),
  );
}
