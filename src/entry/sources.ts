import type { Environment } from '../core/config/settings.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import type { Alertmanager } from '../ports/alertmanager.ts';
import type { Clock } from '../ports/clock.ts';
import type { ClusterWatcher } from '../ports/cluster-watcher.ts';
import type { Telemetry } from '../ports/telemetry.ts';
import type { Access } from '../runtime/http/monitoring-server.ts';
import { alertmanagerSource } from '../stages/detect/alertmanager.ts';
import { kubernetesSource } from '../stages/detect/kubernetes.ts';
import type { SourceKind } from '../stages/detect/source.ts';
import type { Store } from '../store/store.ts';
import { learnedSources } from './learned.ts';

/** What sources read. None of it can write. */
export interface SourcePorts {
  cluster: ClusterReader;
  telemetry: Telemetry;
  clock: Clock;
  /** Left out, the cluster is not watched. */
  watcherFor?: (environment: Environment) => ClusterWatcher;
  alertmanagerAt?: (url: string, access: Pick<Access, 'tenant'>) => Alertmanager;
  environment: string;
  store: Pick<Store, 'latest'>;
}

const KINDS: ((ports: SourcePorts) => SourceKind)[] = [
  kubernetesSource,
  alertmanagerSource,
  learnedSources,
];

/** Every kind of source that Pullcord pulls from. The config says which of them run. */
export function sourceKinds(ports: SourcePorts): SourceKind[] {
  return KINDS.map((kind) => kind(ports));
}
