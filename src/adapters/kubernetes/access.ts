import { z } from 'zod';
import { SECOND } from '../../core/base/time.ts';
import type { ClusterAccess } from '../../core/kinds/permissions.ts';
import { ApiServer } from './api-server.ts';
import type { ClusterOptions } from './kubeconfig.ts';
import { failure } from './status.ts';

const Review = z.object({ status: z.object({ allowed: z.boolean() }) });

/** Asks the API server what these credentials may do. Any account may ask, and nothing is stored. */
export function connectAccess(options: ClusterOptions): ClusterAccess {
  const api = new ApiServer(options, 10 * SECOND);
  return {
    context: api.config.currentContext,
    async allows({ group, resource: path, verb, name }, namespace) {
      const [resource, subresource] = path.split('/');
      const response = await api.send({
        method: 'POST',
        path: '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews',
        body: {
          spec: { resourceAttributes: { namespace, group, resource, subresource, verb, name } },
        },
      });
      const review = Review.safeParse(response.body).data;
      if (!review) throw failure(response, 'say what this account may do');
      return review.status.allowed;
    },
    serves: async (apiVersion) =>
      (await api.send({ method: 'GET', path: `/apis/${apiVersion}` })).code !== 404,
  };
}
