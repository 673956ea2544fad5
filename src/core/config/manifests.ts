import { z } from 'zod';
import { duration, Name, ServiceName } from '../base/fields.ts';
import { HOUR, SECOND } from '../base/time.ts';
import { KeyPath } from '../verbs/fields.ts';

const RelativePath = z
  .string()
  .transform((path) => path.replace(/^\.(\/|$)|\/$/g, ''))
  .refine(
    (path) =>
      path === '' ||
      path.split('/').every((part) => !['', '.', '..'].includes(part) && !part.includes('\\')),
    'write a path inside the repository, such as apps/cart',
  );

export const ManifestSource = z.strictObject({
  service: ServiceName.describe('Whose manifests these are.'),
  environment: Name.optional().describe('You need this once there are several environments.'),
  repository: z
    .string()
    .min(1)
    .optional()
    .describe(
      "`OWNER/NAME`, or a bare repository's path on the local forge. By default, this repository.",
    ),
  branch: z
    .string()
    .regex(/^\w[\w./-]*$/, 'write the name of a branch')
    .optional()
    .describe('By default, the default branch.'),
  path: RelativePath.describe(
    "A file, a folder of files, or a kustomization's folder. With `keys`, the values file or the HelmRelease.",
  ),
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
    .optional()
    .describe(
      'For Helm, the path to each value, such as `image.tag`. It stands for the main container, unless it names another. `env` and `resources` must be in the file already, and `config` is a mapping of ConfigMap keys.',
    ),
  syncWithin: duration(SECOND, 6 * HOUR)
    .prefault('15m')
    .describe(
      'How long a commit may take to reach the cluster. After that it is undone, as `failed`.',
    ),
});
export type ManifestSource = z.infer<typeof ManifestSource>;
