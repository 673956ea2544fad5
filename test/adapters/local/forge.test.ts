import { beforeAll, describe, expect, it } from 'vitest';
import { localForge } from '../../../src/adapters/local/forge.ts';
import { systemClock as clock } from '../../../src/adapters/system/clock.ts';
import { forgeContract } from '../../contracts/forge.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles, OPERATOR } from '../../support/world.ts';

describe('the local forge', () => {
  const repository = memoryRepository();
  const [forge, operator] = [
    localForge(repository, clock),
    localForge(repository, clock, OPERATOR),
  ];
  beforeAll(() => commitFiles(repository, { start: '' }));
  forgeContract(() => ({
    repository,
    forge,
    approve: operator.approve,
    comment: operator.addComment,
  }));

  it('loses nothing when the terminal and the server write at once', async () => {
    const before = await forge.comments(1);
    await Promise.all([forge, operator, forge, operator].map((by) => by.addComment(1, 'Hello')));
    expect(await forge.comments(1)).toHaveLength(before.length + 4);
  });
});
