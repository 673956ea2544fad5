import { randomBytes, randomUUID } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { link, mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { UserError } from '../../core/base/errors.ts';
import type { JournalFile } from '../../ports/journal.ts';
import { writeWhole } from '../../runtime/disk/write-whole.ts';
import { readLines } from './http/read-answer.ts';
import { setting } from './variables.ts';

const FILE = 'journal.log';
const KEY_FILE = 'journal-key';
const SHORTEST_KEY = 16;
const CHUNK = 64 * 1024;
/** Several times an entry and its object at the largest that Kubernetes stores. */
const LONGEST_LINE_MIB = 32;

function* inChunks(lines: Iterable<string>): Generator<string> {
  let chunk = '';
  for (const line of lines) {
    chunk += `${line}\n`;
    if (chunk.length < CHUNK) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}

function hasCode(error: unknown, code: string): boolean {
  return (error as NodeJS.ErrnoException).code === code;
}

/** A folder has one writer, and any number of readers. */
export function journalFileIn(folder: string): JournalFile {
  const path = join(folder, FILE);
  return {
    async *read() {
      try {
        yield* readLines(createReadStream(path), LONGEST_LINE_MIB);
      } catch (error) {
        if (!hasCode(error, 'ENOENT')) throw error;
      }
    },
    async append(lines) {
      // If someone has removed it, this fails, and the whole of it is written again.
      await stat(path);
      await writeFile(path, inChunks(lines), { flag: 'a', mode: 0o600 });
    },
    async replace(lines) {
      await mkdir(folder, { recursive: true, mode: 0o700 });
      for (const name of await readdir(folder))
        if (name.startsWith(`${FILE}.`)) await rm(join(folder, name), { force: true });
      await writeWhole(path, inChunks(lines), { mode: 0o600 });
    },
  };
}

/** The folders in which a `pullcord run` on this machine has kept a journal, the last written first. `state` has that run's other files. */
export async function journalFolders(root: string): Promise<{ folder: string; state: string }[]> {
  const within = async (folder: string, name: string): Promise<string[]> => [
    folder,
    ...(await readdir(join(folder, name)).catch(() => [])).map((each) => join(folder, name, each)),
  ];
  const found: { folder: string; state: string; written: number }[] = [];
  for (const state of await within(root, 'environments'))
    for (const folder of await within(state, 'only')) {
      const file = await stat(join(folder, FILE)).catch(() => undefined);
      if (file) found.push({ folder, state, written: file.mtimeMs });
    }
  return found.sort((a, b) => b.written - a.written);
}

/** Of several processes that start at once, one makes it and the others read that. */
async function createOnce(path: string, text: string): Promise<void> {
  const partial = join(dirname(path), `${basename(path)}.${randomUUID().slice(0, 8)}.partial`);
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  try {
    await writeFile(partial, text, { mode: 0o600, flush: true });
    await link(partial, path);
  } catch (error) {
    // Some shared volumes have no hard links.
    if (!hasCode(error, 'EEXIST')) await writeWhole(path, text, { mode: 0o600 });
  } finally {
    await rm(partial, { force: true });
  }
}

/** There is no default: without one in the environment, a random one is made and kept. */
export async function journalKey(state: string): Promise<string> {
  const path = join(state, KEY_FILE);
  const given = setting('PULLCORD_JOURNAL_KEY');
  if (given === undefined)
    await stat(path).catch(() => createOnce(path, randomBytes(32).toString('hex')));
  const key = given ?? (await readFile(path, 'utf8')).trim();
  if (key.length >= SHORTEST_KEY) return key;
  throw new UserError(
    given === undefined
      ? `The key in ${path} is damaged. Delete that file, and a new one is made.`
      : `PULLCORD_JOURNAL_KEY needs at least ${SHORTEST_KEY} characters. Make one with: openssl rand -hex 32`,
  );
}
