import { LRUCache } from 'lru-cache';
import { journalFileIn, journalFolders, journalKey } from '../adapters/system/journal-file.ts';
import { unique } from '../core/base/lists.ts';
import { SECOND } from '../core/base/time.ts';
import type { JournalReader } from '../core/journal/reader.ts';
import { readContents, type Contents, type Update } from '../runtime/journal/contents.ts';
import { fromLine } from '../runtime/journal/packed.ts';
import { readerOver } from '../runtime/journal/reader.ts';

/** The last written first. */
async function journalsIn(state: string): Promise<{ folder: string; environment: string }[]> {
  const found = [];
  for (const folder of await journalFolders(state))
    for await (const line of journalFileIn(folder).read()) {
      const environment = (fromLine(line) as Update | undefined)?.header?.environment;
      if (environment !== undefined) found.push({ folder, environment });
      break;
    }
  return found;
}

export async function journalledEnvironments({ state }: { state: string }): Promise<string[]> {
  return unique((await journalsIn(state)).map(({ environment }) => environment));
}

/** Over what a `pullcord run` on this machine keeps, whether it is running or not. It reads only the disk. */
export async function openJournalReader(
  { state }: { state: string },
  environment: string,
): Promise<JournalReader | undefined> {
  const { folder } =
    (await journalsIn(state)).find((each) => each.environment === environment) ?? {};
  if (folder === undefined) return undefined;
  // One answer takes several reads, and `pullcord mcp` runs for days.
  const lately = new LRUCache<string, Contents>({
    max: 1,
    ttl: 5 * SECOND,
    ttlAutopurge: true,
    fetchMethod: async () => (await readContents(journalFileIn(folder))).contents,
  });
  return readerOver(() => lately.forceFetch(folder), await journalKey(state), true);
}
