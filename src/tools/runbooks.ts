import MiniSearch from 'minisearch';
import type { ToolData } from '../core/api/v1/observation.ts';
import { digest } from '../core/base/json.ts';
import { redactAndCap } from '../core/redact/redact-and-cap.ts';
import { documentsOf } from '../store/documents.ts';
import { memo } from '../store/git/cache.ts';
import { readWithin } from '../store/git/read-within.ts';
import type { Snapshot } from '../store/snapshot.ts';

const MAX_FILES = 2000;
const MAX_TEXT = 50_000;
/** Room for pictures that are pasted in. A larger runbook is found by its name alone. */
const MAX_FILE = 4 * 1024 * 1024;
const MAX_RESULTS = 3;

/** A result that scores under this share of the best only has a word in common. */
const RELEVANT = 0.5;

interface Runbook {
  path: string;
  title: string;
  text: string;
}

const indexes = memo<MiniSearch<Runbook>>(4);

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

function runbookOf(path: string, whole: string): Runbook {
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
  cut: () => void,
): Promise<ToolData<'runbooks'>> {
  const files = [...(await documentsOf(snapshot, 'runbooks')).files];
  if (files.length === 0) return [];
  const index = await indexes(digest(files, 40), async () => {
    if (files.length > MAX_FILES) throw new Error(`runbooks/ holds more than ${MAX_FILES} files`);
    const fields = ['path', 'title', 'text'];
    const built = new MiniSearch<Runbook>({
      idField: 'path',
      fields,
      storeFields: fields,
      tokenize,
    });
    for (const [path, oid] of files)
      built.add(runbookOf(path, await readWithin(snapshot.git, oid, MAX_FILE)));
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
    .slice(0, MAX_RESULTS) as unknown as Runbook[];
  const found = await redactAndCap(
    best.map(({ path, title, text }) => ({ path, title, excerpt: text })),
    redact,
  );
  if (found.cut) cut();
  return found.value;
}
