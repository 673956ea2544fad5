import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { connectAlertmanager } from '../adapters/alertmanager/api.ts';
import { connectCluster, connectWatcher } from '../adapters/kubernetes/cluster.ts';
import { connectLease } from '../adapters/kubernetes/lease.ts';
import { connectPrometheus } from '../adapters/prometheus/telemetry.ts';
import { systemClock } from '../adapters/system/clock.ts';
import type { Access } from '../adapters/system/http/monitoring-server.ts';
import { setting } from '../adapters/system/variables.ts';
import { leaseName } from '../core/config/permissions.ts';
import type { Environment } from '../core/config/settings.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import type { ClusterWriter } from '../ports/cluster-writer.ts';
import type { Lease } from '../ports/lease.ts';
import type { Telemetry } from '../ports/telemetry.ts';
import type { SourcePorts } from '../stages/detect/source.ts';

interface Connections extends Pick<SourcePorts, 'watcherFor' | 'alertmanagerAt'> {
  cluster: ClusterReader & ClusterWriter;
  telemetry: Telemetry;
}

function credentialsOf(server: 'PROMETHEUS' | 'ALERTMANAGER'): Access {
  return {
    authorization: setting(`PULLCORD_${server}_AUTHORIZATION`),
    token: setting(`PULLCORD_${server}_TOKEN`),
  };
}

/** Follows the config as it changes, so that a new address needs no restart. */
export function connectEnvironment(name: string, present: () => Promise<Environment>): Connections {
  const clusters = new Map<string | undefined, Connections['cluster']>();
  async function cluster(): Promise<Connections['cluster']> {
    const { context } = await present();
    const connected = clusters.get(context) ?? connectCluster({ context });
    clusters.set(context, connected);
    return connected;
  }
  return {
    cluster: {
      get: async (ref) => (await cluster()).get(ref),
      list: async (...args) => (await cluster()).list(...args),
      logs: async (request) => (await cluster()).logs(request),
      patch: async (patch) => (await cluster()).patch(patch),
      create: async (creation) => (await cluster()).create(creation),
      delete: async (deletion) => (await cluster()).delete(deletion),
      exec: async (command) => (await cluster()).exec(command),
    },
    watcherFor: ({ context }) => connectWatcher({ context }),
    alertmanagerAt: (url, access) =>
      connectAlertmanager(url, { ...access, ...credentialsOf('ALERTMANAGER') }),
    telemetry: {
      async range(query, span) {
        const { prometheus: url, prometheusTenant: tenant } = await present();
        if (url === undefined) throw new Error(`pullcord.yaml gives ${name} no prometheus address`);
        const prometheus = connectPrometheus({ url, tenant, ...credentialsOf('PROMETHEUS') });
        return prometheus.range(query, span);
      },
    },
  };
}

/** Replicas that run the same stages of the same environment share one Lease. */
export function leaseFor(
  environment: string,
  stages: string[] = [],
  present: () => Promise<Environment>,
): Lease {
  const name = leaseName(environment, stages);
  const identity = `${hostname()}-${randomUUID().slice(0, 8)}`;
  let lease: Lease | undefined;
  return {
    async hold(duration) {
      // Connected once, so that a broken config later does not leave nobody to say so.
      if (!lease) {
        const { context, controlNamespace: namespace } = await present();
        lease = connectLease({ context, namespace, name, identity }, systemClock);
      }
      return lease.hold(duration);
    },
    release: async () => lease?.release(),
  };
}
