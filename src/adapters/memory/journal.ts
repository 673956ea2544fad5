import type { ClusterFollower } from '../../ports/cluster-watcher.ts';
import type { JournalPorts } from '../../ports/journal.ts';

/** Give the same one to each start that should find the last one's disk. */
export function journalInMemory(cluster: ClusterFollower, key = 'in memory'): JournalPorts {
  let saved: string[] = [];
  const save = (lines: string[]): Promise<void> => {
    saved = lines;
    return Promise.resolve();
  };
  return {
    key,
    followerFor: () => cluster,
    file: {
      read: () => saved,
      append: (lines) => save([...saved, ...lines]),
      replace: (lines) => save([...lines]),
    },
  };
}
