import { posix } from 'node:path';
import type { Oid } from '../core/api/v1/fields.ts';
import { MODE, type TreeEntry } from '../ports/repository.ts';
import type { Snapshot } from './snapshot.ts';

const SYMLINK = '120000';
/** A link may lead to itself, or to a folder above it. */
const MAX_LINKS = 8;
const MAX_ENTRIES = 10_000;

const FOLDERS = { runbooks: /^run[-_ ]?books?$/i, prompts: /^prompts?$/i };
const TEXT = /\.(?:mdx?|markdown|mdown|txt|text|rst|adoc)$/i;
/** What a person writes in, and Pullcord cannot read. Pictures and scripts only go with a runbook. */
const FOREIGN = /\.(?:pdf|docx?|odt|rtf|html?|pages|ipynb)$/i;

interface Documents {
  /** By path, as a person sees it in a checkout. */
  files: Map<string, Oid>;
  unread: { path: string; why: string }[];
}

/** Follows symlinks as a checkout would, as far as they stay in the repository. */
async function follow(
  snapshot: Snapshot,
  path: string,
): Promise<{ real: string; entry: TreeEntry } | undefined> {
  let [real, left, links] = ['', path.split('/'), 0];
  while (left.length > 0) {
    const next = posix.join(real, left.shift() ?? '');
    const entry = await snapshot.entry(next);
    if (entry?.mode !== SYMLINK) real = next;
    else {
      const target = await snapshot.git.readBlob(entry.oid);
      if (++links > MAX_LINKS || target.startsWith('/')) return undefined;
      left = [...target.split('/').filter(Boolean), ...left];
    }
  }
  const entry = await snapshot.entry(real);
  return entry && { real, entry };
}

/** The runbooks or the prompts. They are not rules, so they are read however they are spelt or linked. */
export async function documentsOf(
  snapshot: Snapshot,
  kind: keyof typeof FOLDERS,
): Promise<Documents> {
  const found: Documents = { files: new Map(), unread: [] };
  const visited = new Set<string>();
  const pending = (await snapshot.git.readTree(await snapshot.tree()))
    .filter(({ name }) => FOLDERS[kind].test(name))
    .map((entry) => ({ path: entry.name, real: entry.name, entry }));
  for (const { path, ...place } of pending) {
    if (pending.length > MAX_ENTRIES) throw new Error(`${kind}/ holds over ${MAX_ENTRIES} files`);
    const { real = '', entry } =
      (place.entry.mode === SYMLINK ? await follow(snapshot, place.real) : place) ?? {};
    if (entry?.mode === MODE.folder) {
      if (visited.has(real)) continue;
      visited.add(real);
      for (const child of await snapshot.git.readTree(entry.oid))
        pending.push({
          path: `${path}/${child.name}`,
          real: `${real}/${child.name}`,
          entry: child,
        });
    } else if (!entry?.mode.startsWith('100')) {
      found.unread.push({ path, why: 'it leads out of the repository, or to nothing' });
    } else if (FOREIGN.test(path)) found.unread.push({ path, why: 'it is not plain text' });
    else if (TEXT.test(path)) found.files.set(path, entry.oid);
  }
  return found;
}

/** The name of the prompt that a file would be: `diagnose` for `Prompts/Diagnose.MD`. */
export function promptName(path: string): string | undefined {
  return /^[^/]+\/([^/.]+)(?:\.md)?\.\w+$/i.exec(path)?.[1]?.toLowerCase();
}

/** Reads `prompts/NAME.md`, or else the file that is meant as it. */
export async function readPrompt(snapshot: Snapshot, path: string): Promise<string | undefined> {
  const { files } = await documentsOf(snapshot, 'prompts');
  const oid =
    files.get(path) ?? [...files].find(([other]) => promptName(other) === promptName(path))?.[1];
  return oid === undefined ? undefined : snapshot.git.readBlob(oid);
}
