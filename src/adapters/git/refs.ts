import { mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Oid } from '../../core/api/v1/fields.ts';
import { UserError } from '../../core/base/errors.ts';
import { writeWhole } from '../../runtime/disk/write-whole.ts';
import { readIfThere } from '../system/state-folder.ts';

// isomorphic-git takes a ref that it cannot read for one that is packed or absent. History would
// seem to have gone back, and a claim with it. Asking git would start a process at every poll.

const PACKED_LINE = /^(#.*|\^[\da-f]{40}|[\da-f]{40} refs\/\S+)$/;
const MAX_SYMBOLIC_DEPTH = 5;

function targetIn(text: string | undefined): string | undefined {
  return /^ref: (refs\/\S+)\s*$/.exec(text ?? '')?.[1];
}

function damaged(gitdir: string, path: string): Error {
  return new Error(
    `${path} is damaged. Restore it from a backup. Or remove it, find the newest commit with git --git-dir="${gitdir}" fsck --dangling, and point the branch at that with git update-ref.`,
  );
}

async function readPacked(gitdir: string, ref: string): Promise<Oid | undefined> {
  const path = join(gitdir, 'packed-refs');
  const lines = ((await readIfThere(path)) ?? '').split('\n');
  if (lines.pop() !== '' || !lines.every((line) => PACKED_LINE.test(line)))
    throw damaged(gitdir, path);
  return lines.find((line) => line.slice(40) === ` ${ref}`)?.slice(0, 40);
}

/** Loose first, since `git pack-refs` removes a loose ref only once it is packed. */
export async function readRef(gitdir: string, ref: string, depth = 0): Promise<Oid | undefined> {
  const path = join(gitdir, ref);
  const text = await readIfThere(path);
  if (text === undefined) return readPacked(gitdir, ref);
  if (/^[\da-f]{40}\s*$/.test(text)) return text.slice(0, 40);
  const target = targetIn(text);
  if (target === undefined || depth === MAX_SYMBOLIC_DEPTH) throw damaged(gitdir, path);
  return readRef(gitdir, target, depth + 1);
}

/** With no lock, so only for a clone, which has one writer. */
export async function writeRef(gitdir: string, ref: string, oid: Oid): Promise<void> {
  const path = join(gitdir, ref);
  await mkdir(dirname(path), { recursive: true });
  await writeWhole(path, `${oid}\n`);
}

/** The default branch, as a full ref. */
export async function readHead(gitdir: string): Promise<string> {
  const path = join(gitdir, 'HEAD');
  const text = await readIfThere(path);
  if (text === undefined) throw new UserError(`${gitdir} is not a bare git repository.`);
  const target = /^[\da-f]{40}\s*$/.test(text) ? 'refs/heads/main' : targetIn(text);
  if (target !== undefined) return target;
  throw new UserError(
    `${path} is damaged. Write the default branch in it, as in: ref: refs/heads/main`,
  );
}
