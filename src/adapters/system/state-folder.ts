import { randomBytes } from 'node:crypto';
import { mkdir, mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Run } from '../../commands/status.ts';
import { UserError } from '../../core/base/errors.ts';
import { Name } from '../../core/base/fields.ts';
import type { LocalState } from '../../ports/local-state.ts';
import { writeWhole } from '../../runtime/disk/write-whole.ts';
import { openSpool } from '../../runtime/spool/spool.ts';
import { parseJson } from './http/read-answer.ts';
import { setting } from './variables.ts';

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

/** By default inside .git, where no `git clean` reaches it and no `git add` picks it up. */
export function stateFolder(gitdir: string): string {
  return resolve(setting('PULLCORD_STATE') ?? join(gitdir, 'pullcord'));
}

export function readIfThere(path: string): Promise<string | undefined> {
  return readFile(path, 'utf8').catch((error: unknown) => {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (['ENOENT', 'ENOTDIR', 'EISDIR'].includes(code)) return undefined;
    throw error;
  });
}

export async function saveSecret(state: string, name: string, text: string): Promise<string> {
  await mkdir(state, { recursive: true, mode: 0o700 });
  await writeWhole(join(state, name), text, { mode: 0o600 });
  return join(state, name);
}

/** One JSON file for each name. One that is missing or damaged reads as nothing. */
export function stateOnDisk(folder: string): LocalState {
  const fileOf = (name: string): string => `${encodeURIComponent(name)}.json`;
  return {
    load: async (name) => parseJson((await readIfThere(join(folder, fileOf(name)))) ?? ''),
    async save(name, value) {
      await saveSecret(folder, fileOf(name), JSON.stringify(value));
    },
  };
}

/** A new folder for a command's own clones. In a pod, nowhere but the state folder can be written. */
export async function withScratch<T>(
  state: string,
  name: string,
  use: (folder: string) => Promise<T>,
): Promise<T> {
  await mkdir(state, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(join(state, `${name}-`));
  return use(folder).finally(() => rm(folder, { recursive: true, force: true }));
}

export const ALERT_TOKEN_FILE = 'alert-token';

/** There is no default: without one in the environment, a random one is made and kept. */
export async function alertToken(state: string): Promise<string> {
  const known =
    setting('PULLCORD_ALERT_TOKEN') ?? (await readIfThere(join(state, ALERT_TOKEN_FILE)))?.trim();
  if (known) return known;
  const token = randomBytes(32).toString('hex');
  await saveSecret(state, ALERT_TOKEN_FILE, token);
  return token;
}
