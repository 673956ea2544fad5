import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { stateOnDisk } from '../adapters/system/local-state.ts';
import type { Run } from '../commands/status.ts';
import { UserError } from '../core/base/errors.ts';
import { Name } from '../core/base/names.ts';
import { openSpool } from '../runtime/spool.ts';

const ENVIRONMENTS = 'environments';

/** Each named environment has a folder of its own, so that none takes another's alerts. */
export function stateOfRun({ state }: { state: string }, environment: string | undefined): string {
  if (environment === undefined) return state;
  if (!Name.safeParse(environment).success)
    throw new UserError('--environment takes a name from pullcord.yaml, such as production.');
  return join(state, ENVIRONMENTS, environment);
}

/** A clone has one writer, so processes that split the stages on one machine share none. */
export function clonesOfRun(state: string, only: string[] | undefined): string {
  return only ? join(state, 'only', only.toSorted().join('-')) : state;
}

/** What each `pullcord run` on this machine keeps on disk. */
export async function runsIn({ state }: { state: string }): Promise<Run[]> {
  const entries = await readdir(join(state, ENVIRONMENTS), { withFileTypes: true }).catch(() => []);
  const named = entries
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => join(state, ENVIRONMENTS, name));
  return Promise.all(
    [state, ...named].map(async (folder) => ({
      spool: await openSpool(join(folder, 'spool')),
      state: stateOnDisk(folder),
    })),
  );
}
