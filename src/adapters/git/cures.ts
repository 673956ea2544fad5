import { Errors } from 'isomorphic-git';
import type { ObjectStore } from './objects.ts';
import { DamagedFile } from './stored.ts';

// A repository on this disk is no copy of a forge's, so only a person can put it right.

function cureFor(gitdir: string, path: string): string {
  const [own, pack] = [`git --git-dir="${gitdir}"`, path.replace(/\.(idx|pack)$/, '')];
  if (path.endsWith('.idx'))
    return `Make it again from its pack: rm -f "${path}" && ${own} index-pack "${pack}.pack"`;
  const fromClone = `git pack-objects --all --stdout </dev/null | ${own} unpack-objects`;
  // Git takes in no object that it believes it has.
  const setAside = path.endsWith('.pack')
    ? `rm -f "${pack}.idx"; mv "${path}" "${path}.damaged"; ${own} unpack-objects -r <"${path}.damaged";`
    : `rm -f "${path}";`;
  return `Restore it from a backup, or run this in another clone that is up to date: ${setAside} ${fromClone}`;
}

/** Every failure to read names the file at fault, and the way to repair it. */
export function namingCures(objects: ObjectStore): ObjectStore {
  const explain =
    (oid: string) =>
    (error: unknown): never => {
      const fault = error instanceof Errors.NotFoundError ? objects.whyMissing(oid) : error;
      if (!(fault instanceof DamagedFile)) throw error;
      const cure = cureFor(objects.location().gitdir, fault.path);
      // Not a `UserError`, which would end a start. Alerts are still taken until it is repaired.
      throw new Error(`${fault.message}. ${cure}`, { cause: fault });
    };
  return {
    ...objects,
    readBlob: (oid, maxBytes) => objects.readBlob(oid, maxBytes).catch(explain(oid)),
    readTree: (oid) => objects.readTree(oid).catch(explain(oid)),
    readCommit: (oid) => objects.readCommit(oid).catch(explain(oid)),
  };
}
