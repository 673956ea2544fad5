import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { z } from 'zod';
import { Result } from '../../src/core/api/v1/execution.ts';
import { CatalogDocument } from '../../src/core/config/catalog.ts';
import { problemsWith } from '../support/config-files.ts';

const DOCS = ['catalog', 'gitops']
  .map((name) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), 'utf8'))
  .join('\n');

it('gives examples that validate', () => {
  const examples = [...DOCS.matchAll(/```yaml\n# (\S+)\n(.*?)```/gs)];
  expect(examples).toHaveLength(DOCS.split('```yaml').length - 1);
  const files = Object.fromEntries(examples.map(([, path, text]) => [path, text]));
  const policy = 'tiers: { standard: { floor: 0.6 }, critical: { floor: 0.75 } }';
  expect(problemsWith({ ...files, 'policies/default.yaml': policy })).toEqual([]);
});

it('names every key and choice of a catalog, and every outcome', () => {
  const words = [...Result.known];
  JSON.stringify(
    z.toJSONSchema(CatalogDocument.omit({ edges: true, ties: true }), { io: 'input' }),
    (key, value) => {
      if (key === 'properties') words.push(...Object.keys(value));
      if (key === 'enum' || key === 'const') words.push(...[value].flat());
      return value;
    },
  );
  expect(words).toContain('byPercent');
  expect(words.filter((word) => !new RegExp(`\`(\\w+: )?${word}[\`:]`).test(DOCS))).toEqual([]);
});
