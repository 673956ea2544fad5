import { createHash } from 'node:crypto';
import type { Edge } from '../../src/core/config/graph.ts';

export type Random = () => number;

/** Park and Miller's generator, so that a run can be repeated. */
export function seeded(seed: string): Random {
  let state = (createHash('sha256').update(seed).digest().readUInt32BE() % 2147483646) + 1;
  return () => ((state = (state * 48271) % 2147483647) - 1) / 2147483646;
}

export function pick<T>(items: readonly T[], random: Random): T {
  return items[Math.floor(random() * items.length)]!;
}

/** Swaps the callees of random pairs of calls, so each service keeps its number of callers and of callees. */
export function shuffled<E extends Edge>(edges: E[], random: Random): E[] {
  const result = edges.map((edge) => ({ ...edge }));
  const isFree = (from: string, to: string): boolean =>
    from !== to && !result.some((edge) => edge.from === from && edge.to === to);
  for (let swap = 0; swap < 20 * result.length; swap++) {
    const [a, b] = [pick(result, random), pick(result, random)];
    if (isFree(a.from, b.to) && isFree(b.from, a.to)) [a.to, b.to] = [b.to, a.to];
  }
  return result;
}
