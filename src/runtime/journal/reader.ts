import { createHmac } from 'node:crypto';
import { concerns, coverageOf } from '../../core/journal/coverage.ts';
import type { JournalReader } from '../../core/journal/reader.ts';
import type { Contents, Held } from './contents.ts';
import { unpack } from './packed.ts';

/** Each answer is a copy of its own. `isStored` is for what another process left on disk. */
export function readerOver(
  read: () => Promise<Contents>,
  key: string,
  isStored = false,
): JournalReader {
  async function held(namespace: string, kinds?: readonly string[]): Promise<Held[]> {
    return [...(await read()).watches.values()]
      .filter(({ progress: { kind } }) => kinds?.includes(kind) ?? true)
      .flatMap(({ objects }) => [...objects.values()].filter((each) => concerns(namespace, each)));
  }

  return {
    async entries(namespace, since) {
      return [...(await read()).entries.all]
        .filter((entry) => entry.at >= since && concerns(namespace, entry))
        .sort((a, b) => a.at - b.at)
        .map(({ packed }) => unpack(packed));
    },
    objects: async (...which) => (await held(...which)).map(({ packed }) => unpack(packed)),
    refs: async (...which) =>
      (await held(...which)).map(({ kind, namespace, name }) => ({ kind, namespace, name })),
    async coverage(namespace) {
      const { watches, entries, beat } = await read();
      const coverage = coverageOf(namespace, {
        watches: [...watches.values()].map(({ progress }) => progress),
        trimmed: [...entries.trimmed.values()],
        keptFrom: beat?.keptFrom ?? 0,
      });
      return isStored ? { ...coverage, until: beat?.at } : coverage;
    },
    hash: (value) => createHmac('sha256', key).update(value).digest('hex').slice(0, 32),
  };
}
