export { selects, controllerOf } from './objects.ts';
export { canonicalName } from './ownership.ts';
export {
  selectorOf,
  workloadBehind,
  serviceAt,
  qualified,
  type ServiceAddress,
} from './definitions/service.ts';
export { mountsVolumeClaim } from './definitions/volume-claim.ts';
export { ingressRoutes } from './definitions/ingress.ts';
export { gatewayRoutes } from './definitions/http-route.ts';
export { isTraefikService, traefikBackends } from './definitions/ingress-route.ts';
export { routedTo, type Route } from './routes.ts';
