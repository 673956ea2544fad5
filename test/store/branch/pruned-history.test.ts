import { expect, it } from 'vitest';
import { createBareRepository } from '../../../src/adapters/git/bare.ts';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { SimulatedClock } from '../../../src/adapters/simulated/clock.ts';
import { SETBACKS } from '../../../src/core/api/v1/paths.ts';
import { UNLIMITED } from '../../../src/core/base/budget.ts';
import { openRecords } from '../../../src/entry/app.ts';
import { git, scratch } from '../../support/command-line.ts';
import { commitFiles, START } from '../../support/world.ts';

it.each(['loose', 'packed'])(
  'leaves a local repository sound when git gc has removed the %s records that a force push dropped',
  async (kept) => {
    const gitdir = scratch();
    const repository = await createBareRepository(gitdir);
    const first = await commitFiles(repository, { 'README.md': 'first' });
    await commitFiles(repository, { [`${SETBACKS}/one.yaml`]: 'a record' });
    if (kept === 'packed') await git(gitdir, 'gc', '--quiet');
    const [state, clock] = [stateInMemory(), new SimulatedClock(START)];
    const records = await openRecords({ repository, pushes: UNLIMITED, state, clock });
    await records.latest.read(`${SETBACKS}/one.yaml`);

    await git(gitdir, 'update-ref', repository.main, first);
    await git(gitdir, 'gc', '--quiet', '--prune=now');
    expect((await records.sync()).commit).toBe(first);
    expect(records.rewrites[0].text).toContain('cannot say what was lost');
    await git(gitdir, 'fsck', '--connectivity-only');
  },
);
