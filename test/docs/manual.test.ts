import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import { isMap, parse, parseDocument, stringify } from 'yaml';
import { anchorOf } from '../../scripts/reference/markdown.ts';
import { filesIn, read, ROOT } from '../../scripts/reference/source.ts';
import { readConfigFiles } from '../../src/commands/validate.ts';
import { CatalogDocument } from '../../src/core/config/catalog.ts';
import { loadConfig } from '../../src/core/config/load.ts';
import { KillSwitch, Policy } from '../../src/core/config/policy.ts';
import { Settings } from '../../src/core/config/settings.ts';
import { STAGES } from '../../src/stages/stages.ts';

const PAGES = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...filesIn('docs', '.md')];
const STARTER = Object.fromEntries(await readConfigFiles(ROOT));
const SCHEMAS = {
  'pullcord.yaml': Settings,
  'policies/default.yaml': Policy,
  'policies/kill-switch.yaml': KillSwitch,
  'catalogs/example.yaml': CatalogDocument,
};

/** An example for another program begins with a comment that names it. */
const FOREIGN = /^# (alertmanager\.yml|values\.yaml|prometheus\.yml)/;

/** The starter's files with a page's examples laid over them, each in the file that its keys belong to. */
function filesWith(examples) {
  const files = { ...STARTER };
  for (const [index, text] of examples.entries()) {
    const { contents } = parseDocument(text);
    const first = isMap(contents) ? String(contents.items[0].key) : '';
    const [path = 'catalogs/'] =
      Object.entries(SCHEMAS).find(([, { shape }]) => first in shape) ?? [];
    if (path.startsWith('catalogs/')) files[`catalogs/example-${index}.yaml`] = text;
    else files[path] = stringify({ ...parse(files[path]), ...parse(text) });
  }
  return files;
}

function anchorsIn(page) {
  const prose = read(page).replace(/```.*?```/gs, '');
  return [...prose.matchAll(/^#+ (.+)$/gm)].map(([, heading]) => anchorOf(heading));
}

function brokenLinksIn(page) {
  const links = [...read(page).matchAll(/(?:\]\(|src=")(?!https?:)([^)"]+)/g)];
  return links
    .map(([, link]) => link)
    .filter((link) => {
      const [file, anchor] = link.split('#');
      const target = file ? join(dirname(page), file) : page;
      return !existsSync(join(ROOT, target)) || (anchor && !anchorsIn(target).includes(anchor));
    });
}

it.each([...PAGES, 'CHANGELOG.md'])('%s links only to files and headings that exist', (page) => {
  expect([...new Set(brokenLinksIn(page))]).toEqual([]);
});

it.each(PAGES.filter((page) => read(page).includes('```yaml')))('%s has valid YAML', (page) => {
  const examples = [...read(page).matchAll(/```yaml\n(.*?)```/gs)]
    .map(([, example]) => example)
    .filter((example) => !FOREIGN.test(example));
  const { problems = [] } = loadConfig(new Map(Object.entries(filesWith(examples))));
  // An example may show one of the starter's own entries.
  expect(problems.filter(({ message }) => !message.includes('is already declared'))).toEqual([]);
});

it('names only source files that exist', () => {
  const paths = PAGES.flatMap((page) => read(page).match(/(?<=`)(src|test|bench)\/[^`]+/g) ?? []);
  expect(paths).toContain('src/core/verbs/verbs.ts');
  const real = paths.filter((path) => !path.includes('NAME'));
  expect(real.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});

it('cites a test that exists for each promise', () => {
  const page = read('docs/safety.md').replaceAll('\n', ' ');
  expect(page.match(/See "[^"]+" in `/g)).toHaveLength(13);
  const cited = [...page.matchAll(/"([^"]+)" in `(test\/.+?)`/g)];
  const lost = cited.filter(([, name, path]) => !read(path).includes(name));
  expect(lost.map(([citation]) => citation)).toEqual([]);
});

it('lists every page in the index', () => {
  const index = read('docs/README.md');
  const unlisted = filesIn('docs', '.md').filter(
    (page) => !index.includes(`](${page.replace('docs/', '')})`),
  );
  expect(unlisted).toEqual(['docs/README.md']);
});

it('leaves no stage out of the recipe for splitting them', () => {
  const recipe = [...read('docs/how-to/operate.md').matchAll(/--only ([a-z ]+) >/g)];
  const named = recipe.flatMap(([, stages]) => stages.split(' '));
  expect(named.sort()).toEqual(STAGES.toSorted());
});
