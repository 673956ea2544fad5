import { stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { messageOf, UserError } from '../../core/base/errors.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { gitIn } from './command.ts';
import { requireSha1 } from './format.ts';
import { openObjects } from './objects.ts';

/** A person's clone, at the commit that is checked out. One that lacks any of its history is refused. */
export async function openWholeClone(dir: string): Promise<{ git: GitObjects; head: Oid }> {
  const git = gitIn(dir);
  const ask = (...args: string[]): Promise<string> => git(...args).catch(() => '');
  const refuse = (why: string): UserError => new UserError(`${resolve(dir)} ${why}`);

  const common = await git('rev-parse', '--git-common-dir').catch((error: unknown) => {
    throw refuse(`cannot be read as a clone. ${messageOf(error)}`);
  });
  const gitdir = resolve(dir, common);
  requireSha1(resolve(dir), await git('rev-parse', '--show-object-format'));
  if ((await git('rev-parse', '--is-shallow-repository')) === 'true')
    throw refuse(
      'is a shallow clone, so part of its history is missing. Run git fetch --unshallow, or give actions/checkout fetch-depth: 0.',
    );
  if (await ask('config', '--get-regexp', String.raw`^remote\..*\.promisor$`, 'true'))
    throw refuse('is a partial clone, so old files are missing. Clone it without --filter.');
  if (await stat(join(gitdir, 'objects/info/alternates')).catch(() => undefined))
    throw refuse('borrows objects from another clone. Clone it with --dissociate.');
  const head = await ask('rev-parse', '--verify', 'HEAD');
  if (!head) throw refuse('has no commits.');
  return { git: openObjects(gitdir), head };
}
