import { mkdir, readFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { UserError } from '../core/base/errors.ts';
import { roleOf, SETTINGS_FILE } from '../core/config/files.ts';
import { jsonSchemas } from '../core/config/json-schema.ts';
import { writeWhole } from '../runtime/disk/write-whole.ts';
import type { Answer } from './shared/context.ts';
import { hasSettings } from './shared/options.ts';

const FOLDER = 'schemas';

function schemaPath(role: string): string {
  return `${FOLDER}/pullcord-${role}.json`;
}

function schemaFiles(): [path: string, text: string][] {
  return Object.entries(jsonSchemas()).map(([role, schema]) => [
    schemaPath(role),
    `${JSON.stringify(schema, null, 2)}\n`,
  ]);
}

/** Adds the schemas to a new repository's files, and points each config file at its own. */
export function withSchemas(files: Map<string, string>): Map<string, string> {
  const pointed = [...files].map(([path, text]): [string, string] => {
    const role = roleOf(path);
    if (!role) return [path, text];
    const schema = posix.relative(posix.dirname(path), schemaPath(role));
    return [path, `# yaml-language-server: $schema=${schema}\n${text}`];
  });
  return new Map([...pointed, ...schemaFiles()]);
}

/** Brings a repository's schemas up to this version of Pullcord. */
export async function refreshSchemas(dir: string): Promise<Answer> {
  if (!hasSettings(dir))
    throw new UserError(`${dir} has no ${SETTINGS_FILE}. Name the folder that holds it.`);
  await mkdir(join(dir, FOLDER), { recursive: true });
  const written: string[] = [];
  for (const [path, text] of schemaFiles()) {
    const before = await readFile(join(dir, path), 'utf8').catch(() => undefined);
    if (before?.replaceAll('\r\n', '\n') === text) continue;
    await writeWhole(join(dir, path), text);
    written.push(path);
  }
  return {
    text: written.length > 0 ? `Wrote ${written.join(', ')}.` : 'The schemas are up to date.',
    data: { written },
  };
}
