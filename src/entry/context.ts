import { join } from 'node:path';
import { systemClock as clock } from '../adapters/system/clock.ts';
import type { CommandContext } from '../commands/shared/context.ts';
import { Budget, UNLIMITED } from '../core/base/budget.ts';
import type { TerminalAccess, Workspace } from '../ports/forge-definition.ts';
import type { Style } from '../present/style.ts';
import { Records } from '../store/records.ts';
import { forgeOf } from './forges.ts';

export type TerminalContext = CommandContext & Pick<TerminalAccess, 'board' | 'reviewer'>;

export async function openContext(workspace: Workspace, style: Style): Promise<TerminalContext> {
  const gitdir = join(workspace.state, 'terminal.git');
  const access = await forgeOf(workspace).forTerminal(workspace, gitdir);
  const operator = await access.operator();
  const records = await Records.open(access.repository, clock, new Budget(UNLIMITED));
  return { ...access, records, clock, operator, style };
}
