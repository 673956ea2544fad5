import { join } from 'node:path';
import { openBareRepository } from '../adapters/git/bare.ts';
import { systemClock as clock } from '../adapters/system/clock.ts';
import { setting } from '../adapters/system/variables.ts';
import type { ReadOnlyContext } from '../commands/read-only-context.ts';
import { chooseEnvironment } from '../commands/shared/environment.ts';
import { UserError } from '../core/base/errors.ts';
import { mutex } from '../core/base/mutex.ts';
import type { ManifestWriter } from '../ports/manifest-writer.ts';
import type { Repository } from '../ports/repository.ts';
import { Snapshot } from '../store/snapshot.ts';
import { View } from '../store/store.ts';
import type { Sources } from '../tools/toolbox.ts';
import { mcpFrom, modelsFrom } from './models.ts';
import { readOnlySources } from './read-only.ts';
import type { Workspace } from './workspace.ts';

// The clients are loaded when they are first needed, since an agent gives a server little time to start.

async function openRepositories(
  workspace: Workspace,
  clones: string,
): Promise<{ repository: Repository; manifests(): Promise<ManifestWriter> }> {
  const { forge, dir } = workspace;
  if (forge.kind === 'local')
    return {
      repository: await openBareRepository(forge.gitdir),
      manifests: async () =>
        (await import('../adapters/github/manifests.ts')).manifestsOnDisk(forge.gitdir, dir),
    };
  const { terminalClient } = await import('./context.ts');
  const { connectGitHub } = await import('../adapters/github/connect.ts');
  const connect = (address = forge.address): ReturnType<typeof terminalClient> =>
    terminalClient({ ...workspace, forge: { kind: 'github', address } });
  return {
    repository: (await connectGitHub(await connect(), join(clones, 'clone.git'))).repository,
    manifests: async () =>
      (await import('../adapters/github/manifests.ts')).manifestsOnGitHub(
        forge.address,
        connect,
        clones,
      ),
  };
}

/** Its clones are its own, since a clone has one writer and `pullcord run` may be using the others. */
export async function openReadOnlyContext(
  workspace: Workspace,
  requested: string | undefined,
  clones = join(workspace.state, 'context'),
): Promise<ReadOnlyContext> {
  const opened = await openRepositories(workspace, clones);
  const { repository } = opened;
  const inTurn = mutex();
  let snapshot = await fetchHead();
  const environment = chooseEnvironment(await snapshot.rules(), requested);
  let sources: Promise<Sources> | undefined;

  function fetchHead(): Promise<Snapshot> {
    return inTurn(async () => {
      const head = await repository.fetch(repository.main);
      if (head === undefined) throw new UserError(`The repository has no ${repository.main} yet.`);
      return new Snapshot(repository, head);
    });
  }

  async function connect(): Promise<Sources> {
    const { connectEnvironment } = await import('./environment.ts');
    return readOnlySources({
      ...connectEnvironment(
        environment,
        async () => (await new View(snapshot, environment).rules()).settings,
      ),
      manifests: await opened.manifests(),
      mcp: mcpFrom(setting),
      clock,
    });
  }

  return {
    environment,
    models: modelsFrom(setting),
    sources: () => (sources ??= connect()),
    latest: async () => (snapshot = await fetchHead()),
  };
}
