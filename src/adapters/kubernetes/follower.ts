import { digest } from '../../core/base/json.ts';
import { SECOND, type Duration } from '../../core/base/time.ts';
import { holdsSecrets } from '../../core/journal/authored.ts';
import type { KubeObject } from '../../core/kinds/objects.ts';
import type { ClusterFollower, Follower } from '../../ports/cluster-watcher.ts';
import { ApiServer } from './api-server.ts';
import { listingOf } from './cluster.ts';
import { follow } from './follow.ts';
import type { ClusterOptions } from './kubeconfig.ts';

const asMetadata = (form: string): string => `application/json;as=${form};g=meta.k8s.io;v=v1`;

/** No other form is accepted, so a server that cannot leave the values out sends nothing. */
const SECRETS = {
  accept: asMetadata('PartialObjectMetadataList'),
  acceptEvents: asMetadata('PartialObjectMetadata'),
  selectors: {
    fieldSelector: 'type!=helm.sh/release.v1,type!=kubernetes.io/service-account-token',
  },
};

/** `kubectl apply` copies a Secret's values into an annotation. */
function withoutValues({ metadata }: KubeObject): KubeObject {
  return { metadata: { ...metadata, annotations: undefined } };
}

function keptFromValues(follower: Follower): Follower {
  return {
    listing: () => follower.listing(),
    listed: (objects) => follower.listed(objects.map(withoutValues)),
    listEnded: (version) => follower.listEnded(version),
    changed: (object, how) => follower.changed(withoutValues(object), how),
    watching: (version) => follower.watching(version),
    failed: (error) => follower.failed(error),
  };
}

export function connectFollower(options: ClusterOptions & { pause?: Duration }): ClusterFollower {
  const api = new ApiServer(options, 30 * SECOND);
  const { server, caData } = api.config.getCurrentCluster() ?? {};
  const { pause = SECOND } = options;
  return {
    cluster: digest([server, caData]),
    follow(kind, namespace, version, follower) {
      const following = {
        ...listingOf(kind, namespace),
        // A ConfigMap may take a MiB, and each refusal is a line in the cluster's audit log.
        ...{ pageSize: 100, patience: 120 * pause },
        ...{ pause, version, marksLate: true },
      };
      return holdsSecrets(kind)
        ? follow(api, { ...following, ...SECRETS }, keptFromValues(follower))
        : follow(api, following, follower);
    },
  };
}
