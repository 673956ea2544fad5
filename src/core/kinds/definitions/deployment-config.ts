import type { KindDefinition } from '../definition.ts';

export const deploymentConfig: KindDefinition<'DeploymentConfig'> = {
  kind: 'DeploymentConfig',
  description: "OpenShift's forerunner of the Deployment, which discovery finds in manifests.",
  api: { group: 'apps.openshift.io', version: 'v1', plural: 'deploymentconfigs' },
  reads: [],
  custom: true,
  pods: { template: 'spec.template' },
};
