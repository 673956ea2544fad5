import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Option } from 'commander';
import { expect, it, onTestFinished, vi } from 'vitest';
import { local } from '../../src/adapters/local/definition.ts';
import { initLocal } from '../../src/adapters/local/init.ts';
import { VARIABLES } from '../../src/adapters/system/variables.ts';
import { FORGES } from '../../src/entry/forges.ts';
import { git } from '../support/command-line.ts';
import { pullcordIn } from '../support/in-process.ts';
import { freshMachine } from '../support/operator.ts';

const SRC = join(import.meta.dirname, '../../src');

const pullcord = async (...args) => (await pullcordIn(...args)).stdout;

it('takes a new forge through init, setup, doctor and status with one line in the list', async () => {
  const dir = join(freshMachine(), 'ops');
  const onDisk = (workspace) => ({ ...workspace, remote: '.git/pullcord/origin.git' });
  const finding = (message) => [{ link: 'teapot', status: 'ok', message }];
  FORGES.push({
    name: 'teapot',
    title: 'Teapot',
    hosted: true,
    recognises: ({ remote }) => remote.startsWith('teapot:'),
    forTerminal: (workspace) => local.forTerminal(onDisk(workspace)),
    forDoctor: async (workspace) => ({
      ...(await local.forDoctor(onDisk(workspace))),
      check: async ({ read }) => finding((await read('pullcord.yaml')) && 'It has the config.'),
    }),
    init: {
      options: [new Option('--teapot')],
      async run(root) {
        await initLocal(root);
        await git(root, 'remote', 'set-url', 'origin', 'teapot:acme/ops');
        return 'Made.';
      },
    },
    setup: {
      description: 'Add the bot.',
      options: [new Option('--bot <name>')],
      run: async (_workspace, { bot }) => finding(`Added ${bot}.`),
    },
  });
  onTestFinished(() => void FORGES.pop());

  const stderr = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  vi.spyOn(process, 'exit').mockImplementation((code) => expect.unreachable(`Exit ${code}`));
  onTestFinished(() => vi.restoreAllMocks());
  await expect(pullcord(dir, 'init', '--teapot', '--local')).rejects.toThrow('Exit 1');
  expect(stderr.mock.calls.join()).toContain("'--teapot' cannot be used with option '--local'");

  expect(await pullcord(dir, 'init', '--teapot')).toBe('Made.\n');
  expect(await pullcord(dir, 'setup', 'teapot', '--bot', 'cord')).toContain('Added cord.');
  expect(await pullcord(dir, 'doctor')).toContain('It has the config.');
  expect(JSON.parse(await pullcord(dir, 'status', '--json')).incidents).toEqual([]);
  await expect(pullcord(dir, 'merge', '1')).rejects.toThrow('is on Teapot, so merge');
  await expect(pullcord(dir, 'setup', 'github')).rejects.toThrow('not a repository on GitHub');
});

it('describes every variable that the source names', () => {
  const described = [VARIABLES, ...FORGES.map(({ variables }) => variables)].flatMap(Object.keys);
  const named = readdirSync(SRC, { recursive: true })
    .filter((path) => path.endsWith('.ts'))
    .flatMap((path) => [
      ...readFileSync(join(SRC, path), 'utf8').matchAll(
        /(?:'|env\.)((?:PULLCORD|GH|OTEL)_[A-Z_]*[A-Z])\b/g,
      ),
    ])
    .map(([, name]) => name);
  expect(named).toContain('PULLCORD_CONTEXT');
  expect(named.filter((name) => !described.includes(name))).toEqual([]);
});
