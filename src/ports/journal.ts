import type { Environment } from '../core/config/settings.ts';
import type { ClusterFollower } from './cluster-watcher.ts';

/** Lines of text that outlast a restart. They hold passwords, so only their owner may read them. */
export interface JournalFile {
  /** The last may be cut short. */
  read(): AsyncIterable<string> | Iterable<string>;
  append(lines: Iterable<string>): Promise<void>;
  /** Leaves all of these lines, or those that were there. */
  replace(lines: Iterable<string>): Promise<void>;
}

export interface JournalPorts {
  followerFor(environment: Environment): ClusterFollower;
  file: JournalFile;
  /** For keyed hashes. Replicas must share it. */
  key: string;
}
