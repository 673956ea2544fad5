import { basename, dirname } from 'node:path/posix';
import type { Oid } from '../../core/api/v1/fields.ts';
import {
  BACKGROUND,
  CLAIMS,
  incidentIdOf,
  incidentPathOf,
  OPEN,
  recordPath,
} from '../../core/api/v1/paths.ts';
import type { Time } from '../../core/base/time.ts';
import { tamperingIn } from '../../core/govern/audit.ts';
import type { FileChange } from '../../core/govern/decision.ts';
import type { Attempt } from '../../core/incident/fold.ts';
import type { Repository } from '../../ports/repository.ts';
import { AUTHOR, formatMessage, RESTORED } from '../../present/commit.ts';
import type { Divergence } from '../git/history.ts';
import { changeTree, diffCommits, entryAtCommit, type Files } from '../git/tree.ts';
import { Snapshot } from '../snapshot.ts';

/** Bounds what is read of a history that was rewritten from its root. */
const MAX_COMMITS = 2000;

/** What says that the cluster was changed, and changed back. */
const OF_A_CHANGE = ['execution.yaml', 'outcome.yaml', 'undo.yaml'];

interface Move extends Divergence {
  old: Snapshot;
  next: Snapshot;
}

/** Whether the new history has a file as it was where the two parted. */
async function isUntouched({ next, base }: Move, path: string): Promise<boolean> {
  const then = base === undefined ? undefined : await entryAtCommit(next.git, base, path);
  return then?.oid === (await next.entry(path))?.oid;
}

/**
 * The records that went with the dropped commits. One that a commit removes is left out, since that
 * is how people clear old incidents away, unless it tells of a change and its incident remains.
 */
async function lostRecords(move: Move, changes: FileChange[]): Promise<string[]> {
  const lost: string[] = [];
  for (const { path } of changes.filter((change) => tamperingIn(change) === 'removed')) {
    const incident = incidentPathOf(path);
    const opening = `${incident ?? ''}/incident.yaml`;
    const remains = (await move.next.entry(opening)) !== undefined;
    // The later records of an incident that was cleared away would be a folder that cannot be read.
    if (!remains && !(await isUntouched(move, opening))) continue;
    const isLost =
      (await isUntouched(move, path)) || (remains && OF_A_CHANGE.includes(basename(path)));
    // A folder that cannot be read was no record, and may have been dropped for that reason.
    if (isLost && (!incident || (await move.old.readableIncidents([incident])).length > 0))
      lost.push(path);
  }
  return lost;
}

/**
 * A claimed proposal goes back to how it was, since its absence asks for an undo and a force push
 * is no request for one. A revert in the new history stands.
 */
async function isProposalLost(move: Move, attempt: Attempt): Promise<boolean> {
  const path = recordPath(attempt, 'proposal');
  if (!(await isUntouched(move, path))) return false;
  for (const commit of attempt.merged ? move.gained.slice(0, MAX_COMMITS) : [])
    if (await entryAtCommit(move.next.git, commit, path)) return false;
  return true;
}

/** The proposals and pointers that go with those records. */
async function companions(move: Move, changes: FileChange[], lost: string[]): Promise<string[]> {
  const folders = new Set(lost.map(dirname));
  const incidents = new Set(lost.flatMap((path) => incidentPathOf(path) ?? []));
  const paths: string[] = [];
  for (const { id, attempts } of await move.old.readableIncidents(incidents)) {
    for (const attempt of attempts) {
      if (!attempt.execution || !folders.has(attempt.path)) continue;
      paths.push(`${CLAIMS}/${id}.${attempt.number}`);
      if (await isProposalLost(move, attempt)) paths.push(recordPath(attempt, 'proposal'));
    }
  }
  for (const { path } of changes)
    if ([OPEN, BACKGROUND].includes(dirname(path)) && (await isUntouched(move, path)))
      paths.push(path);
  const changed = new Set(changes.map(({ path }) => path));
  return paths.filter((path) => changed.has(path));
}

/** Anything else in a dropped commit may be the very reason for the force push, as a secret is. */
async function heldOnlyRecords({ old: { git }, lost, base }: Move): Promise<boolean> {
  if (base === undefined || lost.length === 0 || lost.length > MAX_COMMITS) return false;
  for (const commit of lost) {
    const [parent] = (await git.readCommit(commit)).parents;
    const changes = await diffCommits(git, parent, commit);
    if (changes.some(({ path }) => !path.startsWith('incidents/'))) return false;
  }
  return true;
}

/**
 * Commits on `to` that put back what was lost since `from`, if anything was. Any one of them will
 * do. The first may be a merge of the dropped commits, so that the audit finds each record in the
 * commit that added it. A forge that has thrown those away takes only the last.
 */
export async function restoringCommits(
  repository: Repository,
  { from, to, ...divergence }: Divergence & { from: Oid; to: Oid },
  at: Time,
): Promise<Oid[]> {
  const [old, next] = [new Snapshot(repository, from), new Snapshot(repository, to)];
  const move = { ...divergence, old, next };
  const changes = await diffCommits(repository, from, to);
  const lost = await lostRecords(move, changes);
  if (lost.length === 0) return [];

  const files: Files = {};
  for (const path of [...lost, ...(await companions(move, changes, lost))])
    files[path] = (await old.entry(path)) ?? null;
  const ids = [...new Set(lost.flatMap((path) => incidentPathOf(path) ?? []))].map(incidentIdOf);
  const [first = 'past changes'] = ids;
  const whose = ids.length > 1 ? `${first} and ${ids.length - 1} more` : first;
  const cause = move.lost.length > 0 ? 'a force push dropped' : 'a commit removed';
  const commit = {
    tree: await changeTree(repository, await next.tree(), files),
    message: formatMessage({
      subject: `Put back records of ${whose} that ${cause}`,
      body: lost.slice(0, 50),
      trailers: { [RESTORED]: from },
    }),
    author: AUTHOR,
    at,
  };
  const choices = (await heldOnlyRecords(move)) ? [[to, from], [to]] : [[to]];
  return Promise.all(choices.map((parents) => repository.writeCommit({ ...commit, parents })));
}
