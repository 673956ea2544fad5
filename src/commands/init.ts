import type { Stats } from 'node:fs';
import { lstat, mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { stringify } from 'yaml';
import { UserError } from '../core/base/errors.ts';
import { formatProblems } from '../present/problems.ts';
import { PACKAGE_ROOT } from './package.ts';
import { withSchemas } from './schemas.ts';
import { readConfigFiles, validate } from './validate.ts';

const README = 'incidents/README.md';

interface Starter {
  singleOperator: boolean;
  /** Pinned, so that switching kubectl to another cluster does not switch Pullcord. */
  context?: string;
  /** With no workflow, only the App publishes the checks. */
  checksByApp?: boolean;
}

export async function starterFiles(starter: Starter): Promise<Map<string, string>> {
  const { singleOperator, context, checksByApp } = starter;
  const files = await readConfigFiles(PACKAGE_ROOT);
  files.set(README, await readFile(join(PACKAGE_ROOT, README), 'utf8'));
  function edit(path: string, from: string, to: string): void {
    const edited = (files.get(path) ?? '').replace(from, () => to);
    files.set(path, edited);
  }
  if (singleOperator)
    edit('policies/default.yaml', 'singleOperator: false', 'singleOperator: true');
  if (checksByApp) edit('pullcord.yaml', '# pullRequests:', 'pullRequests:');
  if (context !== undefined) {
    const line = stringify({ context }, { lineWidth: 0 }).trimEnd();
    edit('pullcord.yaml', '# context: my-cluster', line);
  }
  return withSchemas(files);
}

async function obstacles(dir: string, path: string, text: string): Promise<string[]> {
  const look = (name: string): Promise<Stats | undefined> =>
    lstat(join(dir, name)).catch(() => undefined);
  const found: string[] = [];
  for (let folder = dirname(path); folder !== '.'; folder = dirname(folder))
    if ((await look(folder))?.isDirectory() === false) found.push(folder);
  for (const name of new Set([path, path.replace(/\.yaml$/, '.yml')])) {
    const entry = await look(name);
    const same =
      name === path && entry?.isFile() && sameText(await readFile(join(dir, name), 'utf8'), text);
    if (entry && !same) found.push(name);
  }
  return found;
}

/** Git may check a file out with either line ending. */
export function sameText(a: string | undefined, b: string | undefined): boolean {
  return a?.replaceAll('\r\n', '\n') === b?.replaceAll('\r\n', '\n');
}

/**
 * Writes all of the files or, if anything else is in the way of one, none. A file that is already
 * as it would be written is in nobody's way, so a run that failed later on can simply be repeated.
 */
export async function writeNewFiles(dir: string, files: Map<string, string>): Promise<void> {
  if ((await stat(dir).catch(() => undefined))?.isDirectory() === false)
    throw new UserError(`${dir} is a file. Name a folder.`);
  const taken = await Promise.all([...files].map(([path, text]) => obstacles(dir, path, text)));
  if (taken.flat().length > 0)
    throw new UserError(
      `${dir} already has its own ${[...new Set(taken.flat())].join(', ')}. Nothing was written. Move what is in the way and run this again, or choose another folder.`,
    );
  for (const [path, text] of files) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), text, { flag: 'wx' }).catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    });
  }
}

/** An existing repository may keep YAML of its own in `policies/` or `catalogs/`. */
export async function strayConfigNote(dir: string): Promise<string | undefined> {
  const rules = await validate(dir);
  if (rules.ok) return undefined;
  return `Pullcord reads every YAML file in catalogs/ and policies/, and cannot start until these are put right:\n${formatProblems(rules.problems)}`;
}
