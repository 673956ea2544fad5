import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkDocuments } from '../../../src/commands/doctor/config.ts';
import { validate } from '../../../src/commands/validate.ts';
import { loadConfig } from '../../../src/core/config/load.ts';
import { changesRules } from '../../../src/core/govern/decide.ts';
import { readPrompt } from '../../../src/store/documents.ts';
import { configFilesIn, readConfig } from '../../../src/store/rules/files.ts';
import { searchRunbooks } from '../../../src/store/runbooks.ts';
import { Snapshot } from '../../../src/store/snapshot.ts';
import { scratch } from '../../support/command-line.ts';
import { FILES } from '../../support/config-files.ts';
import { memoryRepository } from '../../support/memory-repository.ts';
import { commitFiles } from '../../support/world.ts';

const ENTITY = {
  apiVersion: 'backstage.io/v1alpha1',
  kind: 'Component',
  metadata: { name: 'cart' },
};
const CART = 'apiVersion: backstage.io/v1alpha1\nkind: Component\nmetadata: { name: cart }\n';
const POLICY = FILES['policies/default.yaml'];

/** A file is text, `{ link }` or `{ submodule }`. */
async function committed(extra) {
  const repository = memoryRepository();
  const files = { ...FILES, ...extra };
  for (const [path, file] of Object.entries(files)) {
    if (file === undefined) delete files[path];
    else if (file.submodule) files[path] = { mode: '160000', oid: 'a'.repeat(40) };
    else if (typeof file !== 'string')
      files[path] = { mode: '120000', oid: await repository.writeBlob(file.link) };
  }
  return new Snapshot(repository, await commitFiles(repository, files));
}

async function inGit(extra) {
  const snapshot = await committed(extra);
  const { git } = snapshot;
  const { texts, unreadable } = await readConfig(
    git,
    await configFilesIn(git, await snapshot.tree()),
  );
  return loadConfig(texts, unreadable);
}

/** A working folder and a commit must be read alike. */
async function loaded(extra) {
  const dir = scratch();
  for (const [path, text] of Object.entries({ ...FILES, ...extra })) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    if (text !== undefined) writeFileSync(join(dir, path), text);
  }
  const result = await validate(dir);
  expect(await inGit(extra)).toEqual(result);
  return result;
}

describe('a file that is meant as config', () => {
  it.each(['catalogs/cart.YAML', 'catalogs/Team/Cart.Yml'])('is read as %s', async (path) => {
    expect((await loaded({ [path]: CART })).config.services).toMatchObject([{ name: 'cart' }]);
    expect(changesRules({ path })).toBe(true);
  });

  it.each([
    ['catalogs/cart.json', JSON.stringify(ENTITY), 'catalogs/cart.yaml'],
    ['catalogs/all.json', JSON.stringify([ENTITY], null, '\t'), 'catalogs/all.yaml'],
    ['catalogs/cart.yaml.txt', CART, 'catalogs/cart.yaml'],
    ['catalogs/cart.ymal', CART, 'catalogs/cart.yaml'],
    ['catalogs/cart.yaml ', CART, 'catalogs/cart.yaml'],
    ['catalogs/cart', CART, 'catalogs/cart.yaml'],
    ['catalogs/more.toml', '[[actions]]\n', 'catalogs/more.yaml'],
    ['Catalogs/cart.yaml', CART, 'catalogs/cart.yaml'],
    ['catalog/cart.yaml', `${CART}spec: [`, 'catalogs/cart.yaml'],
    ['policies/Staging.YAML', POLICY, 'policies/staging.yaml'],
    ['policies/eu/production.yaml', POLICY, 'policies/production.yaml'],
    ['policies/eu/kill-switch.yaml', 'engaged: true', 'policies/kill-switch.yaml'],
    ['kill-switch.yaml', 'engaged: true', 'policies/kill-switch.yaml'],
    ['pullcord.json', '{"redact": ["x"]}', 'pullcord.yaml'],
    ['.pullcord.yml', 'defaultTier: critical', 'pullcord.yaml'],
  ])('is refused by name as %s, which governance counts as rules', async (path, text, home) => {
    expect((await loaded({ [path]: text })).problems).toMatchObject([
      { file: path, fix: expect.stringContaining(`to ${home}.`) },
    ]);
    expect(changesRules({ path })).toBe(true);
  });

  it('is refused as the policy of an environment that uses another, in any case', async () => {
    expect((await loaded({ 'policies/Production.yaml': POLICY })).problems).toMatchObject([
      { message: expect.stringContaining('policies/Production.yaml does nothing') },
    ]);
  });

  it('is named, in place of the file that it should have been', async () => {
    const moved = { 'pullcord.yaml': undefined, 'Pullcord.YAML': FILES['pullcord.yaml'] };
    expect((await loaded(moved)).problems).toMatchObject([{ file: 'Pullcord.YAML' }]);
  });

  it.each([
    ['catalogs/cart.yaml', { link: '../cart.yaml' }],
    ['catalogs/team', { link: '../team' }],
    ['catalogs/shared', { submodule: true }],
  ])('is refused in git as a link at %s', async (file, link) => {
    expect((await inGit({ [file]: link })).problems).toMatchObject([
      { file, message: expect.stringContaining('symbolic link') },
    ]);
  });
});

it.each([
  ['Ｃｏｍｐｏｎｅｎｔ', 'unknown kind'],
  ['Service', '"pullcord/tier" does nothing on the kind "Service"'],
])('refuses an entity of the kind %s, whose tier would be lost', async (kind, message) => {
  const metadata = { name: 'cart', labels: { 'pullcord/tier': 'standard' } };
  const text = JSON.stringify({ ...ENTITY, kind, metadata });
  expect((await loaded({ 'catalogs/cart.yaml': text })).problems).toMatchObject([
    { message: expect.stringContaining(message) },
  ]);
});

it('leaves notes, files set aside and those of other tools alone', async () => {
  const notes = [
    'catalogs/README.md',
    'catalogs/README',
    'catalogs/notes.txt',
    'catalogs/.gitkeep',
  ];
  const ungoverned = [...notes, 'catalogs/cart.yaml.bak', 'catalogs/cart.yaml~', 'policies/a.rego'];
  const result = await loaded({
    ...Object.fromEntries([...ungoverned, 'catalog-info.yaml'].map((path) => [path, CART])),
    'catalogs/todo': 'Ask about actions: do we need more?\nAnd tiers.',
    'catalogs/dashboard.json': '{"title": "Cart", "panels": [], "queries": []}',
    'policies/kyverno/labels.yaml': 'apiVersion: kyverno.io/v1\nkind: ClusterPolicy\nspec: {}',
    'policies/templates/a.yaml': '{{- if .Values.on }}\nkind: Policy\n{{- end }}',
  });
  expect(result).toMatchObject({ ok: true, config: { services: [] } });
  expect(ungoverned.filter((path) => changesRules({ path }))).toEqual([]);
  const links = { 'catalogs/README.md': { link: '../a.md' }, 'policies/lib': { submodule: true } };
  expect((await inGit(links)).ok).toBe(true);
});

describe('runbooks and prompts', () => {
  const TEXT = '# Cart is slow\nLook at the pool.';

  it.each([
    [{ 'Runbooks/cart.MD': TEXT }, 'Runbooks/cart.MD'],
    [{ 'runbooks/cart.markdown': TEXT }, 'runbooks/cart.markdown'],
    [{ 'runbooks/cart.txt': TEXT }, 'runbooks/cart.txt'],
    [{ 'runbooks/cart.md': { link: '../docs/a.md' }, 'docs/a.md': TEXT }, 'runbooks/cart.md'],
    [{ runbooks: { link: 'docs/' }, 'docs/a.md': TEXT, 'docs/me': { link: '.' } }, 'runbooks/a.md'],
  ])('finds the runbook in %j', async (files, path) => {
    expect(await searchRunbooks(await committed(files), 'pool', [], () => undefined)).toEqual([
      { path, title: 'Cart is slow', excerpt: TEXT },
    ]);
  });

  it.each([
    { 'Prompts/Diagnose.MD': TEXT },
    { 'prompts/diagnose.md.txt': TEXT },
    { 'prompts/diagnose.md': { link: 'ours.md' }, 'prompts/ours.md': TEXT },
    { 'prompts/Diagnose.txt': 'old', 'prompts/diagnose.md': TEXT },
  ])('finds the prompt in %j', async (files) => {
    expect(await readPrompt(await committed(files), 'prompts/diagnose.md')).toBe(TEXT);
  });

  it('that are not read are named by the doctor', async () => {
    const snapshot = await committed({
      'runbooks/cart.docx': 'PK',
      'runbooks/graph.png': 'PNG',
      'runbooks/loop.md': { link: 'loop.md' },
      'runbooks/wiki': { link: '../../wiki' },
      'prompts/diagnosis.md': TEXT,
      'prompts/README.md': TEXT,
    });
    expect((await checkDocuments(snapshot)).map(({ message }) => message.split(' ')[0])).toEqual([
      'runbooks/cart.docx',
      'runbooks/loop.md',
      'runbooks/wiki',
      'prompts/diagnosis.md',
    ]);
  });
});
