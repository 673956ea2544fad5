import { LRUCache } from 'lru-cache';
import { RecordError, tryDecodeRecord } from '../../core/api/v1/codec.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { isRulesReviewPath, RULES_REVIEWS, RulesReview } from '../../core/api/v1/rules-review.ts';
import { messageOf } from '../../core/base/errors.ts';
import type { LoadedConfig } from '../../core/config/config.ts';
import { isConfigPath } from '../../core/config/files.ts';
import { loadConfig } from '../../core/config/load.ts';
import type { FileChange } from '../../core/govern/decision.ts';
import { withoutLoosening } from '../../core/govern/rules.ts';
import { MODE, type GitObjects } from '../../ports/repository.ts';
import { memoFor } from '../git/cache.ts';
import { readRecordText } from '../git/read-within.ts';
import { entryAtCommit } from '../git/tree.ts';
import { rulesFingerprint } from './changes.ts';
import { configFilesIn, readConfig } from './files.ts';

// Keyed by content hash, so these hold for every commit.
const written = memoFor<LoadedConfig>(16);
const reviews = memoFor<LastReview>(16);
const inForce = memoFor<LoadedConfig>(16);

/** It outlives a repository, so whoever changes the list of verbs in a running process must clear it. */
export const parsedConfigs = new LRUCache<string, LoadedConfig>({ max: 16 });

/** The rules as a commit's files have them, or as they would with `changes` merged. */
export async function writtenRules(
  git: GitObjects,
  commit: Oid,
  changes: FileChange[] = [],
): Promise<LoadedConfig> {
  const files = await configFilesIn(git, (await git.readCommit(commit)).tree);
  for (const { path, after } of changes) {
    if (after && isConfigPath(path)) files.set(path, after);
    else files.delete(path);
  }
  const key = JSON.stringify([...files]);
  return written(git)(key, async () => {
    const { texts, unreadable } = await readConfig(git, files);
    const config = parsedConfigs.get(key) ?? loadConfig(texts, unreadable);
    parsedConfigs.set(key, config);
    return config;
  });
}

/** The newest file in `incidents/rules`. */
export interface LastReview {
  number: number;
  /** Left out where there is none, or it cannot be read. */
  review?: RulesReview;
}

export async function lastReview(git: GitObjects, commit: Oid): Promise<LastReview> {
  const folder = await entryAtCommit(git, commit, RULES_REVIEWS);
  if (folder?.mode !== MODE.folder) return { number: 0 };
  return reviews(git)(folder.oid, async () => {
    const last = (await git.readTree(folder.oid)).findLast(({ name }) =>
      isRulesReviewPath(`${RULES_REVIEWS}/${name}`),
    );
    if (!last) return { number: 0 };
    const text = last.mode === MODE.file ? await readRecordText(git, last.oid) : '';
    const review = tryDecodeRecord(RulesReview, last.name, text);
    return {
      number: Number.parseInt(last.name, 10),
      review: review instanceof RecordError ? undefined : review,
    };
  });
}

type Reviewed = Pick<RulesReview, 'reviewed' | 'tightened'>;

/** What a review leaves in force, before the files of any later commit are looked at. */
export async function rulesUnder(
  git: GitObjects,
  { reviewed, tightened }: Reviewed,
): Promise<LoadedConfig> {
  const commits = [reviewed, ...tightened];
  try {
    return await inForce(git)(commits.join(), async () => {
      const all: LoadedConfig[] = [];
      for (const commit of commits) all.push(await writtenRules(git, commit));
      return all.reduce(withoutLoosening);
    });
  } catch (error) {
    // A record may name a commit that is not there. A pull request can still put that right.
    const message = `a commit cannot be read (${messageOf(error)})`;
    return { ok: false, problems: [{ file: RULES_REVIEWS, line: 1, message, fix: '' }] };
  }
}

/** The rules in a commit's files, less whatever they loosen beyond `review`. */
export async function rulesInForce(
  git: GitObjects,
  commit: Oid,
  review: Reviewed | undefined,
): Promise<LoadedConfig> {
  if (!review) return writtenRules(git, commit);
  const reviewed = await rulesUnder(git, review);
  const compute = async (): Promise<LoadedConfig> =>
    withoutLoosening(reviewed, await writtenRules(git, commit));
  // A commit that cannot be read now may be fetched later.
  if (!reviewed.ok) return compute();
  const key = [review.reviewed, ...review.tightened, await rulesFingerprint(git, commit)];
  return inForce(git)(key.join(), compute);
}
