import { describe, expect, it } from 'vitest';
import { z } from 'zod';
import { FOLDER, referencePages } from '../../scripts/reference/pages.ts';
import { SchemaPage } from '../../scripts/reference/schema.ts';
import { filesIn, read } from '../../scripts/reference/source.ts';

describe('the reference', () => {
  it('is what `npm run reference` writes, with no file missing or left over', () => {
    const committed = filesIn(FOLDER, '').map((path) => [path, read(path)]);
    expect(Object.fromEntries(committed)).toEqual(referencePages());
  });
});

describe('the tables of a schema', () => {
  it('give each key its type, default and meaning, and a shared shape one section', () => {
    const Limit = z.object({ most: z.int().min(1).default(3).describe('It is a | b.') });
    const schema = z.object({ own: Limit.describe('Mine.'), all: z.array(Limit).optional() });
    expect(new SchemaPage().describe(schema).split('\n').filter(Boolean)).toEqual([
      '| Key | Type | Default | Meaning |',
      '| --- | --- | --- | --- |',
      '| `own` | [mapping](#own) | required | Mine. |',
      '| `all` | list of [mapping](#own) |  |  |',
      '## `own`',
      '| Key | Type | Default | Meaning |',
      '| --- | --- | --- | --- |',
      '| `own.most` | whole number from 1 | `3` | It is a \\| b. |',
    ]);
  });

  it('say which keys only some alternatives take', () => {
    const schema = z.discriminatedUnion('type', [
      z.object({ type: z.literal('pods'), name: z.string() }),
      z.object({ type: z.literal('files'), name: z.string(), path: z.string() }),
    ]);
    expect(new SchemaPage().describe(schema).split('\n').slice(2)).toEqual([
      '| `type` | `pods`, `files` | required |  |',
      '| `name` | text | required |  |',
      '| `path` | text | required | `files` |',
    ]);
  });
});
