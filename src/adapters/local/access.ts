import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { UNLIMITED } from '../../core/base/budget.ts';
import { SECOND } from '../../core/base/time.ts';
import type {
  DoctorAccess,
  ServerAccess,
  TerminalAccess,
  Workspace,
} from '../../ports/forge-definition.ts';
import type { ManifestBranch } from '../../ports/manifest-reader.ts';
import type { ManifestRepository, ManifestWriter } from '../../ports/manifest-writer.ts';
import { memo } from '../../store/git/cache.ts';
import { openBareRepository } from '../git/bare.ts';
import { systemClock as clock } from '../system/clock.ts';
import { localOperator } from '../system/working-folder.ts';
import { localForge } from './forge.ts';

function originOf({ remote, dir }: Workspace): string {
  return remote.startsWith('file://') ? fileURLToPath(remote) : resolve(dir, remote);
}

/** Bare repositories on this disk. A relative path starts at the working folder. */
function manifestsOnDisk(workspace: Workspace): ManifestWriter {
  async function open({ repository, branch }: ManifestBranch): Promise<ManifestRepository> {
    const bare = await openBareRepository(
      repository === undefined ? originOf(workspace) : resolve(workspace.dir, repository),
    );
    return { repository: branch === undefined ? bare : { ...bare, main: `refs/heads/${branch}` } };
  }
  const opened = memo<ManifestRepository>(100);
  return { open: (where) => opened(JSON.stringify(where), () => open(where)) };
}

export async function serverAccess(workspace: Workspace): Promise<ServerAccess> {
  const origin = originOf(workspace);
  const repository = await openBareRepository(origin);
  return {
    connect: () =>
      Promise.resolve({
        repository,
        origin,
        forge: localForge(repository, clock),
        manifests: manifestsOnDisk(workspace),
        pushes: UNLIMITED,
        pollInterval: SECOND,
      }),
  };
}

export async function terminalAccess(workspace: Workspace): Promise<TerminalAccess> {
  const repository = await openBareRepository(originOf(workspace));
  const operator = await localOperator(workspace.dir);
  const forge = localForge(repository, clock, operator);
  return {
    repository,
    forge,
    reviewer: forge,
    operator: () => Promise.resolve(operator),
    manifests: () => manifestsOnDisk(workspace),
  };
}

export function doctorAccess(workspace: Workspace): DoctorAccess {
  return {
    repository: () => openBareRepository(originOf(workspace)),
    manifests: manifestsOnDisk(workspace),
    advice: { repository: 'Check where origin points, and push the config to it.' },
    check: () => Promise.resolve([]),
  };
}
