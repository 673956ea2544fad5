import type { Oid } from '../core/api/v1/fields.ts';
import type { Time } from '../core/base/time.ts';
import type { Texts } from '../core/edit/manifests/apply.ts';
import type { Commit, Cut, ManifestPath } from '../core/evidence/readers.ts';
import type { ManifestReader } from '../ports/manifest-reader.ts';
import { MODE, TooLarge, type GitObjects, type TreeEntry } from '../ports/repository.ts';
import { diffTrees, entryAt, filesIn } from './git/tree.ts';

/** Limit: A service's manifests may be this many files, and 32 MiB in all. */
const MAX_FILES = 2000;
const MAX_BYTES = 32 * 1024 * 1024;

/** Limit: The `commits` tool walks back through this many commits of the last day, Pullcord's own records included. */
const MAX_COMMITS_WALKED = 300;

/** An empty path is the whole repository. */
async function entryIn(git: GitObjects, tree: Oid, path: string): Promise<TreeEntry | undefined> {
  return path === '' ? { name: '', mode: MODE.folder, oid: tree } : entryAt(git, tree, path);
}

export async function readSource(
  manifests: ManifestReader,
  { repository, branch, path }: ManifestPath,
): Promise<Texts> {
  const { git, commit } = await manifests.read({ repository, branch });
  const entry = await entryIn(git, (await git.readCommit(commit)).tree, path);
  let room = MAX_BYTES;
  // No file is passed over for its size, since it may be the one that has the last word.
  async function read(oid: string): Promise<string> {
    const text = await git.readBlob(oid, MAX_BYTES).catch((error: unknown) => {
      if (!(error instanceof TooLarge)) throw error;
    });
    if (text !== undefined && (room -= text.length) >= 0) return text;
    throw new Error(`${path} holds more than 32 MiB of manifests; name the service's own folder`);
  }

  if (entry?.mode === MODE.file) return new Map([[path, await read(entry.oid)]]);
  if (entry?.mode !== MODE.folder) return new Map();
  const files = [...(await filesIn(git, entry.oid))].filter(
    ([name, { plain }]) => plain && /(\.ya?ml|\.json|(^|\/)Kustomization)$/.test(name),
  );
  if (files.length > MAX_FILES)
    throw new Error(
      `${path} holds more than ${MAX_FILES} manifests; name the service's own folder`,
    );
  const texts = new Map<string, string>();
  for (const [name, { oid }] of files)
    texts.set(path === '' ? name : `${path}/${name}`, await read(oid));
  return texts;
}

/** The commits to a service's manifests, newest first, without their authors or contents. */
export async function readCommits(
  manifests: ManifestReader,
  { repository, branch, path }: ManifestPath,
  from: Time,
  cut: Cut,
): Promise<Commit[]> {
  const { git, commit: head } = await manifests.read({ repository, branch });
  const found: Commit[] = [];
  let [id, commit] = [head, await git.readCommit(head)];
  for (let walked = 0; commit.parents[0] !== undefined && commit.at >= from; walked++) {
    if (walked === MAX_COMMITS_WALKED) {
      cut();
      break;
    }
    const parent = await git.readCommit(commit.parents[0]);
    const before = await entryIn(git, parent.tree, path);
    const after = await entryIn(git, commit.tree, path);
    if (before?.oid !== after?.oid) {
      const folders = [before, after].every((entry) => !entry || entry.mode === MODE.folder);
      const changes = folders
        ? await diffTrees(git, before?.oid, after?.oid, path && `${path}/`)
        : [{ path }];
      const files = changes.map((change) => change.path);
      found.push({ id, at: commit.at, message: commit.message, files });
    }
    [id, commit] = [commit.parents[0], parent];
  }
  return found;
}
