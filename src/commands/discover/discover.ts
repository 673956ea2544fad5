import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { UserError } from '../../core/base/errors.ts';
import { ObjectName } from '../../core/base/fields.ts';
import type { Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import { canonical, MAX_FILE_BYTES, SETTINGS_FILE } from '../../core/config/files.ts';
import { loadConfig, loadServiceCatalog } from '../../core/config/load.ts';
import type { Environment } from '../../core/config/settings.ts';
import { discover as findNews } from '../../core/discover/draft.ts';
import { ANY_WORKLOAD } from '../../core/kinds/kinds.ts';
import { describeDiscovery, DRAFT_HEADER, draftDocuments } from '../../present/discovery.ts';
import { formatProblems } from '../../present/problems.ts';
import { writeWhole } from '../../runtime/disk/write-whole.ts';
import { catalogIn } from '../graph.ts';
import type { Answer } from '../shared/context.ts';
import { readConfigFiles } from '../validate.ts';
import { readManifests, readOpenings, type Survey } from './input.ts';

export interface DiscoverOptions {
  from?: string[];
  namespace?: string[];
  context?: string;
  environment?: string;
  dryRun?: boolean;
}

interface Request extends DiscoverOptions {
  dir: string;
  now: Time;
  surveyCluster(where: { context?: string; namespaces?: string[] }): Promise<Survey>;
}

/** `settings` are the chosen environment's, in a folder that has any. */
async function survey(request: Request, settings: Environment | undefined): Promise<Survey> {
  if (request.from === undefined)
    return request.surveyCluster({
      context: request.context ?? settings?.context,
      namespaces: request.namespace ?? settings?.namespaces,
    });
  const [namespace, second] = request.namespace ?? [];
  if (second !== undefined)
    throw new UserError('With --from, give one --namespace: that of manifests which name none.');
  const { objects, notes } = await readManifests(request.dir, request.from);
  const placed = objects.map((object) => ({ ...object, namespace: object.namespace ?? namespace }));
  return { objects: placed, notes };
}

function rulesIn(files: Map<string, string>): Config | undefined {
  if (![...files.keys()].some((path) => canonical(path) === SETTINGS_FILE)) return undefined;
  const rules = loadConfig(files);
  if (rules.ok) return rules.config;
  throw new UserError(`${formatProblems(rules.problems)}\n\nNothing was written.`);
}

/** Adds to the end of the draft, and starts another file when one is full. Gives the files that change. */
function appended(files: Map<string, string>, documents: string[]): Map<string, string> {
  const changed = new Map<string, string>();
  for (let part = 1, next = 0; next < documents.length; part++) {
    const wanted = `catalogs/discovered${part === 1 ? '' : `-${part}`}.yaml`;
    const path = [...files.keys()].find((known) => canonical(known) === wanted) ?? wanted;
    let text = files.get(path) ?? DRAFT_HEADER;
    const eol = text.includes('\r\n') ? '\r\n' : '\n';
    if (!/(^|\n)$/.test(text)) text += eol;
    for (let size = Buffer.byteLength(text); next < documents.length; next++) {
      const document = documents[next]?.replaceAll('\n', eol) ?? '';
      if ((size += Buffer.byteLength(document)) > MAX_FILE_BYTES) break;
      changed.set(path, (text += document));
    }
  }
  return changed;
}

/** Drafts what the catalog lacks. It never changes or removes a byte of what is there. */
export async function discover(request: Request): Promise<Answer> {
  const { dir, now, dryRun = false } = request;
  const wrong = request.namespace?.find((name) => !ObjectName.safeParse(name).success);
  if (wrong !== undefined) throw new UserError(`${JSON.stringify(wrong)} is not a namespace.`);
  const files = await readConfigFiles(dir);
  const config = rulesIn(files);
  const environments = Object.entries(config?.settings.environments ?? {});
  const chosen = environments.filter(([name]) => name === (request.environment ?? name));
  if (config && chosen.length !== 1)
    throw new UserError(
      `Name an environment with --environment: ${environments.map(([name]) => name).join(', ')}.`,
    );

  const { objects, notes } = await survey(request, chosen[0]?.[1]);
  const inputs = { objects, incidents: await readOpenings(dir, now) };
  // A slow cluster leaves time for an edit, which must not be written over.
  const present = await readConfigFiles(dir);
  const found = findNews({
    ...inputs,
    known: catalogIn(present),
    environment: environments.length > 1 ? request.environment : undefined,
  });
  if (found.workloads === 0)
    throw new UserError([`Found no ${ANY_WORKLOAD}, so nothing was written.`, ...notes].join('\n'));

  const changed = appended(present, draftDocuments(found.draft));
  const after = (config ? loadConfig : loadServiceCatalog)(new Map([...present, ...changed]));
  if (!after.ok)
    throw new UserError(
      `The draft would not be valid, so nothing was written:\n${formatProblems(after.problems)}`,
    );
  for (const [path, text] of dryRun ? [] : changed) {
    await mkdir(join(dir, 'catalogs'), { recursive: true });
    await writeWhole(join(dir, path), text);
  }
  const outcome = { files: [...changed.keys()], notes, written: !dryRun };
  const { draft, ...rest } = found;
  return {
    text: describeDiscovery(found, { ...outcome, isRepository: config !== undefined }),
    data: { ...outcome, ...rest, added: draft },
  };
}
