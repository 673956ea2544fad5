import type { Oid } from '../../../core/api/v1/fields.ts';
import type { GitEdit } from '../../../core/api/v1/step.ts';
import { Refusal } from '../../../core/base/errors.ts';
import { stampName, type Direction } from '../../../core/edit/stamp.ts';
import { endsOf, holds } from '../../../core/edit/swap.ts';
import { readsGit } from '../../../core/kinds/ownership.ts';
import type { Progress } from '../../../core/reconcile/progress.ts';
import type { WriteResult } from '../../../core/reconcile/state.ts';
import type { ManifestRepository } from '../../../ports/manifest-writer.ts';
import { AUTHOR, formatMessage, type Message } from '../../../present/commit.ts';
import { cancelMessage, manifestMessage, type Linked } from '../../../present/linked-pull.ts';
import {
  CANCELLED,
  noteOf,
  UNDO_REFUSED,
  WRITTEN,
  type Executor,
  type StepContext,
} from './executor.ts';
import {
  cancelLinked,
  closeLinked,
  findLinked,
  isPushed,
  linkedHeads,
  mergeLinked,
  openLinked,
} from './linked-pull.ts';
import { editedFiles, push, stampsSince, treeWith, type Pushed } from './manifest-commits.ts';
import { newObjection } from './patched.ts';
import { goneReason, targetOf } from './stamped.ts';

const MAX_PUSHES = 5;

interface Branch extends ManifestRepository {
  head: Oid;
}

async function untilPushed(attempt: () => Promise<WriteResult | 'moved'>): Promise<WriteResult> {
  for (let pushes = 0; pushes < MAX_PUSHES; pushes++) {
    const result = await attempt();
    if (result !== 'moved') return result;
  }
  throw new Error(`The manifest repository moved under ${MAX_PUSHES} pushes in a row.`);
}

/** The same compare and swap, in git: the fast-forward push tests the version, and a trailer is the stamp. */
export function gitExecutor(context: StepContext<GitEdit>): Executor {
  const { step, index, claim, claimedAt, incident, attempt, because } = context;
  const { manifests, cluster, forge, clock, stampCache } = context;
  const linked = (direction: Direction): Linked => ({
    incident,
    attempt: attempt.number,
    step,
    direction,
    stamp: stampName(claim, index, direction),
  });

  async function branchNow(): Promise<Branch> {
    const { repository, branch } = step.manifests;
    const target = await manifests.open({ repository, branch });
    const head = await target.repository.fetch(target.repository.main);
    if (head === undefined)
      throw new Error(`The manifest repository has no ${target.repository.main}.`);
    return { ...target, head };
  }

  async function progressOn(branch: Branch): Promise<Progress> {
    const found = new Map(await stampsSince(branch.repository, branch.head, claimedAt));
    // A person who squashes the linked pull request can drop the trailer, so the forge is asked too.
    const [done, undone] = await Promise.all([
      findLinked(branch, linked('do')),
      findLinked(branch, linked('undo')),
    ]);
    if (done?.merge) found.set(linked('do').stamp, { at: done.merge.at });
    if (undone?.merge) found.set(linked('undo').stamp, { at: undone.merge.at });
    const stamps = await stampCache(context, found);
    return {
      doneAt: stamps.do?.at,
      undoneAt: stamps.undo?.at,
      begun: done?.state === 'open',
      undoBegun: undone
        ? undone.state === 'open'
        : done?.merge !== undefined && (await isPushed(branch, linked('undo'))),
    };
  }

  const kept = { ...linked('undo'), stamp: stampName(claim, index, 'kept') };

  async function isKept({ repository, head }: Branch): Promise<boolean> {
    return (await stampsSince(repository, head, claimedAt)).has(kept.stamp);
  }

  /** Commits `tree` on the branch's head, and tries to push that. */
  async function pushOn(
    { repository, head }: Branch,
    tree: Oid,
    message: Message,
  ): Promise<{ commit: Oid; pushed: Pushed }> {
    const commit = await repository.writeCommit({
      tree,
      parents: [head],
      message: formatMessage(message),
      author: AUTHOR,
      at: clock.now(),
    });
    return { commit, pushed: await push(repository, repository.main, head, commit) };
  }

  async function tryWrite(direction: Direction): Promise<WriteResult | 'moved'> {
    const branch = await branchNow();
    const { doneAt, undoneAt } = await progressOn(branch);
    if (direction === 'do' && undoneAt !== undefined) return CANCELLED;
    if ((direction === 'do' ? doneAt : undoneAt) !== undefined) return WRITTEN;
    // A linked pull request can wait for hours, so the cluster is looked at each time as well.
    const files =
      (await obstacleInCluster(direction)) ??
      (await editedFiles(branch.repository, branch.head, step, direction));
    if (typeof files === 'string') {
      // What looks like someone's change may be this very one, merged by a person a moment ago.
      const since = await progressOn(await branchNow());
      if ((direction === 'do' ? since.doneAt : since.undoneAt) !== undefined) return WRITTEN;
      await closeLinked(branch, linked(direction));
      return { kind: 'changed', reason: files };
    }
    if (await isKept(branch)) return UNDO_REFUSED;
    const pull = await findLinked(branch, linked(direction));
    if (pull) return pull.merge ? WRITTEN : mergeLinked(context, branch, linked(direction), pull);

    const message = manifestMessage({ ...linked(direction), note: await noteOf(context, because) });
    const tree = await treeWith(branch.repository, branch.head, files);
    const { commit, pushed } = await pushOn(branch, tree, message);
    if (!(pushed instanceof Refusal)) return pushed === 'pushed' ? WRITTEN : pushed;
    if (!branch.forge) return { kind: 'denied', reason: pushed.message };
    const approved =
      attempt.execution && (await forge.pull(attempt.execution.pullRequest).catch(() => undefined));
    return openLinked(context, branch, linked(direction), commit, approved?.url);
  }

  async function tryCancel(direction: Direction): Promise<WriteResult | 'moved'> {
    const branch = await branchNow();
    await closeLinked(branch, linked(direction));
    const { doneAt, undoneAt } = await progressOn(branch);
    if (undoneAt !== undefined) return WRITTEN;
    if (direction === 'do' ? doneAt !== undefined : await isKept(branch)) return WRITTEN;
    const { tree } = await branch.repository.readCommit(branch.head);
    const note = await noteOf(context, because);
    const message = cancelMessage({ ...(direction === 'do' ? linked('undo') : kept), note });
    const { commit: empty, pushed: direct } = await pushOn(branch, tree, message);
    // A branch that refuses this commit would refuse a late one too, but not a late pull request.
    const pushed =
      direct instanceof Refusal && branch.forge
        ? await cancelLinked(branch, linked(direction), empty)
        : direct;
    return pushed === 'moved' ? pushed : WRITTEN;
  }

  /** The change was approved against what the cluster ran, too. Its undo may come before it has arrived. */
  async function obstacleInCluster(direction: Direction): Promise<string | undefined> {
    for (const edit of direction === 'do' ? step.shows : []) {
      const object = await targetOf(cluster, edit.target);
      if (!object) return goneReason(edit.target);
      if (!holds(object, edit, edit.before))
        return `the cluster no longer runs what the ${edit.verb} was made against`;
      const objection = await newObjection(cluster, edit, object, 'do', readsGit);
      if (objection !== undefined) return objection;
    }
    return undefined;
  }

  async function obstacle(direction: Direction): Promise<string | undefined> {
    const inCluster = await obstacleInCluster(direction);
    if (inCluster !== undefined) return inCluster;
    const { repository, head } = await branchNow();
    const files = await editedFiles(repository, head, step, direction);
    return typeof files === 'string' ? files : undefined;
  }

  return {
    progress: async () => progressOn(await branchNow()),
    async stamps(all) {
      const { repository, head } = await branchNow();
      // Other operations repositories may write to this branch, and their claims are not on record here.
      return stampsSince(repository, head, claimedAt, all ? '' : incident.id);
    },
    async note() {
      const branch = await branchNow();
      // What waits in a linked pull request, or was squashed from one, has its note on that branch.
      const heads = [
        branch.head,
        ...(await linkedHeads(branch, linked('do'))),
        ...(await linkedHeads(branch, linked('undo'))),
      ];
      for (const head of heads) {
        const stamps = await stampsSince(branch.repository, head, claimedAt);
        const left = stamps.get(linked('undo').stamp)?.note ?? stamps.get(kept.stamp)?.note;
        if (left !== undefined) return left;
      }
      return undefined;
    },
    obstacle,
    async write(direction, { dryRun } = {}) {
      if (!dryRun) return untilPushed(() => tryWrite(direction));
      const reason = await obstacle(direction);
      return reason === undefined ? WRITTEN : { kind: 'changed', reason };
    },
    async cancel(direction) {
      await untilPushed(() => tryCancel(direction));
    },
    async pause() {
      const branch = await branchNow();
      await closeLinked(branch, linked('do'));
      await closeLinked(branch, linked('undo'));
    },
    async readBack(direction) {
      const { repository, head } = await branchNow();
      // A write holds in git for just as long as its opposite could be made.
      const opposite = direction === 'do' ? 'undo' : 'do';
      if (typeof (await editedFiles(repository, head, step, opposite)) === 'string') return 'lost';
      for (const edit of step.shows) {
        const object = await cluster.get(edit.target);
        if (!object || !holds(object, edit, endsOf(edit, direction).to)) return 'syncing';
      }
      return 'holds';
    },
  };
}
