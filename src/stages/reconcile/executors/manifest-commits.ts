import type { Oid } from '../../../core/api/v1/fields.ts';
import type { GitEdit } from '../../../core/api/v1/step.ts';
import { Refusal } from '../../../core/base/errors.ts';
import { DAY, type Time } from '../../../core/base/time.ts';
import { applySwaps } from '../../../core/edit/manifests/apply.ts';
import {
  NOTE_TRAILER,
  STAMP_TRAILER,
  type Direction,
  type Stamp,
  type Stamps,
} from '../../../core/edit/stamp.ts';
import { MAX_MANIFEST_LENGTH, TextError } from '../../../core/edit/yaml-text.ts';
import { MODE, type GitObjects, type Repository } from '../../../ports/repository.ts';
import { memoFor } from '../../../store/git/cache.ts';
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
  const { tree } = await repository.readCommit(commit);
  return changeTree(repository, tree, Object.fromEntries(files));
}

export type Pushed = 'pushed' | 'moved' | Refusal;

/** Gives a refusal as an answer, since a protected branch is nothing unusual. */
export function push(
  repository: Repository,
  ...args: Parameters<Repository['push']>
): Promise<Pushed> {
  return repository.push(...args).catch((error: unknown) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
}

const TRAILERS = new RegExp(`^${STAMP_TRAILER}: (\\S+)$(?:\\n${NOTE_TRAILER}: (\\S+)$)?`, 'gm');

const stampsByHead = memoFor<Stamps>(200);

/**
 * The stamps in a branch's history since a claim, of every commit or of those that name `incident`.
 * It looks a day further back, for clocks that are wrong.
 */
export function stampsSince(
  git: GitObjects,
  head: Oid,
  claimedAt: Time,
  incident = '',
): Promise<Stamps> {
  return stampsByHead(git)(`${head} ${claimedAt} ${incident}`, async () => {
    const stamps = new Map<string, Stamp>();
    const commits = new Set([head]);
    for (const oid of commits) {
      const { message, parents, at } = await git.readCommit(oid);
      if (at < claimedAt - DAY) continue;
      const trailers = message.includes(incident) ? message.matchAll(TRAILERS) : [];
      for (const [, name = '', note] of trailers) stamps.set(name, { at, note });
      for (const parent of parents) commits.add(parent);
    }
    return stamps;
  });
}
