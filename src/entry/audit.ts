import { join } from 'node:path';
import { openWholeClone } from '../adapters/git/working-clone.ts';
import { audit, type Online } from '../commands/audit/audit.ts';
import type { Progress } from '../commands/audit/replay.ts';
import { UserError } from '../core/base/errors.ts';
import type { Filter, FilteredAudit } from '../core/govern/audit.ts';
import { findWorkspace } from './workspace.ts';

async function connect(dir: string): Promise<Online> {
  const workspace = await findWorkspace(dir);
  const { forge: place } = workspace;
  if (place.kind !== 'github')
    throw new UserError('--online asks GitHub, and the origin of this clone is not on GitHub.');
  const [{ terminalClient }, { connectGitHub }] = await Promise.all([
    import('./context.ts'),
    import('../adapters/github/connect.ts'),
  ]);
  const client = await terminalClient({ ...workspace, forge: place });
  // Its own clone, since a clone has one writer.
  const { repository, forge } = await connectGitHub(client, join(workspace.state, 'audit.git'));
  await repository.fetch(repository.main);
  return { forge, git: repository };
}

export async function auditClone(
  dir: string,
  { online, ...options }: Filter & { online?: boolean; progress?: Progress },
): Promise<FilteredAudit> {
  const { git, head } = await openWholeClone(dir);
  return audit(git, head, { ...options, online: online ? await connect(dir) : undefined });
}
