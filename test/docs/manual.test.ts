import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { isMap, parse, parseDocument, stringify } from 'yaml';
import { z } from 'zod';
import { PACKAGE_ROOT } from '../../src/commands/package.ts';
import { readConfigFiles } from '../../src/commands/validate.ts';
import { CatalogDocument } from '../../src/core/config/catalog.ts';
import { loadConfig } from '../../src/core/config/load.ts';
import { KillSwitch, Policy } from '../../src/core/config/policy.ts';
import { Settings } from '../../src/core/config/settings.ts';
import { STAGES } from '../../src/stages/stages.ts';

const filesIn = (folder, ending) =>
  readdirSync(join(PACKAGE_ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => join(folder, name));
const read = (path) => readFileSync(join(PACKAGE_ROOT, path), 'utf8');

const PAGES = ['README.md', 'CONTRIBUTING.md', 'SECURITY.md', ...filesIn('docs', '.md')];
const MANUAL = PAGES.map(read).join('\n');
const STARTER = Object.fromEntries(await readConfigFiles(PACKAGE_ROOT));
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

describe.each(PAGES)('%s', (page) => {
  it('links only to what exists, and has only YAML that validates', () => {
    const text = read(page);
    const links = [...text.matchAll(/\]\((?!https?:|#)([^)#]+)/g)].map(([, target]) =>
      join(PACKAGE_ROOT, dirname(page), target),
    );
    expect(links.filter((path) => !existsSync(path))).toEqual([]);

    const examples = [...text.matchAll(/```yaml\n(.*?)```/gs)]
      .map(([, example]) => example)
      .filter((example) => !FOREIGN.test(example));
    const { problems = [] } = loadConfig(new Map(Object.entries(filesWith(examples))));
    // An example may show one of the starter's own entries.
    expect(problems.filter(({ message }) => !message.includes('is already declared'))).toEqual([]);
  });
});

describe('the manual', () => {
  const unnamed = (words) =>
    [...new Set(words)].filter((word) => !new RegExp(`(?<![\\w-])${word}(?![\\w-])`).test(MANUAL));
  const inSource = (folder, pattern) =>
    filesIn(folder, '.ts').flatMap((path) =>
      [...read(path).matchAll(pattern)].map((match) => match[1]),
    );

  it('names every key of the config', () => {
    const keys = [];
    for (const schema of Object.values(SCHEMAS)) {
      JSON.stringify(
        z.toJSONSchema(schema, { io: 'input' }),
        (key, value) => (key === 'properties' && keys.push(...Object.keys(value)), value),
      );
    }
    expect(keys).toContain('winsForAutoMerge');
    expect(unnamed(keys)).toEqual([]);
  });

  it('names every option of a command, and every environment variable', () => {
    const options = inSource('src/entry', /(?:option|Option)\(\s*'(?:-\w, )?(--[\w-]+)/g);
    const variables = inSource('src', /'(PULLCORD_[A-Z_]+[A-Z])'/g);
    expect([options.includes('--lease'), variables.includes('PULLCORD_STATE')]).toEqual([
      true,
      true,
    ]);
    expect(unnamed([...options, ...variables])).toEqual([]);
  });
});

it('leaves no stage out of the recipe for splitting them', () => {
  const page = readFileSync(new URL('../../docs/operating.md', import.meta.url), 'utf8');
  const named = [...page.matchAll(/--only ([a-z ]+) >/g)].flatMap(([, stages]) =>
    stages.split(' '),
  );
  expect(named.sort()).toEqual(STAGES.toSorted());
});
