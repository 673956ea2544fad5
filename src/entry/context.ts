import { join } from 'node:path';
import { systemClock as clock } from '../adapters/system/clock.ts';
import { setting } from '../adapters/system/variables.ts';
import { fetchLatest, type CommandContext } from '../commands/shared/context.ts';
import { chooseEnvironment } from '../commands/shared/environment.ts';
import type { ReadOnlyContext } from '../commands/shared/read-only-context.ts';
import { Budget, UNLIMITED } from '../core/base/budget.ts';
import { mutex } from '../core/base/mutex.ts';
import { SECOND } from '../core/base/time.ts';
import type { TerminalAccess, Workspace } from '../ports/forge-definition.ts';
import type { Style } from '../present/style.ts';
import type { Sources } from '../runtime/toolbox.ts';
import { Records } from '../store/records.ts';
import type { Snapshot } from '../store/snapshot.ts';
import { View } from '../store/store.ts';
import { forgeOf } from './forges.ts';
import { mcpFrom, modelsFrom } from './models.ts';
import { readOnlySources } from './read-only.ts';

export type TerminalContext = CommandContext & Pick<TerminalAccess, 'board' | 'reviewer'>;

export async function openContext(workspace: Workspace, style: Style): Promise<TerminalContext> {
  const gitdir = join(workspace.state, 'terminal.git');
  const access = await forgeOf(workspace).forTerminal(workspace, gitdir);
  const operator = await access.operator();
  const records = await Records.open(access.repository, clock, new Budget(UNLIMITED));
  const cluster: CommandContext['cluster'] = async ({ context }) => {
    const { connectCluster } = await import('../adapters/kubernetes/cluster.ts');
    return connectCluster({ context, timeLimit: 3 * SECOND });
  };
  return { ...access, records, clock, operator, cluster, style };
}

/** Its clones are its own, since a clone has one writer and `pullcord run` may be using the others. */
export async function openReadOnlyContext(
  workspace: Workspace,
  requested: string | undefined,
  clones = join(workspace.state, 'lookout'),
): Promise<ReadOnlyContext> {
  const access = await forgeOf(workspace).forTerminal(workspace, join(clones, 'clone.git'));
  const inTurn = mutex();
  const fetchHead = (): Promise<Snapshot> => inTurn(() => fetchLatest(access.repository));
  let snapshot = await fetchHead();
  const environment = chooseEnvironment(await snapshot.rules(), requested);
  let sources: Promise<Sources> | undefined;

  async function connect(): Promise<Sources> {
    // Loaded only now, since an agent gives an MCP server little time to start.
    const { connectEnvironment } = await import('./environment.ts');
    const { keptByRun } = await import('./journal.ts');
    return readOnlySources({
      ...(await keptByRun(workspace, environment)),
      ...connectEnvironment(
        environment,
        async () => (await new View(snapshot, environment).rules()).settings,
      ),
      manifests: access.manifests(clones),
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

/** Connects to an environment only once a command needs it. */
export function sourcesIn(workspace: Workspace): (environment: string) => Promise<Sources> {
  // They share a clone.
  const inTurn = mutex();
  return async (environment) =>
    (await inTurn(() => openReadOnlyContext(workspace, environment))).sources();
}
