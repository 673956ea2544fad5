import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { git, listingModules, pullcord, scratch } from '../support/command-line.ts';
import { shopFiles } from '../support/world.ts';

describe('pullcord validate', () => {
  it('reports every mistake with its place, exits 1, and loads no client', async () => {
    const folder = scratch();
    const files = shopFiles({ settings: { defaultTeir: 'standard' } });
    files['catalogs/shop.yaml'] = files['catalogs/shop.yaml'].replace(
      'verb: restart',
      'verb: reboot',
    );
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, 'ops', path)), { recursive: true });
      writeFileSync(join(folder, 'ops', path), text);
    }

    const { code, stdout, stderr } = await pullcord(['validate', 'ops'], {
      cwd: folder,
      env: listingModules(folder),
    });
    expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
    expect(stdout).toMatch(/^catalogs\/shop\.yaml:\d+: .*reboot/m);
    expect(stdout).toMatch(/^pullcord\.yaml:\d+: .*defaultTeir/m);
    expect(stdout).not.toMatch(/^\s+at /m);
    const loaded = readFileSync(join(folder, 'loaded'), 'utf8');
    expect(loaded).toContain('/node_modules/commander/');
    expect(loaded.match(/node_modules\/(@kubernetes|@octokit|probot)\/.*/g)).toBeNull();
  });
});

describe('pullcord demo', () => {
  it('tells its five stories with no terminal, and leaves a sound repository at --dir', async () => {
    const cwd = scratch();
    const { code, stdout, stderr } = await pullcord(['demo', '--dir', 'shop ops'], {
      cwd,
      env: { TMPDIR: cwd },
    });
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    const [intro, ...stories] = stdout.split(/━━━ .* ━━━/);
    expect(intro).toContain('simulated');
    expect(stories).toEqual([
      expect.stringMatching(/roll-back on cart[^]*Fixed:[^]*2 × shop\/cart:1\.0\.0/),
      expect.stringMatching(
        /restore on checkout.*\s+ConfigMap shop\/checkout-settings was edited by kubectl-edit at .*tax\.mode went from inclusive to exclusve[^]*Fixed:[^]*tax mode inclusive/,
      ),
      expect.stringMatching(
        /Fixed:[^]*4 × shop\/catalog[^]*git revert[^]*Undone:[^]*2 × shop\/catalog/,
      ),
      expect.stringMatching(/scale-up on search[^]*Undone:[^]*No effect:[^]*2 × shop\/search/),
      expect.stringMatching(/Declined:.*outside-failure in payments[^]*no pull request/),
      expect.stringContaining(`The repository is at ${join(cwd, 'shop ops')}`),
    ]);

    const dir = join(cwd, 'shop ops');
    await git(dir, 'fsck', '--strict');
    expect(stdout).toContain(await git(dir, 'log', '--oneline', '--reverse'));
    expect(stdout + (await git(dir, 'log', '--patch'))).not.toContain('not-for-git');
    expect(await git(dir, 'status', '--porcelain')).toBe('');
  });
});
