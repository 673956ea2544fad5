import { z } from 'zod';
import { FORMAT_VERSION } from '../../src/core/api/v1/codec.ts';
import { blocks } from './markdown.ts';
import { SchemaPage } from './schema.ts';
import { filesIn } from './source.ts';

const modules = await Promise.all(
  filesIn('src/core/api/v1', '.ts').map((path) => import(`../../${path}`) as Promise<object>),
);

const SCHEMAS = modules
  .flatMap((module) => Object.entries(module) as [string, unknown][])
  .flatMap(([name, schema]) => (schema instanceof z.ZodType ? [{ name, schema }] : []))
  .sort((a, b) => a.name.localeCompare(b.name, 'en'));

/** A stored record is a schema whose description begins with its file. */
const RECORDS = SCHEMAS.filter(({ schema }) => /^`\S*[./]/.test(schema.description ?? ''));

export function records(): string {
  const page = new SchemaPage();
  for (const { name, schema } of SCHEMAS) page.name(schema, name);
  for (const { name, schema } of RECORDS) page.link(schema, name, `#${name.toLowerCase()}`);
  return blocks(
    '# Records',
    `Each record also has \`version: ${FORMAT_VERSION}\`. [Architecture](../architecture.md#records) shows where the files are.`,
    ...RECORDS.map(({ name, schema }) =>
      blocks(`## ${name}`, schema.description, page.describe(schema, name, 3)),
    ),
  );
}
