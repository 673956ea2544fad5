import type { Oid } from '../../core/api/v1/fields.ts';
import type { Problem } from '../../core/config/config.ts';
import { isConfigPath, isReadFrom, MAX_FILE_BYTES } from '../../core/config/files.ts';
import { linkProblem } from '../../core/config/misplaced.ts';
import type { FileVersion } from '../../core/govern/decision.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { readWithin } from '../git/read-within.ts';
import { filesIn, versionOf } from '../git/tree.ts';

/** The files of a commit's tree that are part of the rules, by path. */
export async function configFilesIn(git: GitObjects, tree: Oid): Promise<Map<string, FileVersion>> {
  const files: [string, FileVersion][] = [];
  for (const entry of (await git.readTree(tree)).filter(({ name }) => isConfigPath(name))) {
    const file = versionOf(entry);
    if (file) files.push([entry.name, file]);
    else
      for (const [path, below] of await filesIn(git, entry.oid))
        files.push([`${entry.name}/${path}`, below]);
  }
  return new Map(files.filter(([path]) => isConfigPath(path)));
}

/** What `loadConfig` takes. */
export async function readConfig(
  git: GitObjects,
  files: ReadonlyMap<string, FileVersion>,
): Promise<{ texts: Map<string, string>; unreadable: Problem[] }> {
  const texts = [...files]
    .filter(([, { link }]) => !link)
    .map(async ([path, { oid }]) => [path, await readWithin(git, oid, MAX_FILE_BYTES)] as const);
  return {
    texts: new Map(await Promise.all(texts)),
    unreadable: [...files].flatMap(([path, { link }]) =>
      link && isReadFrom(path) ? linkProblem(path) : [],
    ),
  };
}
