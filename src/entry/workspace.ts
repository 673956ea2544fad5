import { resolve } from 'node:path';
import { gitIn } from '../adapters/git/command.ts';
import { stateFolder } from '../adapters/system/state-folder.ts';
import { setting } from '../adapters/system/variables.ts';
import { cloneAround } from '../adapters/system/working-folder.ts';
import { UserError } from '../core/base/errors.ts';
import type { Workspace } from '../ports/forge-definition.ts';
import { HOSTED } from './forges.ts';

/** From the clone that holds `dir`, unless the environment says where both the repository and the state are. */
export async function findWorkspace(dir: string): Promise<Workspace> {
  const [named, state] = [setting('PULLCORD_REPOSITORY'), setting('PULLCORD_STATE')];
  if (named !== undefined && state !== undefined)
    return { dir, state: resolve(state), remote: named };

  const clone = await cloneAround(dir);
  if (!clone)
    throw new UserError(
      `${resolve(dir)} is not in an operations repository. Make one with pullcord init, or set PULLCORD_REPOSITORY and PULLCORD_STATE.`,
    );
  const remote = named ?? (await gitIn(dir)('config', 'remote.origin.url').catch(() => undefined));
  if (remote === undefined)
    throw new UserError(
      `${clone.root} has no remote called origin. Push it to ${HOSTED}, or start again with pullcord init --local.`,
    );
  return { dir: clone.root, state: stateFolder(clone.gitdir), remote };
}
