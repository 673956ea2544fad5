import type { Oid } from '../../core/api/v1/fields.ts';
import type { FileChange, FileVersion } from '../../core/govern/decision.ts';
import { MODE, type GitObjects, type Repository, type TreeEntry } from '../../ports/repository.ts';

/** By path: the new text, an existing entry to put there, or `null` to remove the file. */
export type Files = Record<string, string | Omit<TreeEntry, 'name'> | null>;

export async function entryAt(
  git: GitObjects,
  tree: Oid,
  path: string,
): Promise<TreeEntry | undefined> {
  let entry: TreeEntry | undefined = { name: '', mode: MODE.folder, oid: tree };
  for (const name of path.split('/')) {
    if (entry?.mode !== MODE.folder) return undefined;
    entry = (await git.readTree(entry.oid)).find((child) => child.name === name);
  }
  return entry;
}

export async function entryAtCommit(
  git: GitObjects,
  commit: Oid,
  path: string,
): Promise<TreeEntry | undefined> {
  return entryAt(git, (await git.readCommit(commit)).tree, path);
}

export function versionOf(entry: TreeEntry | undefined): FileVersion | undefined {
  if (!entry || entry.mode === MODE.folder) return undefined;
  const { oid, mode } = entry;
  return { oid, plain: mode === MODE.file, ...(!mode.startsWith('100') && { link: true }) };
}

function folderOf(entry: TreeEntry | undefined): Oid | undefined {
  return entry?.mode === MODE.folder ? entry.oid : undefined;
}

/** Visits only the folders that differ, so it costs what changed and not what the tree holds. */
export async function diffTrees(
  git: GitObjects,
  from: Oid | undefined,
  to: Oid | undefined,
  prefix = '',
): Promise<FileChange[]> {
  if (from === to) return [];
  const index = async (oid: Oid | undefined): Promise<Map<string, TreeEntry>> =>
    new Map(oid === undefined ? [] : (await git.readTree(oid)).map((entry) => [entry.name, entry]));
  const [was, is] = [await index(from), await index(to)];
  const changes: FileChange[][] = [];
  for (const name of new Set([...was.keys(), ...is.keys()])) {
    const [old, next] = [was.get(name), is.get(name)];
    if (old?.oid === next?.oid && old?.mode === next?.mode) continue;
    const [before, after] = [versionOf(old), versionOf(next)];
    if (before ?? after) changes.push([{ path: prefix + name, before, after }]);
    changes.push(await diffTrees(git, folderOf(old), folderOf(next), `${prefix}${name}/`));
  }
  return changes.flat();
}

export async function diffCommits(
  git: GitObjects,
  from: Oid | undefined,
  to: Oid,
): Promise<FileChange[]> {
  const before = from === undefined ? undefined : await git.readCommit(from);
  return diffTrees(git, before?.tree, (await git.readCommit(to)).tree);
}

/** Every file below a tree, by its path within it. */
export async function filesIn(git: GitObjects, tree: Oid): Promise<Map<string, FileVersion>> {
  const changes = await diffTrees(git, undefined, tree);
  return new Map(changes.flatMap(({ path, after }) => (after ? [[path, after] as const] : [])));
}

async function changedEntries(
  git: Repository,
  tree: Oid | undefined,
  files: Files,
): Promise<TreeEntry[]> {
  const entries = new Map(
    (tree === undefined ? [] : await git.readTree(tree)).map((entry) => [entry.name, entry]),
  );
  const below = new Map<string, Files>();
  for (const [path, content] of Object.entries(files)) {
    const [name = '', ...rest] = path.split('/');
    if (rest.length > 0)
      below.set(name, Object.assign(below.get(name) ?? {}, { [rest.join('/')]: content }));
    else if (content === null) entries.delete(name);
    else if (typeof content !== 'string') entries.set(name, { ...content, name });
    else entries.set(name, { name, mode: MODE.file, oid: await git.writeBlob(content) });
  }
  for (const [name, inner] of below) {
    const children = await changedEntries(git, folderOf(entries.get(name)), inner);
    if (children.length > 0)
      entries.set(name, { name, mode: MODE.folder, oid: await git.writeTree(children) });
    // A file may just have taken the emptied folder's name.
    else if (entries.get(name)?.mode === MODE.folder) entries.delete(name);
  }
  return [...entries.values()];
}

export async function changeTree(
  git: Repository,
  tree: Oid | undefined,
  files: Files,
): Promise<Oid> {
  return git.writeTree(await changedEntries(git, tree, files));
}

/** The commit that brought the file's present content in, found as `git log -1 -- path` finds it. */
export async function commitThatAdded(git: GitObjects, head: Oid, path: string): Promise<Oid> {
  return (await commitsHolding(git, head, path)).at(-1) ?? head;
}

/** From `head` back to the commit that brought the file's present content in. */
export async function commitsHolding(git: GitObjects, head: Oid, path: string): Promise<Oid[]> {
  const content = (await entryAtCommit(git, head, path))?.oid;
  const chain = [head];
  for (const commit of chain) {
    for (const parent of (await git.readCommit(commit)).parents) {
      if ((await entryAtCommit(git, parent, path))?.oid !== content) continue;
      chain.push(parent);
      break;
    }
  }
  return chain;
}
