import { readFileSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { Ajv } from 'ajv';
import addFormats from 'ajv-formats';
import { describe, expect, it } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { starterFiles, writeNewFiles } from '../../src/commands/init.ts';
import { PACKAGE_ROOT } from '../../src/commands/package.ts';
import { refreshSchemas, withSchemas } from '../../src/commands/schemas.ts';
import { readConfigFiles } from '../../src/commands/validate.ts';
import { scratch } from '../support/command-line.ts';

const starter = await starterFiles({ singleOperator: false });
const demo = withSchemas(await readConfigFiles(join(PACKAGE_ROOT, 'demo')));
const ajv = addFormats(new Ajv({ allowUnionTypes: true, strictTypes: false }));
for (const [path, text] of starter)
  if (path.endsWith('.json')) ajv.addSchema(JSON.parse(text), path);

/** As an editor finds them: by the file's first line. */
function mistakes(path, text, document) {
  const [, schema] = /^# yaml-language-server: \$schema=(.*)\n/.exec(text);
  ajv.validate(posix.join(posix.dirname(path), schema), document);
  return ajv.errors ?? [];
}

describe('the JSON Schemas', () => {
  it('accept every starter and demo file', () => {
    const files = [...starter, ...demo].filter(([path]) => path.endsWith('.yaml'));
    expect(files.length).toBeGreaterThan(8);
    for (const [path, text] of files) {
      const documents = parseAllDocuments(text).map((document) => document.toJS());
      for (const document of documents.length > 0 ? documents : [null])
        expect(mistakes(path, text, document), path).toEqual([]);
    }
  });

  it.each([
    ['pullcord.yaml', (file) => file.environments.production],
    ['policies/default.yaml', (file) => file],
    ['policies/kill-switch.yaml', (file) => file],
    ['catalogs/actions.yaml', (file) => file],
    ['catalogs/actions.yaml', (file) => file.actions[0].steps[0]],
  ])('refuse an unknown key in %s (%#)', (path, within) => {
    const document = parse(starter.get(path));
    within(document).colour = 'red';
    expect(mistakes(path, starter.get(path), document)).toContainEqual(
      expect.objectContaining({ params: { additionalProperty: 'colour' } }),
    );
  });

  it('are refreshed where they are stale, and only in an operations repository', async () => {
    const [dir, stale] = [scratch(), 'schemas/pullcord-policy.json'];
    await expect(refreshSchemas(dir)).rejects.toThrow('has no pullcord.yaml');
    await writeNewFiles(dir, starter);
    writeFileSync(join(dir, stale), '{}');
    expect((await refreshSchemas(dir)).data).toEqual({ written: [stale] });
    expect(readFileSync(join(dir, stale), 'utf8')).toBe(starter.get(stale));
  });
});
