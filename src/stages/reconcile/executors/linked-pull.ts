import type { Oid } from '../../../core/api/v1/fields.ts';
import { Refusal } from '../../../core/base/errors.ts';
import { SECOND } from '../../../core/base/time.ts';
import type { WriteResult } from '../../../core/reconcile/state.ts';
import type { PullDetails, PullRequest } from '../../../ports/forge.ts';
import type { ManifestRepository } from '../../../ports/manifest-writer.ts';
import type { GitObjects } from '../../../ports/repository.ts';
import { linkedMessage } from '../../../present/commit-messages.ts';
import { linkedPull, PAUSED, type Linked } from '../../../present/linked-pull.ts';
import type { NewCommit } from '../../../store/records.ts';
import type { View } from '../../../store/store.ts';
import { eventFile } from '../../../store/writes.ts';
import type { Pass } from '../context.ts';
import { CANCELLED, WRITTEN } from './executor.ts';
import { editedFiles, push, treeWith } from './manifest-commits.ts';

// On a protected branch, an edit goes through a pull request under that repository's own rules.

/** A young pull request is looked at often, since its checks may pass at once. */
const POLL = { least: 2 * SECOND, most: 20 * SECOND };

type Pull = PullRequest & PullDetails;

export function branchFor({ stamp }: Pick<Linked, 'stamp'>): string {
  return `pullcord-edit/${stamp}`;
}

/** The edit's pull request, unless there is none or Pullcord itself has closed it. */
export async function findLinked(
  { forge }: ManifestRepository,
  linked: Linked,
): Promise<Pull | undefined> {
  const found = await forge?.pullFrom(branchFor(linked));
  const pull = found && (await forge?.pull(found.number));
  return pull?.state === 'closed' && pull.body.startsWith(PAUSED) ? undefined : pull;
}

export async function closePull({ forge }: ManifestRepository, pull: PullRequest): Promise<void> {
  await forge?.update(pull.number, { body: `${PAUSED}\n\n${pull.body}`, state: 'closed' });
}

export async function closeLinked(target: ManifestRepository, linked: Linked): Promise<void> {
  const pull = await findLinked(target, linked);
  // Its branch stays, since that may hold the commit that cancels the write.
  if (pull?.state === 'open') await closePull(target, pull);
}

/** Puts an empty commit on the edit's branch, so that a replica which had stalled finds it taken. */
export async function cancelLinked(
  target: ManifestRepository,
  linked: Linked,
  empty: Oid,
): Promise<'pushed' | 'moved'> {
  const { repository } = target;
  const ref = `refs/heads/${branchFor(linked)}`;
  const head = await repository.fetch(ref);
  let pushed = await push(repository, ref, head, empty);
  // A rule against force pushes refuses that, and has let the edit's commit in.
  if (pushed instanceof Refusal && head !== undefined) {
    const { tree } = await repository.readCommit(head);
    const onTop = { ...(await repository.readCommit(empty)), tree, parents: [head] };
    pushed = await push(repository, ref, head, await repository.writeCommit(onTop));
  }
  await closeLinked(target, linked);
  // Rules that refuse even that would refuse the edit's push too.
  return pushed === 'moved' ? pushed : 'pushed';
}

async function isCancelled(git: GitObjects, head: Oid | undefined): Promise<boolean> {
  if (head === undefined) return false;
  const { tree, parents } = await git.readCommit(head);
  return parents[0] !== undefined && tree === (await git.readCommit(parents[0])).tree;
}

/** The edit's branch is pushed, so its pull request may open at any moment. */
export async function isPushed(
  { repository }: ManifestRepository,
  linked: Linked,
): Promise<boolean> {
  const head = await repository.fetch(`refs/heads/${branchFor(linked)}`);
  return head !== undefined && !(await isCancelled(repository, head));
}

/** The commits that the edit's branch and its pull request point to, fetched. */
export async function linkedHeads(target: ManifestRepository, linked: Linked): Promise<Oid[]> {
  const { repository, forge } = target;
  if (!forge) return [];
  const pull = await findLinked(target, linked);
  if (pull) await forge.mergeBase(pull);
  const head = await repository.fetch(`refs/heads/${branchFor(linked)}`);
  return [pull?.head, head].filter((commit) => commit !== undefined);
}

export async function openLinked(
  { clock, log }: Pass,
  target: ManifestRepository,
  linked: Linked,
  commit: Oid,
  approved?: string,
): Promise<WriteResult> {
  const { repository, forge } = target;
  const branch = branchFor(linked);
  const ref = `refs/heads/${branch}`;
  const head = await repository.fetch(ref);
  if (await isCancelled(repository, head)) return CANCELLED;
  const pushed = await push(repository, ref, head, commit);
  if (pushed instanceof Refusal)
    return {
      kind: 'denied',
      reason: `the manifest repository's rules let the App push neither to ${repository.main} nor to ${ref}`,
    };
  if (pushed === 'pushed') {
    const pull = await forge?.open({ branch, ...linkedPull(linked, approved) });
    log.info({ incident: linked.incident.id, url: pull?.url }, 'opened a linked pull request');
    const isLate =
      (await findLinked(target, linked))?.merge ??
      (await isCancelled(repository, await repository.fetch(ref)));
    if (pull && isLate) await closePull(target, pull);
  }
  return { kind: 'pending', until: clock.now() + SECOND };
}

/** Anyone who can push to its branch could add to it, so what is merged is checked to be the edit alone. */
async function isOnlyTheEdit(
  { repository, forge }: ManifestRepository,
  pull: Pull,
  { step, direction }: Linked,
): Promise<boolean> {
  const base = (await forge?.mergeBase(pull)) ?? pull.base;
  const files = await editedFiles(repository, base, step, direction);
  return (
    typeof files !== 'string' &&
    (await treeWith(repository, base, files)) === (await repository.readCommit(pull.head)).tree
  );
}

/** People hear of it through the record, as they do of everything else. */
async function recordWait(
  { store, clock }: Pass,
  { incident: { path }, attempt, direction }: Linked,
  url: string,
): Promise<void> {
  const plan = async (view: View): Promise<NewCommit[]> => {
    const incident = await view.incident(path);
    if (!incident || incident.events.some((event) => 'url' in event && event.url === url))
      return [];
    const event = { kind: 'linked', at: clock.now(), attempt, direction, url } as const;
    return [{ message: linkedMessage(incident, event), files: eventFile(incident, event) }];
  };
  if ((await plan(store.latest)).length > 0) await store.write('urgent', plan);
}

export async function mergeLinked(
  pass: Pass,
  target: ManifestRepository,
  linked: Linked,
  pull: Pull,
): Promise<WriteResult> {
  if (pull.state === 'closed')
    return { kind: 'denied', reason: `its linked pull request ${pull.url} was closed` };
  if (!(await isOnlyTheEdit(target, pull, linked))) {
    await closeLinked(target, linked);
    return { kind: 'changed', reason: `someone changed its linked pull request ${pull.url}` };
  }
  if (pull.blocked === true || (await target.forge?.merge(pull)) !== 'merged') {
    await recordWait(pass, linked, pull.url);
    const now = pass.clock.now();
    const delay = Math.min(POLL.most, Math.max(POLL.least, (now - pull.openedAt) / 4));
    return { kind: 'pending', until: now + delay };
  }
  await target.forge?.deleteBranch(pull.branch);
  return WRITTEN;
}
