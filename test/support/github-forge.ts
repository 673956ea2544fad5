import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parseAddress } from '../../src/adapters/github/address.ts';
import { githubApp } from '../../src/adapters/github/app.ts';
import { connectGitHub } from '../../src/adapters/github/forge.ts';
import { startGitHub } from './github/index.ts';

/** The App's adapters against the stand-in, with no stages. Time passes when `clock.time` is set. */
export async function githubForgeWorld(settings = {}) {
  const clock = {
    time: Date.parse('2030-01-01T00:00:00Z'),
    now: () => clock.time,
  };
  const github = await startGitHub({ now: clock.now, ...settings });
  const home = await mkdtemp(join(tmpdir(), 'pullcord-test-'));
  onTestFinished(() => github.close().finally(() => rm(home, { recursive: true })));
  const repo = await github.createRepository('acme/ops', {
    files: { start: '' },
    collaborators: { admin: 'admin', oncall: 'write', reviewer: 'write' },
  });
  const app = githubApp(parseAddress(repo.url), { ...github.app, appId: github.app.id });
  const client = await app.connect({ clock, writeSpacing: 0 });
  return { clock, github, repo, app, client, ...(await connectGitHub(client, home)) };
}
