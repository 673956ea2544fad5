import { autoscaler } from './definitions/autoscaler.ts';
import { configMap } from './definitions/config-map.ts';
import { controllerRevision } from './definitions/controller-revision.ts';
import { cronJob } from './definitions/cron-job.ts';
import { daemonSet } from './definitions/daemon-set.ts';
import { deployment } from './definitions/deployment.ts';
import { deploymentConfig } from './definitions/deployment-config.ts';
import { disruptionBudget } from './definitions/disruption-budget.ts';
import { event } from './definitions/event.ts';
import { httpRoute } from './definitions/http-route.ts';
import { ingress } from './definitions/ingress.ts';
import { ingressRoute } from './definitions/ingress-route.ts';
import { job } from './definitions/job.ts';
import { limitRange } from './definitions/limit-range.ts';
import { namespace } from './definitions/namespace.ts';
import { networkPolicy } from './definitions/network-policy.ts';
import { node } from './definitions/node.ts';
import { pod } from './definitions/pod.ts';
import { quota } from './definitions/quota.ts';
import { replicaSet } from './definitions/replica-set.ts';
import { replicationController } from './definitions/replication-controller.ts';
import { clusterRole, clusterRoleBinding, role, roleBinding } from './definitions/roles.ts';
import { rollout } from './definitions/rollout.ts';
import { secret } from './definitions/secret.ts';
import { service } from './definitions/service.ts';
import { serviceAccount } from './definitions/service-account.ts';
import { statefulSet } from './definitions/stateful-set.ts';
import { volumeClaim } from './definitions/volume-claim.ts';

/** Every kind that Pullcord knows. */
export const DEFINITIONS = [
  deployment,
  statefulSet,
  daemonSet,
  replicaSet,
  controllerRevision,
  pod,
  event,
  autoscaler,
  configMap,
  rollout,
  disruptionBudget,
  quota,
  cronJob,
  job,
  service,
  ingress,
  httpRoute,
  ingressRoute,
  volumeClaim,
  limitRange,
  networkPolicy,
  serviceAccount,
  role,
  roleBinding,
  clusterRole,
  clusterRoleBinding,
  secret,
  namespace,
  node,
  replicationController,
  deploymentConfig,
] as const;
