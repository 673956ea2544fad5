import type { Budget } from '../core/base/budget.ts';
import type { Time } from '../core/base/time.ts';
import type { PullWriter } from '../ports/forge.ts';
import { AUTHOR, formatMessage } from '../present/commit.ts';
import { changeTree } from '../store/git/tree.ts';
import type { NewCommit } from '../store/records.ts';
import type { Snapshot } from '../store/snapshot.ts';
import type { Context } from './context.ts';

/** Opens a pull request of one commit on `base`, or says when the push budget will allow that. */
export async function openPull(
  { records: { repository }, clock, onForgeChange }: Context,
  forge: PullWriter,
  pushes: Budget,
  base: Snapshot,
  {
    branch,
    title,
    body,
    message,
    files,
  }: NewCommit & { branch: string; title: string; body: string },
): Promise<'opened' | Time> {
  const token = pushes.take('routine', clock.now());
  if (token !== 'taken') return token;
  const commit = await repository.writeCommit({
    tree: await changeTree(repository, await base.tree(), files),
    parents: [base.commit],
    message: formatMessage(message),
    author: AUTHOR,
    at: clock.now(),
  });
  const ref = `refs/heads/${branch}`;
  if ((await repository.push(ref, await repository.fetch(ref), commit)) === 'moved')
    throw new Error(`${ref} keeps moving.`);
  await forge.open({ branch, title, body });
  onForgeChange();
  return 'opened';
}
