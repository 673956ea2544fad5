import { SECOND, type Time } from '../../core/base/time.ts';
import { ApiServer } from './api-server.ts';
import { loadKubeconfig, type ClusterOptions } from './kubeconfig.ts';

/** The time by the API server's clock. Any answer has it, so this needs no permissions. */
export async function clusterTime(options: ClusterOptions): Promise<Time | undefined> {
  const api = new ApiServer(loadKubeconfig(options), 3 * SECOND);
  const { date = '' } = await api.send({ method: 'GET', path: '/version' });
  return Date.parse(date) || undefined;
}
