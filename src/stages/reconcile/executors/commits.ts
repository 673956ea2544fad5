import type { Oid } from '../../../core/api/v1/fields.ts';
import type { GitEdit } from '../../../core/api/v1/step.ts';
import { applySwaps } from '../../../core/edit/manifests/apply.ts';
import { MAX_MANIFEST_LENGTH, TextError } from '../../../core/edit/manifests/text.ts';
import type { Direction } from '../../../core/edit/stamp.ts';
import { MODE, type GitObjects, type Repository } from '../../../ports/repository.ts';
import { readWithin } from '../../../store/git/read-within.ts';
import { changeTree, entryAtCommit } from '../../../store/git/tree.ts';

/** The edited files as they would be on top of `commit`, or why the edit no longer applies there. */
export async function editedFiles(
  git: GitObjects,
  commit: Oid,
  { files }: GitEdit,
  direction: Direction,
): Promise<Map<string, string> | string> {
  const texts = new Map<string, string>();
  for (const { file } of files) {
    const entry = await entryAtCommit(git, commit, file);
    if (entry?.mode === MODE.file)
      texts.set(file, await readWithin(git, entry.oid, MAX_MANIFEST_LENGTH));
  }
  try {
    return applySwaps(texts, files, direction);
  } catch (error) {
    if (error instanceof TextError) return error.message;
    throw error;
  }
}

export async function treeWith(
  repository: Repository,
  commit: Oid,
  files: Map<string, string>,
): Promise<Oid> {
  return changeTree(
    repository,
    (await repository.readCommit(commit)).tree,
    Object.fromEntries(files),
  );
}
