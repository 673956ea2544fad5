import { z } from 'zod';
import { SECOND, toInstant } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Lease } from '../../ports/lease.ts';
import { ApiServer } from './api-server.ts';
import type { ClusterOptions } from './kubeconfig.ts';
import { failure, isAbsent } from './status.ts';

const API_VERSION = 'coordination.k8s.io/v1';

const Found = z.object({
  metadata: z.object({ resourceVersion: z.string() }),
  spec: z.object({
    holderIdentity: z.string().optional(),
    leaseDurationSeconds: z.number().optional(),
  }),
});

interface LeaseOptions extends ClusterOptions {
  namespace: string;
  name: string;
  /** This replica's name. */
  identity: string;
}

export function connectLease(
  { namespace, name, identity, ...options }: LeaseOptions,
  clock: Clock,
): Lease {
  const api = new ApiServer(options, 10 * SECOND);
  const collection = `/apis/${API_VERSION}/namespaces/${namespace}/leases`;
  const path = `${collection}/${name}`;
  // A lease lapses by how long this replica has seen it unchanged, so that clocks need not agree.
  let seen = { version: '', at: 0 };

  async function read(): Promise<z.infer<typeof Found> | undefined> {
    const response = await api.send({ method: 'GET', path });
    const found = Found.safeParse(response.body).data;
    if (!found && !isAbsent(response))
      throw failure(response, `read the Lease ${namespace}/${name}`);
    return found;
  }

  async function write(resourceVersion: string | undefined, spec: object): Promise<boolean> {
    const metadata = { name, resourceVersion };
    const body = { apiVersion: API_VERSION, kind: 'Lease', metadata, spec };
    const response = await api.send(
      resourceVersion === undefined
        ? { method: 'POST', path: collection, body }
        : { method: 'PUT', path, body },
    );
    if (response.code >= 300 && response.code !== 409)
      throw failure(response, `write the Lease ${namespace}/${name}`);
    return response.code < 300;
  }

  return {
    async hold(duration) {
      const found = await read();
      const now = clock.now();
      const version = found?.metadata.resourceVersion;
      if (version !== seen.version) seen = { version: version ?? '', at: now };
      const { holderIdentity, leaseDurationSeconds = 0 } = found?.spec ?? {};
      const isAnothers = holderIdentity && holderIdentity !== identity;
      if (isAnothers && now < seen.at + leaseDurationSeconds * SECOND) return false;
      // The API wants microseconds.
      return write(version, {
        holderIdentity: identity,
        leaseDurationSeconds: Math.ceil(duration / SECOND),
        renewTime: toInstant(now).replace('Z', '000Z'),
      });
    },
    async release() {
      const found = await read();
      if (found?.spec.holderIdentity === identity) await write(found.metadata.resourceVersion, {});
    },
  };
}
