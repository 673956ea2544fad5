import { LRUCache } from 'lru-cache';
import type { Oid } from '../../core/api/v1/fields.ts';
import { UserError } from '../../core/base/errors.ts';
import { toTime } from '../../core/base/time.ts';
import { MAX_BLOB_BYTES, TooLarge, type GitObjects } from '../../ports/repository.ts';
import { cachedObjects } from '../../store/git/cache.ts';
import type { Client } from './client.ts';

/** Reads a repository without a clone, at one request for each object. */
export function remoteObjects({ rest: { git }, repo }: Client): GitObjects {
  // A file is found through its folder, which gives its size.
  const sizes = new LRUCache<Oid, number>({ max: 100_000 });
  return cachedObjects({
    async readBlob(file_sha, maxBytes = MAX_BLOB_BYTES) {
      if ((sizes.get(file_sha) ?? 0) > maxBytes) throw new TooLarge(file_sha, maxBytes);
      const { data } = await git.getBlob({ ...repo, file_sha });
      return Buffer.from(data.content, 'base64').toString('utf8');
    },
    async readTree(tree_sha) {
      const { data } = await git.getTree({ ...repo, tree_sha });
      // What is left out could be the very change that matters.
      if (data.truncated)
        throw new UserError(`GitHub lists only part of the folder ${tree_sha}: it is too large.`);
      for (const { sha, size } of data.tree) if (size) sizes.set(sha, size);
      return data.tree.map(({ path, mode, sha }) => ({ name: path, mode, oid: sha }));
    },
    async readCommit(commit_sha) {
      const { data } = await git.getCommit({ ...repo, commit_sha });
      const { tree, parents, message, author, committer } = data;
      return {
        tree: tree.sha,
        parents: parents.map(({ sha }) => sha),
        message,
        author: { name: author.name, email: author.email },
        at: toTime(committer.date),
      };
    },
  });
}
