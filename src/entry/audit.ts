import { join } from 'node:path';
import { openWholeClone } from '../adapters/git/working-clone.ts';
import { audit, type Online } from '../commands/audit/audit.ts';
import type { Progress } from '../commands/audit/replay.ts';
import { UserError } from '../core/base/errors.ts';
import type { Filter, FilteredAudit } from '../core/govern/audit.ts';
import { forgeOf, HOSTED } from './forges.ts';
import { findWorkspace } from './workspace.ts';

async function connect(dir: string): Promise<Online> {
  const workspace = await findWorkspace(dir);
  const definition = forgeOf(workspace);
  if (!definition.hosted)
    throw new UserError(
      `--online asks ${HOSTED}, and the origin of this clone is not on ${HOSTED}.`,
    );
  const gitdir = join(workspace.state, 'audit.git');
  const { repository, forge } = await definition.forTerminal(workspace, gitdir);
  await repository.fetch(repository.main);
  return { forge, git: repository, title: definition.title };
}

export async function auditClone(
  dir: string,
  { online, ...options }: Filter & { online?: boolean; progress?: Progress },
): Promise<FilteredAudit> {
  const { git, head } = await openWholeClone(dir);
  return audit(git, head, { ...options, online: online ? await connect(dir) : undefined });
}
