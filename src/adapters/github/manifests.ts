import { join, resolve } from 'node:path';
import { UserError } from '../../core/base/errors.ts';
import { digest } from '../../core/base/json.ts';
import type { Log } from '../../ports/log.ts';
import type { ManifestBranch } from '../../ports/manifest-reader.ts';
import type { ManifestRepository, ManifestWriter } from '../../ports/manifest-writer.ts';
import { memo } from '../../store/git/cache.ts';
import { openBareRepository } from '../git/bare.ts';
import { parseAddress, type Address } from './address.ts';
import type { Client } from './client.ts';
import { connectGitHub } from './connect.ts';

function remembering(open: (where: ManifestBranch) => Promise<ManifestRepository>): ManifestWriter {
  const opened = memo<ManifestRepository>(100);
  return { open: (where) => opened(JSON.stringify(where), () => open(where)) };
}

/** Repositories on the same GitHub as `home`, each through a clone of its own under `state`. */
export function manifestsOnGitHub(
  home: Address,
  connect: (address: Address) => Promise<Client>,
  state: string,
  log?: Log,
): ManifestWriter {
  return remembering(async ({ repository, branch }) => {
    if (repository !== undefined && !/^[\w.-]+\/[\w.-]+$/.test(repository))
      throw new UserError(`Write the manifest repository as OWNER/NAME, not ${repository}.`);
    const address =
      repository === undefined ? home : parseAddress(`${home.site}/${repository}`, home.api);
    return connectGitHub(
      await connect(address),
      join(state, 'manifests', `${digest([address.cloneUrl, branch])}.git`),
      branch,
      log,
      'manifests',
    );
  });
}

/** Bare repositories on this disk. A relative path starts at `dir`. */
export function manifestsOnDisk(home: string, dir: string): ManifestWriter {
  return remembering(async ({ repository, branch }) => {
    const bare = await openBareRepository(
      repository === undefined ? home : resolve(dir, repository),
    );
    return { repository: branch === undefined ? bare : { ...bare, main: `refs/heads/${branch}` } };
  });
}
