import type { Board, Forge } from '../../ports/forge.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { board, conversation } from './issues.ts';
import { mergeFinder } from './merged.ts';
import { pullFinder, pullReader, pullWriter, statuses, type Scope } from './pulls.ts';

export function githubForge(scope: Scope, git: GitObjects): Forge & Board {
  const { client } = scope;
  const reader = pullReader(scope);
  return {
    ...reader,
    ...mergeFinder(scope, git, reader),
    ...pullFinder(scope),
    ...pullWriter(scope),
    ...statuses(client),
    ...conversation(client),
    ...board(client),
  };
}
