import { LRUCache } from 'lru-cache';
import { LARGE_RECORD } from '../core/api/v1/codec.ts';
import type { Oid } from '../core/api/v1/fields.ts';
import { foldIncident, type Incident } from '../core/incident/fold.ts';
import type { GitObjects } from '../ports/repository.ts';
import { memo, perRepository, type Memo } from './git/cache.ts';
import { readRecordText } from './git/read-within.ts';
import { filesIn } from './git/tree.ts';

/** More than can be open at once. */
const MAX_INCIDENTS = 2000;

/** The pushed one, one that is being built, and one that a slow step still looks at. */
const VERSIONS = 3;

interface Remembered {
  versions: Memo<Incident>;
  /** The large records of the version that was read last, which the next one will have too. */
  large: Map<Oid, string>;
}

const remembered = perRepository(
  () =>
    new LRUCache<string, Remembered>({
      max: MAX_INCIDENTS,
      memoMethod: () => ({ versions: memo(VERSIONS), large: new Map() }),
    }),
);

/** Folds an incident's folder. A storm's incident is large and has many versions, so few of each are kept. */
export function readIncident(git: GitObjects, path: string, tree: Oid): Promise<Incident> {
  const known = remembered(git).memo(path);
  return known.versions(tree, async () => {
    const files = [...(await filesIn(git, tree))].filter(([name]) => name.endsWith('.yaml'));
    const reads = files.map(async ([name, { oid }]) => {
      // A proposal is whatever someone merged, so the fold takes only its hash.
      const text = name.endsWith('/proposal.yaml')
        ? ''
        : (known.large.get(oid) ?? (await readRecordText(git, oid)));
      return [name, { oid, text }] as const;
    });
    const folder = await Promise.all(reads);
    known.large = new Map(
      folder.flatMap(([, { oid, text }]) => (text.length > LARGE_RECORD ? [[oid, text]] : [])),
    );
    return foldIncident(path, new Map(folder));
  });
}
