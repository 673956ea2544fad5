import { dirname } from 'node:path/posix';
import type { Oid } from '../core/api/v1/fields.ts';
import { incidentPathOf, parseProposalPath, recordPath } from '../core/api/v1/paths.ts';
import { changesRules } from '../core/govern/decide.ts';
import type { Incident } from '../core/incident/fold.ts';
import { HANDLED, readTrailer } from '../present/commit.ts';
import { hasCommit } from './git/history.ts';
import { diffCommits, entryAtCommit } from './git/tree.ts';
import type { Snapshot } from './snapshot.ts';

/** Past this many commits by others, reading the whole tree is the quicker way. */
const CHECKPOINT_SEARCH = 2000;

/** The commit that Pullcord's newest commit names as fully handled. */
export async function findCheckpoint({ git, commit: head }: Snapshot): Promise<Oid | undefined> {
  let commit: Oid | undefined = head;
  for (let depth = 0; commit !== undefined && depth < CHECKPOINT_SEARCH; depth++) {
    const { message, parents } = await git.readCommit(commit);
    const handled = readTrailer(message, HANDLED);
    if (handled !== undefined && (await hasCommit(git, handled))) return handled;
    commit = parents[0];
  }
  return undefined;
}

/** A revert that was itself reverted leaves no difference, though its undo may have begun. */
async function reinstatedSince({ git, commit: head }: Snapshot, since?: Oid): Promise<string[]> {
  const paths: string[] = [];
  let commit = since && head;
  for (let depth = 0; commit && commit !== since && depth < CHECKPOINT_SEARCH; depth++) {
    const { message, parents } = await git.readCommit(commit);
    const [parent] = parents;
    if (parent !== undefined && readTrailer(message, HANDLED) === undefined) {
      for (const { path, before } of await diffCommits(git, parent, commit)) {
        if (before || !parseProposalPath(path)) continue;
        const claim = recordPath({ path: dirname(path) }, 'execution');
        if (await entryAtCommit(git, parent, claim)) paths.push(path);
      }
    }
    commit = parent;
  }
  return paths;
}

export interface ChangedSince {
  incidents: Incident[];
  /** Why each of the others that changed cannot be read. */
  damage: string[];
  rules: boolean;
  /** Whether a revert was itself reverted. */
  reinstated: boolean;
}

export async function changedSince(
  snapshot: Snapshot,
  since: Oid | undefined,
): Promise<ChangedSince> {
  const changes = await diffCommits(snapshot.git, since, snapshot.commit);
  const reinstated = await reinstatedSince(snapshot, since);
  const touched = [...changes.map(({ path }) => path), ...reinstated];
  const paths = new Set(touched.flatMap((path) => incidentPathOf(path) ?? []));
  const damage: string[] = [];
  return {
    incidents: await snapshot.readableIncidents(paths, damage),
    damage,
    rules: changes.some(changesRules),
    reinstated: reinstated.length > 0,
  };
}
