import { mutex } from '../../core/base/mutex.ts';

/**
 * Items that come while a write is under way share the next one, and so share its wait for the disk.
 * A group grows until its size is `most`. Each caller learns how the write of its own items ended.
 */
export function groupCommit<T>(
  { most, sizeOf }: { most: number; sizeOf: (items: T[]) => number },
  write: (items: T[]) => Promise<void>,
): (items: T[]) => Promise<void> {
  const inTurn = mutex();
  let next: { parts: T[][]; size: number; written: Promise<void> } | undefined;

  return (items) => {
    if (!next || next.size >= most) {
      const parts: T[][] = [];
      const written = inTurn(() => {
        if (next?.parts === parts) next = undefined;
        return write(parts.flat());
      });
      next = { parts, size: 0, written };
    }
    next.parts.push(items);
    next.size += sizeOf(items);
    return next.written;
  };
}
