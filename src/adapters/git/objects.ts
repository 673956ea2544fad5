import git, { Errors, type PromiseFsClient } from 'isomorphic-git';
import { SECOND } from '../../core/base/time.ts';
import { MAX_BLOB_BYTES, MODE, type GitObjects, type Repository } from '../../ports/repository.ts';
import { cachedObjects } from '../../store/git/cache.ts';
import { soundObjectsFs } from './disk.ts';
import { ObjectFiles } from './object-files.ts';
import type { DamagedFile } from './stored.ts';

export interface ObjectStore extends Omit<Repository, 'main' | 'fetch' | 'push'> {
  /** What isomorphic-git needs for any other call on this repository. */
  location(): { fs: PromiseFsClient; gitdir: string };
  whyMissing(oid: string): DamagedFile;
  lacks(oid: string): Promise<boolean>;
}

export const SUBMODULE = '160000';

function typeOf(mode: string): 'tree' | 'commit' | 'blob' {
  return mode === MODE.folder ? 'tree' : mode === SUBMODULE ? 'commit' : 'blob';
}

/** Object-level calls only: there is no index and no work tree, so cost does not grow with history. */
export function openObjects(gitdir: string, { isCopy = false } = {}): ObjectStore {
  const files = new ObjectFiles(gitdir);
  const fs = soundObjectsFs(files, isCopy);
  const location: ObjectStore['location'] = () => ({ fs, gitdir });

  /** isomorphic-git says "not found" whatever went wrong, so the files are asked what did. */
  const explain = (oid: string) => async (error: unknown) => {
    await files.read(oid);
    throw error;
  };

  const reader: GitObjects = {
    async readBlob(oid, maxBytes = MAX_BLOB_BYTES) {
      const object = await files.read(oid, maxBytes);
      if (!object) throw new Errors.NotFoundError(oid);
      if (object.type !== 'blob')
        throw new Errors.ObjectTypeError(oid, object.type as 'tree', 'blob');
      return object.content.toString('utf8');
    },
    async readTree(oid) {
      const { tree } = await git.readTree({ ...location(), oid }).catch(explain(oid));
      return tree.map(({ path, mode, oid }) => ({ name: path, mode, oid }));
    },
    async readCommit(oid) {
      const { tree, parent, message, author, committer } = (
        await git.readCommit({ ...location(), oid }).catch(explain(oid))
      ).commit;
      return {
        tree,
        parents: parent,
        message,
        author: { name: author.name, email: author.email },
        at: committer.timestamp * SECOND,
      };
    },
  };

  return {
    ...cachedObjects(reader),
    location,
    whyMissing: (oid) => files.whyMissing(oid),
    lacks: (oid) => files.lacks(oid),
    writeBlob: (text) => git.writeBlob({ fs, gitdir, blob: Buffer.from(text) }),
    writeTree: (entries) =>
      git.writeTree({
        fs,
        gitdir,
        tree: entries.map(({ name, mode, oid }) => ({ path: name, mode, oid, type: typeOf(mode) })),
      }),
    writeCommit({ tree, parents, message, author, at }) {
      const person = { ...author, timestamp: Math.floor(at / SECOND), timezoneOffset: 0 };
      return git.writeCommit({
        fs,
        gitdir,
        commit: { tree, parent: parents, message, author: person, committer: person },
      });
    },
  };
}
