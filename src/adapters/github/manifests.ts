import { join } from 'node:path';
import { UserError } from '../../core/base/errors.ts';
import { digest } from '../../core/base/json.ts';
import type { Log } from '../../ports/log.ts';
import type { ManifestBranch } from '../../ports/manifest-reader.ts';
import type { ManifestRepository, ManifestWriter } from '../../ports/manifest-writer.ts';
import { memo } from '../../store/git/cache.ts';
import { parseAddress, type Address } from './address.ts';
import type { Client } from './client.ts';
import { connectGitHub } from './connect.ts';

/** Repositories on the same GitHub as `home`, each through a clone of its own under `clones`. */
export function manifestsOnGitHub(
  home: Address,
  connect: (address: Address) => Promise<Client>,
  clones: string,
  log?: Log,
): ManifestWriter {
  async function open({ repository, branch }: ManifestBranch): Promise<ManifestRepository> {
    if (repository !== undefined && !/^[\w.-]+\/[\w.-]+$/.test(repository))
      throw new UserError(`Write the manifest repository as OWNER/NAME, not ${repository}.`);
    const address =
      repository === undefined ? home : parseAddress(`${home.site}/${repository}`, home.api);
    return connectGitHub(
      await connect(address),
      join(clones, 'manifests', `${digest([address.cloneUrl, branch])}.git`),
      branch,
      log,
      'manifests',
    );
  }
  const opened = memo<ManifestRepository>(100);
  return { open: (where) => opened(JSON.stringify(where), () => open(where)) };
}
