import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readdirSync,
  readFileSync,
  rmSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { createBareRepository, openBareRepository } from '../../../src/adapters/git/bare.ts';
import { Locks } from '../../../src/adapters/git/locks.ts';
import { listWithPs, mayHoldALock } from '../../../src/adapters/git/processes.ts';
import { commitOn } from '../../contracts/repository.ts';
import { git, scratch } from '../../support/command-line.ts';
import { commitFiles } from '../../support/world.ts';

const MAIN = 'refs/heads/main';
const LOCKS = join(import.meta.dirname, '../../../src/adapters/git/locks.ts');

async function start() {
  const gitdir = scratch();
  const repository = await createBareRepository(gitdir);
  const base = await commitFiles(repository, { start: '' });
  const next = await commitOn(repository, base, { next: '' });
  const locks = () => readdirSync(gitdir, { recursive: true }).filter((f) => f.endsWith('.lock'));
  const age = () => locks().forEach((file) => utimesSync(join(gitdir, file), 0, 0));
  function leave(name) {
    mkdirSync(dirname(join(gitdir, name)), { recursive: true });
    writeFileSync(join(gitdir, `${name}.lock`), '');
    age();
  }
  const tryOnce = () => new Locks(gitdir, 0).holding(MAIN, async () => 'held');
  return { gitdir, repository, base, next, locks, age, leave, tryOnce };
}

async function holder(program, args, input, ready) {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => child.kill('SIGKILL'));
  child.stdin.write(input);
  for (let said = ''; !said.includes(ready);) said += (await once(child.stdout, 'data'))[0];
  return child;
}

const updating = (next, ...command) =>
  holder(
    'env',
    [...command, 'update-ref', '--stdin'],
    `start\nupdate ${MAIN} ${next}\nprepare\n`,
    'prepare: ok',
  );

const HOLDERS = {
  'git, from inside': ({ gitdir, next }) => updating(next, 'git', '-C', gitdir),
  'git, by an option': ({ gitdir, next }) => updating(next, 'git', `--git-dir=${gitdir}`),
  'git, by a variable': ({ gitdir, next }) => updating(next, `GIT_DIR=${gitdir}`, 'git'),
  Pullcord: ({ gitdir }) =>
    holder(
      process.execPath,
      [
        ...['--import', 'tsx', '--input-type=module', '-e'],
        `import { Locks } from ${JSON.stringify(LOCKS)};
         await new Locks(process.argv[1]).holding('${MAIN}', () => {
           console.log('held');
           return new Promise((resolve) => process.stdin.resume().on('end', resolve));
         });`,
        gitdir,
      ],
      '',
      'held',
    ),
};

it.each(Object.keys(HOLDERS))(
  'leaves a lock alone while %s holds it, however old, and clears it after kill -9',
  async (who) => {
    const world = await start();
    const { gitdir, repository, base, next, locks } = world;
    const child = await HOLDERS[who](world);
    world.age();
    const held = locks();
    await expect(world.tryOnce()).rejects.toThrow(
      /main\.lock is locked: process \d+ is still running/,
    );
    await new Locks(gitdir).clearStale();
    expect(locks()).toEqual(held);

    child.kill('SIGKILL');
    await once(child, 'exit');
    expect(await repository.push(MAIN, base, next)).toBe('pushed');
    expect(readdirSync(join(gitdir, 'pullcord-tickets'))).toEqual([]);
    await vi.waitFor(async () => {
      await new Locks(gitdir).clearStale();
      expect(locks()).toEqual([]);
    }, 10_000);
    await git(gitdir, 'update-ref', MAIN, base, next);
  },
);

it.runIf(existsSync('/proc'))(
  'does not wait for a git that works on another repository',
  async () => {
    const [{ repository, base, next, leave }, other] = [await start(), await start()];
    await HOLDERS['git, from inside'](other);
    leave(MAIN);
    expect(await repository.push(MAIN, base, next)).toBe('pushed');
  },
);

it('leaves a young lock alone, whose owner may be out of sight', async () => {
  const { gitdir, tryOnce, locks } = await start();
  writeFileSync(join(gitdir, `${MAIN}.lock`), '');
  await expect(tryOnce()).rejects.toThrow('is locked');
  expect(locks()).toHaveLength(1);
});

it.runIf(existsSync('/proc'))('leaves a lock alone that any program has open', async () => {
  const { gitdir, leave, tryOnce, locks } = await start();
  leave(MAIN);
  const file = openSync(join(gitdir, `${MAIN}.lock`), 'r');
  onTestFinished(() => closeSync(file));
  await vi.waitFor(() => expect(tryOnce()).rejects.toThrow(`process ${process.pid} `), 10_000);
  expect(locks()).toHaveLength(1);
});

it('clears locks that only a person would meet, with nothing to push', async () => {
  const { repository, leave, locks } = await start();
  for (const name of ['HEAD', 'packed-refs', 'config', 'refs/pullcord/pulls', 'refs/heads/a/b'])
    leave(name);
  const now = performance.now.bind(performance);
  let skipped = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + skipped);
  onTestFinished(() => clock.mockRestore());
  await vi.waitFor(async () => {
    skipped += 3_600_000;
    await repository.fetch(MAIN);
    expect(locks()).toEqual([]);
  }, 10_000);
});

it('lets one push through when several find the same stale lock', async () => {
  const { gitdir, repository, base, leave } = await start();
  const commits = await Promise.all(['a', 'b', 'c'].map((n) => commitOn(repository, base, { n })));
  leave(MAIN);
  const answers = await Promise.all(
    commits.map(async (commit) => (await openBareRepository(gitdir)).push(MAIN, base, commit)),
  );
  expect(answers.toSorted()).toEqual(['moved', 'moved', 'pushed']);
  expect(await repository.fetch(MAIN)).toBe(commits[answers.indexOf('pushed')]);
});

it('writes nothing for a stalled holder whose lock was taken away, and keeps the new lock', async () => {
  const { gitdir, repository, base, next, locks } = await start();
  const wrote = await new Locks(gitdir).holding(MAIN, async (replace) => {
    rmSync(join(gitdir, `${MAIN}.lock`));
    expect(await repository.push(MAIN, base, next)).toBe('pushed');
    writeFileSync(join(gitdir, `${MAIN}.lock`), '');
    return replace(`${base}\n`);
  });
  expect(wrote).toBe(false);
  expect(readFileSync(join(gitdir, MAIN), 'utf8')).toBe(`${next}\n`);
  expect(locks()).toHaveLength(1);
});

it.each([
  ['git push', true],
  ['/usr/lib/git-core/git-receive-pack .', true],
  ['git -C log update-ref --stdin', true],
  ['git some-alias', true],
  ['git -c core.pager=less log', false],
  ['git fsmonitor--daemon run', false],
  ['git cat-file --batch', false],
  ['gitea web', false],
  ['', false],
])('says whether "%s" may hold a lock', (command, may) => {
  expect(mayHoldALock(command.split(' '))).toBe(may);
});

it.runIf(existsSync('/bin/ps'))('finds a process by ps, under an id that lasts', async () => {
  const child = await holder('git', ['hash-object', '--stdin-paths'], `${LOCKS}\n`, '\n');
  const find = async () => (await listWithPs()).find(({ pid }) => pid === child.pid);
  const found = await find();
  expect(found.args).toEqual(['git', 'hash-object', '--stdin-paths']);
  expect(await find()).toEqual(found);
});
