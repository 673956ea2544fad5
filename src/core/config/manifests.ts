import { z } from 'zod';
import { duration } from '../base/fields.ts';
import { Name, ServiceName } from '../base/names.ts';
import { HOUR, SECOND } from '../base/time.ts';
import { KeyPath } from '../verbs/steps.ts';

const RelativePath = z
  .string()
  .transform((path) => path.replace(/^\.(\/|$)|\/$/g, ''))
  .refine(
    (path) =>
      path === '' ||
      path.split('/').every((part) => !['', '.', '..'].includes(part) && !part.includes('\\')),
    'write a path inside the repository, such as apps/cart',
  );

/** Where a service's manifests live, for a workload that Argo CD or Flux keeps in step with git. */
export const ManifestSource = z.strictObject({
  service: ServiceName,
  /** Needed once there is more than one. */
  environment: Name.optional(),
  /** `OWNER/NAME` on the same GitHub, or a bare repository's path for the local forge. Left out, it is this one. */
  repository: z.string().min(1).optional(),
  /** Left out, it is the default branch. */
  branch: z
    .string()
    .regex(/^\w[\w./-]*$/, 'write the name of a branch')
    .optional(),
  /** A file, a folder of them, or a kustomization's folder. With `keys`, the values file, or the HelmRelease's file or folder. */
  path: RelativePath,
  /** For Helm: where in the file each thing is set. */
  keys: z
    .strictObject({
      replicas: KeyPath,
      minReplicas: KeyPath,
      maxReplicas: KeyPath,
      image: KeyPath,
      imageTag: KeyPath,
      chartVersion: KeyPath,
      resources: KeyPath,
      env: KeyPath,
      config: KeyPath,
    })
    .partial()
    .optional(),
  /** How long a commit may take to reach the cluster. */
  syncWithin: duration(SECOND, 6 * HOUR).prefault('15m'),
});
export type ManifestSource = z.infer<typeof ManifestSource>;
