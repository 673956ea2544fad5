import MiniSearch from 'minisearch';
import { digest } from '../core/base/json.ts';
import type { Cut, Runbook } from '../core/evidence/readers.ts';
import { redactAndCap } from '../core/redact/redact.ts';
import { documentsOf } from './documents.ts';
import { memo } from './git/cache.ts';
import { readWithin } from './git/read-within.ts';
import type { Snapshot } from './snapshot.ts';

/** Limit: `runbooks/` may hold this many files. With more, the search fails. */
const MAX_FILES = 2000;
/** Limit: This many characters of each runbook are searched. */
const MAX_TEXT = 50_000;
/** Limit: A runbook of more than this many characters, pasted pictures included, is found by its name alone. */
const MAX_FILE = 4 * 1024 * 1024;
/** Limit: A search gives this many runbooks. */
const MAX_RESULTS = 3;

/** A result that scores under this share of the best only has a word in common. */
const RELEVANT = 0.5;

interface Indexed {
  path: string;
  title: string;
  text: string;
}

const indexes = memo<MiniSearch<Indexed>>(4);

const WORD = /[\p{L}\d]+/gu;

function partsOf(word: string): string[] {
  return word.split(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u);
}

/** An alert's name is kept whole, and also split, so that "crash looping" finds `KubePodCrashLooping`. */
function tokenize(text: string): string[] {
  return (text.match(WORD) ?? []).flatMap((word) => {
    const parts = partsOf(word);
    return parts.length > 1 ? [word, ...parts] : parts;
  });
}

function indexed(path: string, whole: string): Indexed {
  const text = whole
    .slice(0, MAX_TEXT)
    .replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n')
    .replace(/^---\n[^]*?\n---\n/, '')
    .trim();
  return { path, title: /^# +(.+)/m.exec(text)?.[1] ?? path, text };
}

/** Full-text search over the text files in `runbooks/`. */
export async function searchRunbooks(
  snapshot: Snapshot,
  search: string,
  redact: string[],
  cut: Cut,
): Promise<Runbook[]> {
  const files = [...(await documentsOf(snapshot, 'runbooks')).files];
  if (files.length === 0) return [];
  const index = await indexes(digest(files, 40), async () => {
    if (files.length > MAX_FILES) throw new Error(`runbooks/ holds more than ${MAX_FILES} files`);
    const fields = ['path', 'title', 'text'];
    const options = { idField: 'path', fields, storeFields: fields, tokenize };
    const built = new MiniSearch<Indexed>(options);
    for (const [path, oid] of files)
      built.add(indexed(path, await readWithin(snapshot.git, oid, MAX_FILE)));
    return built;
  });
  // The parts of a name such as `HighErrorRate` are in half of all runbooks, so they count only
  // when a title has them all.
  const queries = (search.match(WORD) ?? []).flatMap((word) => [
    { queries: [word], tokenize: (whole: string) => [whole] },
    { queries: partsOf(word), combineWith: 'AND' as const, fields: ['path', 'title'] },
  ]);
  const results = index.search({ queries }, { boost: { path: 3, title: 3 } });
  const best = results
    .filter(({ score }) => score >= RELEVANT * (results[0]?.score ?? 0))
    .slice(0, MAX_RESULTS) as unknown as Indexed[];
  const found = await redactAndCap(
    best.map(({ path, title, text }) => ({ path, title, excerpt: text })),
    redact,
  );
  if (found.cut) cut();
  return found.value;
}
