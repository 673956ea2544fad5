import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe } from 'vitest';
import { parseAddress } from '../../../src/adapters/github/address.ts';
import { githubApp } from '../../../src/adapters/github/app.ts';
import { connectGitHub } from '../../../src/adapters/github/forge.ts';
import { systemClock as clock } from '../../../src/adapters/system/clock.ts';
import { forgeContract } from '../../contracts/forge.ts';
import { startGitHub } from '../../support/github/index.ts';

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
