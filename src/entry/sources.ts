import { elasticsearchStore } from '../adapters/logs/elasticsearch.ts';
import { fileStream } from '../adapters/logs/files.ts';
import type { Server } from '../adapters/logs/http.ts';
import { lokiStore } from '../adapters/logs/loki.ts';
import { podStream } from '../adapters/logs/pods.ts';
import { storeStream } from '../adapters/logs/store.ts';
import { setting } from '../adapters/system/variables.ts';
import { UserError } from '../core/base/errors.ts';
import type { Environment } from '../core/config/settings.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import { alertmanagerSource } from '../stages/detect/alertmanager.ts';
import { kubernetesSource } from '../stages/detect/kubernetes.ts';
import { goldenSources } from '../stages/detect/learned/golden.ts';
import { logSources, type OpenLog } from '../stages/detect/learned/logs.ts';
import { serviceLister } from '../stages/detect/learned/services.ts';
import { sloSources } from '../stages/detect/learned/slos.ts';
import type { SourceKind, SourcePorts } from '../stages/detect/source.ts';

function serverOf(environment: Environment, type: 'loki' | 'elasticsearch'): Server {
  const url = environment[type];
  if (url === undefined)
    throw new UserError(`pullcord.yaml gives this environment no ${type} address.`);
  return { url, authorization: setting(`PULLCORD_${type.toUpperCase()}_AUTHORIZATION`) };
}

function logOpener(cluster: ClusterReader): OpenLog {
  return (source, environment, cursor, wanted) => {
    switch (source.type) {
      case 'pods':
        return podStream(cluster, { namespaces: environment.namespaces, wanted }, cursor);
      case 'files':
        return fileStream(setting('PULLCORD_LOG_ROOT'), source.paths, cursor);
      case 'loki':
        return storeStream(lokiStore(serverOf(environment, 'loki'), source), source, cursor);
      case 'elasticsearch': {
        const store = elasticsearchStore(serverOf(environment, 'elasticsearch'), source);
        return storeStream(store, source, cursor);
      }
    }
  };
}

/** Every kind of source that Pullcord pulls from. The config says which of them run. */
export function sourceKinds(ports: SourcePorts): SourceKind[] {
  const learned = { ...ports, listServices: serviceLister(ports.cluster, ports.clock) };
  return [
    kubernetesSource(ports),
    alertmanagerSource(ports),
    sloSources(learned),
    goldenSources(learned),
    logSources(learned, logOpener(ports.cluster)),
  ];
}
