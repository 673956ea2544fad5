import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { parseAddress } from '../../src/adapters/github/address.ts';
import { githubApp } from '../../src/adapters/github/app.ts';
import { connectGitHub } from '../../src/adapters/github/forge.ts';
import { localForge } from '../../src/adapters/local/forge.ts';
import { memoryRepository } from '../../src/adapters/memory/repository.ts';
import { systemClock as clock } from '../../src/adapters/system/clock.ts';
import { forgeContract } from '../contracts/forge.ts';
import { startGitHub } from '../support/github/index.ts';
import { commitFiles, OPERATOR } from '../support/world.ts';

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

describe('the GitHub forge', () => {
  let world;
  beforeAll(async () => {
    const [github, home] = [
      await startGitHub({ commitPullsLagMs: Infinity }),
      await mkdtemp(join(tmpdir(), 'pullcord-test-')),
    ];
    const repo = await github.createRepository('acme/ops', {
      files: { start: '' },
      collaborators: { oncall: 'write' },
    });
    const app = githubApp(parseAddress(repo.url), { ...github.app, appId: github.app.id });
    world = {
      ...(await connectGitHub(await app.connect({ clock, writeSpacing: 0 }), home)),
      approve: ({ number }) => repo.review(number, 'oncall'),
      comment: (number, body) => repo.comment(number, 'oncall', body),
    };
    return () => Promise.all([github.close(), rm(home, { recursive: true })]);
  });
  forgeContract(() => world);
});
