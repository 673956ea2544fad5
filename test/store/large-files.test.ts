import { expect, it } from 'vitest';
import { searchRunbooks } from '../../src/store/runbooks.ts';
import { Snapshot } from '../../src/store/snapshot.ts';
import { memoryRepository } from '../support/memory-repository.ts';
import { commitFiles, shopFiles } from '../support/world.ts';

/** Past what is read where no limit is given, so a reader that gives none fails. */
const HUGE = '# Cart\n'.repeat(5_000_000);

it('refuses a huge file in git as its kind is refused, and goes on with the rest', async () => {
  const repository = memoryRepository();
  const paths = ['catalogs/huge.yaml', 'incidents/open/huge', 'runbooks/cart.md'];
  const files = { ...shopFiles({}), ...Object.fromEntries(paths.map((path) => [path, HUGE])) };
  const snapshot = new Snapshot(repository, await commitFiles(repository, files));

  expect((await snapshot.rules()).problems).toContainEqual(
    expect.objectContaining({ file: paths[0], message: 'the file is larger than 1 MiB' }),
  );
  expect((await snapshot.open()).damaged).toEqual([
    { key: 'huge', error: `${paths[1]} is larger than 8 MiB.` },
  ]);
  expect(await searchRunbooks(snapshot, 'cart', [])).toMatchObject([{ path: paths[2] }]);
});
