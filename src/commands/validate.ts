import { createReadStream, type Dirent } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { messageOf, UserError } from '../core/base/errors.ts';
import { count } from '../core/base/text.ts';
import { doubtsOf, type LoadedConfig, type Problem } from '../core/config/config.ts';
import { isConfigPath, isReadFrom, MAX_FILE_BYTES } from '../core/config/files.ts';
import { loadConfig } from '../core/config/load.ts';
import { linkProblem } from '../core/config/misplaced.ts';
import { unknownServices } from '../core/config/unknown-services.ts';
import { formatProblems } from '../present/problems.ts';
import { blocks } from '../present/style.ts';
import type { Answer } from './shared/context.ts';

interface Folder {
  files: Map<string, string>;
  unreadable: Problem[];
}

/** Checks the config in a working folder. A file that can't be read is one of the problems. */
export async function validate(dir: string): Promise<LoadedConfig> {
  const { files, unreadable } = await readFolder(dir);
  return loadConfig(files, unreadable);
}

/** Reads the config files of a working folder, and refuses if it would have to leave one out. */
export async function readConfigFiles(dir: string): Promise<Map<string, string>> {
  const { files, unreadable } = await readFolder(dir);
  if (unreadable.length > 0) throw new UserError(formatProblems(unreadable));
  return files;
}

async function readFolder(dir: string): Promise<Folder> {
  if (!(await isFolder(dir))) {
    throw new UserError(`There is no folder at ${dir}. Name the one that holds pullcord.yaml.`);
  }
  const folder: Folder = { files: new Map(), unreadable: [] };

  function cannotRead(file: string, error: unknown): void {
    const message = `it cannot be read: ${messageOf(error)}`;
    folder.unreadable.push({ file, line: 1, message, fix: 'Check its permissions.' });
  }

  async function readEntry(path: string, entry: Dirent): Promise<void> {
    const location = join(dir, path);
    if (entry.isSymbolicLink()) {
      if (isReadFrom(path) && (isConfigPath(path) || (await isFolder(location))))
        folder.unreadable.push(linkProblem(path));
    } else if (entry.isDirectory() && isConfigPath(`${path}/any.yaml`)) {
      await readEntries(`${path}/`);
    } else if (entry.isFile() && isConfigPath(path)) {
      // `end` is inclusive: one byte past the limit is enough for the loader to refuse the file.
      const bytes = await buffer(createReadStream(location, { end: MAX_FILE_BYTES }));
      folder.files.set(path, bytes.toString('utf8'));
    }
  }

  async function readEntries(prefix: string): Promise<void> {
    for (const entry of await readdir(join(dir, prefix), { withFileTypes: true })) {
      const path = prefix + entry.name;
      await readEntry(path, entry).catch((error: unknown) => cannotRead(path, error));
    }
  }

  await readEntries('').catch((error: unknown) => cannotRead('.', error));
  return folder;
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() ?? false;
}

/** An undeclared service may well exist, so it is worth a warning only beside a name that it resembles. */
function warningsOf(rules: LoadedConfig): Problem[] {
  const { undeclared, warnings } = doubtsOf(rules);
  const misspelt = (rules.ok ? unknownServices(undeclared, rules.config, new Map()) : [])
    .filter(({ meant }) => meant !== undefined)
    .map(({ file, line, message, fix }) => ({ file, line, message, fix }));
  return [...misspelt, ...warnings];
}

export function describeValidity(rules: LoadedConfig): Answer {
  const problems = rules.ok ? doubtsOf(rules).mistakes : rules.problems;
  const warnings = warningsOf(rules);
  const valid = problems.length === 0;
  const verdict =
    rules.ok && valid
      ? `Valid: ${count(rules.config.actions.length, 'action')}, ${count(rules.config.services.length, 'declared service')}, ${count(rules.config.policies.size, 'environment')}.`
      : `${count(problems.length, 'mistake')}.${rules.ok ? ' Pullcord still loads these rules, but they do not do what they say.' : ''}`;
  const marked = warnings.map((each) => ({ ...each, message: `warning: ${each.message}` }));
  const text = blocks([formatProblems([...problems, ...marked]), verdict]);
  return { text, data: { valid, problems, warnings }, failed: !valid };
}
