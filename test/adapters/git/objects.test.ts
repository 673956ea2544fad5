import { execFileSync } from 'node:child_process';
import { promises, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { deflateSync } from 'node:zlib';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createBareRepository } from '../../../src/adapters/git/bare.ts';
import { decodeTree } from '../../../src/adapters/git/encoding.ts';
import { runningProcesses } from '../../../src/adapters/git/processes.ts';
import { MODE } from '../../../src/ports/repository.ts';
import { git, scratch } from '../../support/command-line.ts';

async function start() {
  const gitdir = scratch();
  const repository = await createBareRepository(gitdir);
  const feed = (input, ...args) => execFileSync('git', args, { cwd: gitdir, input }).toString();
  const readers = async () =>
    (await runningProcesses()).filter(({ args }) => args.includes(`--git-dir=${gitdir}`));
  return { gitdir, repository, feed, readers, oid: await repository.writeBlob('text') };
}

it('writes the very tree that git would, whatever the names and modes', async () => {
  const { repository, feed, oid } = await start();
  const folder = await repository.writeTree([{ name: 'file', mode: MODE.file, oid }]);
  const entries = [
    { name: '.github', mode: MODE.folder, oid: folder },
    { name: 'a', mode: MODE.folder, oid: folder },
    { name: 'a b', mode: '120000', oid },
    { name: 'a.b', mode: '100755', oid },
    { name: 'a0', mode: '160000', oid: '1'.repeat(40) },
    // UTF-16 and UTF-8 put these two in opposite orders.
    { name: '😀', mode: MODE.file, oid },
    { name: 'ａ', mode: MODE.file, oid },
  ];
  const types = { [MODE.folder]: 'tree', 160000: 'commit' };
  const listing = entries.map((e) => `${e.mode} ${types[e.mode] ?? 'blob'} ${e.oid}\t${e.name}\0`);
  const tree = await repository.writeTree(entries.toReversed());
  expect(feed(listing.join(''), 'mktree', '-z')).toBe(`${tree}\n`);
  expect(await repository.readTree(tree)).toEqual(entries);
});

it('neither writes nor reads a name that could pass for another path', async () => {
  const { repository, oid } = await start();
  for (const name of ['', 'a/b', 'a\\b', '..', '. ', '.git', '.GIT.', 'git~1:x', '.g\u200cit']) {
    await expect(repository.writeTree([{ name, mode: MODE.file, oid }])).rejects.toThrow('may not');
    const stored = Buffer.concat([Buffer.from(`100644 ${name}\0`), Buffer.from(oid, 'hex')]);
    expect(() => decodeTree(stored)).toThrow('may not');
  }
});

it('takes no line of a signature or a message for a header of the commit', async () => {
  const { repository, feed } = await start();
  const [tree, parent, other] = ['1', '2', '3'].map((digit) => digit.repeat(40));
  const text = [
    ...[`tree ${tree}`, `parent ${parent}`],
    ...['author On Call <oncall@shop.example> 5 +0100', 'committer C <c@shop.example> 7 -0200'],
    ...['gpgsig begin', ' ', ` parent ${other}`, ' end', `parent ${other}`],
    ...['', 'Subject\r', '', `parent ${other}`, '', ''],
  ].join('\n');
  const oid = feed(text, 'hash-object', '-w', '--literally', '-t', 'commit', '--stdin').trim();
  expect(await repository.readCommit(oid)).toEqual({
    tree,
    parents: [parent],
    message: `Subject\n\nparent ${other}\n`,
    author: { name: 'On Call', email: 'oncall@shop.example' },
    at: 7000,
  });
});

it('reads an object only by its own hash', async () => {
  const { gitdir, repository, oid } = await start();
  await git(gitdir, 'tag', 'name', oid);
  await git(gitdir, 'replace', oid, await repository.writeBlob('other'));
  for (const asked of ['name', oid.slice(0, 12), `${oid}\n${oid}`])
    await expect(repository.readBlob(asked)).rejects.toThrow('is missing');
  expect(await repository.readBlob(oid)).toBe('text');
});

it('writes an object though a repack removes its new folder', async () => {
  const { repository } = await start();
  const mkdir = vi.spyOn(promises, 'mkdir').mockResolvedValueOnce(undefined);
  syncBuiltinESMExports();
  onTestFinished(() => {
    mkdir.mockRestore();
    syncBuiltinESMExports();
  });
  expect(await repository.readBlob(await repository.writeBlob('next'))).toBe('next');
  expect(mkdir).toHaveBeenCalledTimes(2);
});

it('reads on after its git is killed, and leaves none running for long', async () => {
  const { repository, readers, oid } = await start();
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  await repository.readBlob(oid);
  const next = await repository.writeBlob('next');
  process.kill((await readers())[0].pid, 'SIGKILL');
  expect(await repository.readBlob(next)).toBe('next');

  expect(await readers()).toHaveLength(1);
  vi.runAllTimers();
  await vi.waitFor(async () => expect(await readers()).toEqual([]), 10_000);
});

it('kills a git that is stuck, and reads with another', async () => {
  const { repository, readers, oid } = await start();
  await repository.readBlob(oid);
  const next = await repository.writeBlob('next');
  process.kill((await readers())[0].pid, 'SIGSTOP');
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const reading = repository.readBlob(next);
  await new Promise(setImmediate);
  vi.runAllTimers();
  expect(await reading).toBe('next');
});

it('does not take what is left of one answer for the next', async () => {
  const { gitdir, repository, oid } = await start();
  const path = join(gitdir, 'objects', oid.slice(0, 2), oid.slice(2));
  writeFileSync(path, deflateSync(`blob 4\0text${'x'.repeat(500_000)}`));
  await repository.readBlob(oid).catch(() => undefined);
  expect(await repository.readBlob(await repository.writeBlob('next'))).toBe('next');
});

it("gives git none of Pullcord's secrets, and none of the person's settings", async () => {
  const { repository, oid } = await start();
  const home = scratch();
  const real = execFileSync('sh', ['-c', 'command -v git']).toString().trim();
  const wrapper = `#!/bin/sh\n[ -z "$PULLCORD_PRIVATE_KEY" ] && exec "${real}" "$@"\n`;
  writeFileSync(join(home, 'git'), wrapper, { mode: 0o700 });
  writeFileSync(join(home, '.gitconfig'), '[broken');
  for (const name of ['PATH', 'HOME', 'GIT_OBJECT_DIRECTORY', 'PULLCORD_PRIVATE_KEY'])
    vi.stubEnv(name, home);
  expect(await repository.readBlob(oid)).toBe('text');
});

it('reads by itself where git may not be run', async () => {
  const { repository, oid } = await start();
  vi.stubEnv('PATH', scratch());
  writeFileSync(join(process.env.PATH, 'git'), '', { mode: 0o600 });
  expect(await repository.readBlob(oid)).toBe('text');
});
