import {
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { createBareRepository, openBareRepository } from '../../../src/adapters/git/bare.ts';
import { openClone } from '../../../src/adapters/git/clone.ts';
import { openObjects } from '../../../src/adapters/git/objects.ts';
import { FLUSH, packet, packetsIn } from '../../../src/adapters/git/packets.ts';
import { sendPack } from '../../../src/adapters/git/send-pack.ts';
import { Refusal, UserError } from '../../../src/core/base/errors.ts';
import { Snapshot } from '../../../src/store/snapshot.ts';
import { commitOn, repositoryContract } from '../../contracts/repository.ts';
import { git, scratch } from '../../support/command-line.ts';
import { startGitHub } from '../../support/github/index.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles } from '../../support/world.ts';

const home = mkdtempSync(join(tmpdir(), 'pullcord-test-'));
afterAll(() => rmSync(home, { recursive: true }));

function overwrite(folder, pattern, text) {
  for (const path of readdirSync(folder, { recursive: true }))
    if (pattern.test(path)) {
      rmSync(join(folder, path));
      writeFileSync(join(folder, path), text);
    }
}

/** For adapters whose `folders` real git can work on. */
function besideRealGit(world) {
  it('carries on after git gc, and leaves what git fsck --strict accepts', async () => {
    const { one, other, folders } = world();
    const before = await commitFiles(one, { packed: 'before' });
    for (const folder of folders) await git(folder, 'gc', '--quiet', '--prune=now');
    const after = await commitFiles(other, { loose: 'after' });

    expect(await one.push(one.main, before, await commitOn(one, before, { late: '' }))).toBe(
      'moved',
    );
    expect(await one.fetch(one.main)).toBe(after);
    expect(await new Snapshot(other, after).read('packed')).toBe('before');
    expect(await git(folders[0], 'show', 'main:loose')).toBe('after');
    for (const folder of folders) await git(folder, 'fsck', '--strict');
  });
}

describe('a repository in memory', () => {
  const repository = memoryRepository();
  beforeAll(() => commitFiles(repository, { start: '' }));
  repositoryContract(() => ({ one: repository, other: repository }));
});

describe('a bare repository', () => {
  const gitdir = join(home, 'bare.git');
  const world = { folders: [gitdir] };
  beforeAll(async () => {
    world.one = await createBareRepository(gitdir);
    world.other = await openBareRepository(gitdir);
    await commitFiles(world.one, { start: '' });
  });
  repositoryContract(() => world);
  besideRealGit(() => world);

  it("waits for git's own lock on the branch", async () => {
    const { one } = world;
    const [base, lock] = [await one.fetch(one.main), join(gitdir, 'refs/heads/main.lock')];
    const [theirs, mine] = [
      await commitOn(one, base, { c: '1' }),
      await commitOn(one, base, { c: '2' }),
    ];
    writeFileSync(lock, '');
    const pushing = one.push(one.main, base, mine);
    await git(gitdir, 'cat-file', '-e', theirs);
    writeFileSync(join(gitdir, 'refs/heads/main'), `${theirs}\n`);
    rmSync(lock);
    expect(await pushing).toBe('moved');
  });

  it('refuses a folder that is not one', async () => {
    await expect(openBareRepository(home)).rejects.toThrow(UserError);
  });
});

describe('a clone over HTTP', () => {
  const world = {};
  let github, repo, token;
  const clone = (name, url = repo.url, log = undefined) =>
    openClone(
      join(home, name),
      {
        url,
        branch: 'main',
        token: async () => token,
        // Only the repository that is not there would be asked for the whole of the usual wait.
        tokenLag: url === repo.url ? undefined : 0,
      },
      log,
    );

  beforeAll(async () => {
    github = await startGitHub();
    token = github.installationToken();
    repo = await github.createRepository('acme/ops', { files: { 'old/record': 'old' } });
    [world.one, world.other] = [await clone('one.git'), await clone('other.git')];
    world.folders = [repo.dir, join(home, 'one.git')];
  });
  afterAll(() => github.close());
  repositoryContract(() => world);
  besideRealGit(() => world);

  it('finds that a push which was never answered has landed, and builds on it', async () => {
    const { one } = world;
    const base = await one.fetch(one.main);
    const commit = await commitOn(one, base, { unanswered: '' });
    github.failNext({ match: /^POST .*git-receive-pack/, afterEffect: true });
    await expect(one.push(one.main, base, commit)).rejects.toThrow('HTTP 502');
    expect(await one.push(one.main, base, commit)).toBe('moved');
    expect(await one.fetch(one.main)).toBe(commit);
    const next = await commitFiles(one, { answered: '' });
    expect(await git(repo.dir, 'rev-parse', 'main')).toBe(next);
  });

  it('asks for the one ref, and is sent only what it lacks', async () => {
    const { one, other } = world;
    await commitFiles(one, { large: 'large'.repeat(1000) });
    await other.fetch(other.main);
    const tip = await commitFiles(one, { small: 'small' });
    const folder = join(home, 'other.git/objects/pack');
    const [packs, asked] = [readdirSync(folder), github.requests.length];

    expect(await other.fetch(other.main)).toBe(tip);
    expect(github.requests.slice(asked).map(({ method }) => method)).toEqual(['POST', 'POST']);
    const added = readdirSync(folder).find(
      (name) => name.endsWith('.pack') && !packs.includes(name),
    );
    // The commit, the root and the file.
    expect(readFileSync(join(folder, added)).readUInt32BE(8)).toBe(3);
    expect(await other.fetch('refs/heads/mai')).toBeUndefined();
  });

  it('asks the forge for nothing until it fetches, and can be read while the forge is down', async () => {
    const tip = await world.one.fetch(world.one.main);
    const asked = github.requests.length;
    await clone('unused.git');
    expect(await new Snapshot(await clone('one.git'), tip).read('old/record')).toBe('old');
    expect(github.requests).toHaveLength(asked);
  });

  it('takes no part of an answer for the whole, however it is divided', async () => {
    const read = async (...chunks) => {
      const lines = [];
      for await (const line of packetsIn(chunks.map((chunk) => Buffer.from(chunk))))
        lines.push(String(line));
      return lines;
    };
    const lines = fc.array(fc.string({ unit: 'grapheme' }).map((line) => `a${line}`));
    await fc.assert(
      fc.asyncProperty(lines, fc.nat(), async (sent, cut) => {
        const answer = Buffer.from(sent.map(packet).join('') + FLUSH);
        const [start, rest] = [
          answer.subarray(0, cut % answer.length),
          answer.subarray(cut % answer.length),
        ];
        expect(await read(start, rest)).toEqual(sent.map((line) => `${line}\n`));
        await expect(read(start)).rejects.toThrow('cut off');
      }),
      { seed: 1 },
    );
    await expect(read('<html>Sign in</html>')).rejects.toThrow('Git-Protocol header');
    for (const mark of ['ERR ', '\x03'])
      await expect(read(packet(`${mark}no such`))).rejects.toThrow('said: no such');
  });

  it('sends what changed, and reads no folder that did not', async () => {
    const { one } = world;
    const base = await one.fetch(one.main);
    const to = await commitOn(one, base, { 'new/record': 'new' });
    const objects = openObjects(join(home, 'one.git'));
    const readTree = vi.spyOn(objects, 'readTree');
    const call = vi.fn(() => []);
    const update = { ref: one.main, from: base, to, commits: [to] };
    await expect(sendPack(objects, { call }, update)).rejects.toThrow('no word on the ref');

    const [, pack] = call.mock.calls[0][1];
    // The commit, the root, the folder and the file.
    expect(Buffer.from(pack).readUInt32BE(8)).toBe(4);
    expect(readTree).not.toHaveBeenCalledWith((await new Snapshot(one, base).entry('old')).oid);
  });

  it.each([
    ['a packfile is cut short', (gitdir) => overwrite(gitdir, /\.pack$/, 'PACK')],
    ['an index is empty', (gitdir) => overwrite(gitdir, /\.idx$/, '')],
    ['a loose object is not what it was', (gitdir) => overwrite(gitdir, /\/[\da-f]{38}$/, 'x')],
    [
      'the packfiles are gone',
      (gitdir) => rmSync(join(gitdir, 'objects/pack'), { recursive: true }),
    ],
  ])('sets itself aside and clones again when %s', async (name, spoil) => {
    const [gitdir, log] = [join(home, name, 'clone.git'), { warn: vi.fn() }];
    const tip = await commitFiles(await clone(join(name, 'clone.git')), { [name]: '' });
    spoil(gitdir);
    const damaged = await clone(join(name, 'clone.git'), repo.url, log);
    const read = async () =>
      new Snapshot(damaged, await damaged.fetch(damaged.main)).read('old/record');

    expect(await Promise.all([read(), read()])).toEqual(['old', 'old']);
    expect(log.warn).toHaveBeenCalledOnce();
    expect(readdirSync(join(home, name))).toEqual(['clone.git', 'clone.git.damaged']);
    expect(await git(gitdir, 'rev-parse', 'main')).toBe(tip);
    await expect(damaged.readBlob('1'.repeat(40))).rejects.toThrow(/is damaged .* check the disk/);
  });

  it('does not clone again just because git cannot be started', async () => {
    const tip = await commitFiles(await clone('unstarted/clone.git'), { unstarted: '' });
    const sound = await clone('unstarted/clone.git');
    vi.stubEnv('PATH', scratch());
    // Like a lack of memory, a link to itself fails the start and does not pass for a missing git.
    symlinkSync('git', join(process.env.PATH, 'git'));
    await expect(sound.readCommit(tip)).rejects.toThrow(/^spawn/);
    expect(readdirSync(join(home, 'unstarted'))).toEqual(['clone.git']);
  });

  it('says what to do when a ruleset forbids the push, or the repository is not there', async () => {
    repo.addRuleset({
      rules: [{ type: 'pull_request', parameters: { required_approving_review_count: 1 } }],
    });
    const error = await commitFiles(world.one, { forbidden: '' }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(Refusal);
    expect(error.message).toMatch(/rule violations.*through a pull request.*bypass list/);
    const absent = await clone('absent.git', repo.url.replace('/ops', '/absent'));
    await expect(absent.fetch(absent.main)).rejects.toThrow('the App is not installed');
  });
});
