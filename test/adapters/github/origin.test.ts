import { existsSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { tokenVariable } from '../../../src/adapters/github/credentials.ts';
import { addressOf } from '../../../src/adapters/github/origin.ts';
import { forgeOf } from '../../../src/entry/forges.ts';
import { findWorkspace } from '../../../src/entry/workspace.ts';
import { git, scratch } from '../../support/command-line.ts';

const SSH = '/usr/bin/ssh';

const CONFIG = `
Host github-work github.com-work work.github.com
  HostName github.com
Host past-firewall
  HostName ssh.github.com
  Port 443
Host corporate
  HostName git.acme.example
Host git.acme.example github.com
  HostName 192.0.2.1
`;

/** Real ssh, which reads its config from the account's home whatever HOME says. */
function workspaceAt(remote, dir = scratch()) {
  writeFileSync(join(dir, 'config'), CONFIG);
  writeFileSync(join(dir, 'ssh'), `#!/bin/sh\nexec ${SSH} -F "${dir}/config" "$@"\n`, {
    mode: 0o755,
  });
  vi.stubEnv('PATH', `${dir}${delimiter}${process.env.PATH}`);
  vi.stubEnv('PULLCORD_REPOSITORY', remote);
  vi.stubEnv('PULLCORD_STATE', dir);
  return findWorkspace(dir);
}

const addressAt = async (...args) => addressOf(await workspaceAt(...args));

describe.runIf(existsSync(SSH))('an origin over SSH', () => {
  it.each([
    'git@github-work:acme/ops.git',
    'github-work:acme/ops',
    'git@github.com-work:/acme/ops',
    'ssh://git@work.github.com/acme/ops.git',
    'ssh://past-firewall:443/acme/ops',
    'github.com:acme/ops',
  ])('is on github.com when it is %s', async (remote) => {
    const address = await addressAt(remote);
    expect(address).toMatchObject({
      api: 'https://api.github.com',
      cloneUrl: 'https://github.com/acme/ops.git',
    });
    expect(tokenVariable(address)).toBe('GH_TOKEN');
  });

  it.each(['corporate:acme/ops', 'git@git.acme.example:acme/ops'])(
    'is on the Enterprise Server when it is %s',
    async (remote) => {
      const address = await addressAt(remote);
      expect(address.api).toBe('https://git.acme.example/api/v3');
      expect(tokenVariable(address)).toBe('GH_ENTERPRISE_TOKEN');
    },
  );

  it("follows git's own short names", async () => {
    const dir = scratch();
    await git(dir, 'init');
    await git(dir, 'config', 'url.git@github-work:acme/.insteadOf', 'acme:');
    expect((await addressAt('acme:ops', dir)).cloneUrl).toBe('https://github.com/acme/ops.git');
  });

  it('names the variable to set when nothing explains its host', async () => {
    await expect(addressAt('git@unheard-of:acme/ops')).rejects.toThrow(
      /unheard-of.* Set PULLCORD_REPOSITORY/,
    );
  });

  it.each(['./with:colon', '/srv/a@b:c', 'plain', 'ops@2.git'])(
    'is not the folder %s',
    async (remote) => {
      expect(forgeOf(await workspaceAt(remote)).name).toBe('local');
    },
  );
});
