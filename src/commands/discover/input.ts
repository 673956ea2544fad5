import { readdir, readFile, stat } from 'node:fs/promises';
import { join, relative, resolve, sep } from 'node:path';
import { RecordError } from '../../core/api/v1/codec.ts';
import { dayFolder } from '../../core/api/v1/paths.ts';
import { UserError } from '../../core/base/errors.ts';
import { count } from '../../core/base/text.ts';
import { DAY, type Time } from '../../core/base/time.ts';
import { parseManifests, UnrenderedError, type Found } from '../../core/discover/objects.ts';
import { foldIncident, type Incident } from '../../core/incident/fold.ts';
import { readChunks } from '../shared/input.ts';

export interface Survey {
  objects: Found[];
  /** What was left out, and why. */
  notes: string[];
}

/** Limit: The largest file of manifests that `discover` reads. A larger one is refused. */
const MAX_BYTES = 32 * 1024 * 1024;
const HISTORY_DAYS = 90;

async function readText(path: string): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of readChunks(path)) {
    if ((size += chunk.length) > MAX_BYTES)
      throw new UserError(
        `${path} is larger than 32 MiB. Split it, and give each part with --from.`,
      );
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString('utf8');
}

async function* manifestsBelow(folder: string): AsyncGenerator<string> {
  const entries = await readdir(folder, { withFileTypes: true });
  for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    if (entry.name.startsWith('.') || entry.name === 'node_modules') continue;
    if (entry.isDirectory()) yield* manifestsBelow(join(folder, entry.name));
    else if (/\.(ya?ml|json)$/i.test(entry.name)) yield join(folder, entry.name);
  }
}

/** `paths` are files, folders, or `-` for standard input. */
export async function readManifests(dir: string, paths: string[]): Promise<Survey> {
  const survey: Survey = { objects: [], notes: [] };
  const read = async (path: string): Promise<void> => {
    const name = path === '-' ? 'standard input' : path.replaceAll(sep, '/');
    survey.objects = survey.objects.concat(parseManifests(name, await readText(path)));
  };
  for (const given of new Set(paths)) {
    const path = given === '-' ? given : resolve(dir, given);
    if (given === '-' || !(await stat(path).catch(() => undefined))?.isDirectory()) {
      await read(path);
      continue;
    }
    const templates: string[] = [];
    let kustomized = false;
    for await (const file of manifestsBelow(path)) {
      kustomized ||= /kustomization\.ya?ml$/.test(file);
      await read(file).catch((error: unknown) => {
        if (!(error instanceof UnrenderedError)) throw error;
        templates.push(relative(path, file));
      });
    }
    if (templates[0] !== undefined)
      survey.notes.push(
        `Skipped ${count(templates.length, 'template')}, such as ${templates[0]}. Pipe helm template into --from -`,
      );
    if (kustomized)
      survey.notes.push(
        `${given} was read file by file. For the names and patches that kustomize adds, pipe kustomize build into --from -`,
      );
  }
  return survey;
}

/** How each recent incident in the working folder began. One that cannot be read suggests nothing. */
export async function readOpenings(dir: string, now: Time): Promise<Incident[]> {
  const incidents: Incident[] = [];
  for (let days = HISTORY_DAYS; days >= 0; days--) {
    const day = dayFolder(now - days * DAY);
    for (const id of await readdir(join(dir, day)).catch(() => [])) {
      const text = await readFile(join(dir, day, id, 'incident.yaml'), 'utf8').catch(() => '');
      try {
        incidents.push(
          foldIncident(`${day}/${id}`, new Map([['incident.yaml', { oid: '', text }]])),
        );
      } catch (error) {
        if (!(error instanceof RecordError)) throw error;
      }
    }
  }
  return incidents;
}
