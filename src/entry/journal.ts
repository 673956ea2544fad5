import { LRUCache } from 'lru-cache';
import { journalFileIn, journalFolders, journalKey } from '../adapters/system/journal-file.ts';
import { stateOnDisk } from '../adapters/system/state-folder.ts';
import { unique } from '../core/base/lists.ts';
import { SECOND } from '../core/base/time.ts';
import type { JournalReader } from '../core/journal/reader.ts';
import { baselinesIn } from '../runtime/baselines.ts';
import { readContents, type Contents, type Update } from '../runtime/journal/contents.ts';
import { fromLine } from '../runtime/journal/packed.ts';
import { readerOver } from '../runtime/journal/reader.ts';
import type { Sources } from '../runtime/toolbox.ts';

interface Place {
  state: string;
}

/** The last written first. */
async function journalsIn({
  state,
}: Place): Promise<(Place & { folder: string; environment: string })[]> {
  const found = [];
  for (const place of await journalFolders(state))
    for await (const line of journalFileIn(place.folder).read()) {
      const environment = (fromLine(line) as Update | undefined)?.header?.environment;
      if (environment !== undefined) found.push({ ...place, environment });
      break;
    }
  return found;
}

export async function journalledEnvironments(workspace: Place): Promise<string[]> {
  return unique((await journalsIn(workspace)).map(({ environment }) => environment));
}

/** What a `pullcord run` on this machine keeps, whether it is running or not. It reads only the disk. */
export async function keptByRun(
  workspace: Place,
  environment: string,
): Promise<Pick<Sources, 'journal' | 'baselines'>> {
  const run = (await journalsIn(workspace)).find((each) => each.environment === environment);
  if (!run) return {};
  // One answer takes several reads, and `pullcord mcp` runs for days.
  const lately = new LRUCache<string, Contents>({
    max: 1,
    ttl: 5 * SECOND,
    ttlAutopurge: true,
    fetchMethod: async (folder) => (await readContents(journalFileIn(folder))).contents,
  });
  const key = await journalKey(workspace.state);
  return {
    journal: readerOver(() => lately.forceFetch(run.folder), key, true),
    baselines: baselinesIn(stateOnDisk(run.state)),
  };
}

export async function openJournalReader(
  workspace: Place,
  environment: string,
): Promise<JournalReader | undefined> {
  return (await keptByRun(workspace, environment)).journal;
}
