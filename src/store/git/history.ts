import type { Oid } from '../../core/api/v1/fields.ts';
import type { GitObjects } from '../../ports/repository.ts';

/** How a branch got from one tip to another. The lists are newest first. */
export interface Divergence {
  gained: Oid[];
  /** Empty unless history was rewritten. */
  lost: Oid[];
  /** The newest commit that both tips have, if they share one. */
  base: Oid | undefined;
}

const [OLD, NEW, BOTH] = [1, 2, 3];

/**
 * Walks back from both tips until they meet, so it costs what differs and not what history holds.
 * Unlike git, it goes by no commit's time, which is whatever its author's clock said.
 */
export async function divergence(git: GitObjects, from: Oid, to: Oid): Promise<Divergence> {
  const reachedFrom = new Map<Oid, number>();
  const parentsOf = new Map<Oid, Oid[]>();
  const unread = new Set<Oid>();
  function reach(start: Oid, side: number): void {
    const stack = [start];
    for (let oid = stack.pop(); oid !== undefined; oid = stack.pop()) {
      const sides = reachedFrom.get(oid) ?? 0;
      if ((sides | side) === sides) continue;
      reachedFrom.set(oid, sides | side);
      if (sides === 0) unread.add(oid);
      stack.push(...(parentsOf.get(oid) ?? []));
    }
  }
  const only = (side: number): Oid[] =>
    [...reachedFrom].filter(([, sides]) => sides === side).map(([oid]) => oid);

  reach(to, NEW);
  reach(from, OLD);
  for (const oid of unread) {
    if (reachedFrom.get(from) === BOTH) break;
    if ([...unread].every((other) => reachedFrom.get(other) === BOTH)) break;
    const { parents } = await git.readCommit(oid);
    unread.delete(oid);
    parentsOf.set(oid, parents);
    for (const parent of parents) reach(parent, reachedFrom.get(oid) ?? 0);
  }
  const lost = only(OLD);
  const shared = [from, ...lost.flatMap((oid) => parentsOf.get(oid) ?? [])];
  return { gained: only(NEW), lost, base: shared.find((oid) => reachedFrom.get(oid) === BOTH) };
}

export async function isAncestor(git: GitObjects, earlier: Oid, later: Oid): Promise<boolean> {
  return (await divergence(git, earlier, later)).lost.length === 0;
}

export async function hasCommit(git: GitObjects, commit: Oid): Promise<boolean> {
  return (await git.readCommit(commit).catch(() => undefined)) !== undefined;
}
