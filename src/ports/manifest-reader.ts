import type { Oid } from '../core/api/v1/fields.ts';
import type { GitObjects } from './repository.ts';

/** Left out, they are the operations repository and its default branch. */
export interface ManifestBranch {
  repository?: string;
  branch?: string;
}

export interface ManifestReader {
  /** The branch as it is now. */
  read(where: ManifestBranch): Promise<{ git: GitObjects; commit: Oid }>;
}
