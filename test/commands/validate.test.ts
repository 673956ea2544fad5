import { mkdir, mkdtemp, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { readConfigFiles, validate } from '../../src/commands/validate.ts';
import { UserError } from '../../src/core/base/errors.ts';
import { formatProblems } from '../../src/present/problems.ts';
import { FILES } from '../support/config-files.ts';

async function folderWith(extra = {}) {
  const dir = await mkdtemp(join(tmpdir(), 'pullcord-validate-'));
  onTestFinished(() => rm(dir, { recursive: true }));
  for (const [path, text] of Object.entries({ ...FILES, ...extra })) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), text);
  }
  return dir;
}

describe('validating a folder', () => {
  it('accepts the starter files', async () => {
    const loaded = await validate(join(import.meta.dirname, '../..'));
    expect(loaded).toMatchObject({ ok: true, config: { killSwitch: { engaged: false } } });
    expect(loaded.config.actions.map(({ name }) => name)).toContain('roll-back');
  });

  it('reads config files and no others', async () => {
    const deep = { 'catalogs/team/a.yml': '# é\n' };
    const dir = await folderWith({ ...deep, 'policies/README.md': '', 'incidents/a.yaml': '' });
    expect(Object.fromEntries(await readConfigFiles(dir))).toEqual({ ...FILES, ...deep });
  });

  it('refuses a folder that does not exist', async () => {
    await expect(validate(join(await folderWith(), 'absent'))).rejects.toThrow(UserError);
  });

  it.each(['policies/kill-switch.yaml', 'catalogs/queries.yaml', 'catalogs', 'policies'])(
    'reports a symbolic link at %s, and nothing that follows from it',
    async (file) => {
      const dir = await folderWith();
      await rename(join(dir, file), join(dir, 'target'));
      await symlink(join(dir, 'target'), join(dir, file));
      expect((await validate(dir)).problems).toMatchObject([
        { file, message: expect.stringContaining('symbolic link') },
      ]);
      await expect(readConfigFiles(dir)).rejects.toThrow(UserError);
    },
  );

  it('reads only enough of a large file to refuse it', async () => {
    const dir = await folderWith({ 'catalogs/big.yaml': '#'.repeat(3 * 1024 * 1024) });
    expect((await readConfigFiles(dir)).get('catalogs/big.yaml')).toHaveLength(1024 * 1024 + 1);
    expect((await validate(dir)).problems).toMatchObject([
      { file: 'catalogs/big.yaml', message: 'the file is larger than 1 MiB' },
    ]);
  });
});

describe('formatProblems', () => {
  it('puts the fix under each problem, and spells out control characters', () => {
    const problems = [
      { file: 'a.yaml', line: 2, message: 'unknown key "é"', fix: 'Remove it.' },
      { file: 'b\n.yaml', line: 1, message: '\x1b[2J', fix: '\u202e\u00a0' },
    ];
    expect(formatProblems(problems).split('\n')).toEqual([
      'a.yaml:2: unknown key "é"',
      '  Remove it.',
      'b\\u{a}.yaml:1: \\u{1b}[2J',
      '  \\u{202e}\\u{a0}',
    ]);
  });
});
