import type { Time } from '../../core/base/time.ts';
import type { PullWriter } from '../../ports/forge.ts';
import { commitOn, type NewCommit } from '../../store/records.ts';
import type { View } from '../../store/store.ts';
import type { Context } from '../context.ts';

/** Opens a pull request of one commit on `base`. If the push budget says to wait, it gives when to try again. */
export async function openPull(
  { store: { repository, budget }, clock, notify }: Context,
  forge: PullWriter,
  base: View,
  { branch, title, body, ...change }: NewCommit & { branch: string; title: string; body: string },
): Promise<Time | undefined> {
  const token = budget.pushes.take('routine', clock.now());
  if (token !== 'taken') return token;
  const commit = await commitOn(repository, base.snapshot, change, clock.now());
  const ref = `refs/heads/${branch}`;
  if ((await repository.push(ref, await repository.fetch(ref), commit)) === 'moved')
    throw new Error(`${ref} keeps moving.`);
  await forge.open({ branch, title, body });
  notify('forge');
  return undefined;
}
