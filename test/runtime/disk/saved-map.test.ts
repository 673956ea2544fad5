import { expect, it, vi } from 'vitest';
import { z } from 'zod';
import { stateInMemory } from '../../../src/adapters/memory/local-state.ts';
import { savedMap } from '../../../src/runtime/disk/saved.ts';

it('keeps the newest entries across restarts, and those added while the disk failed', async () => {
  const state = stateInMemory();
  const start = () => savedMap(state, 'counts', z.number(), 3);
  const first = start();
  first.entries.set('a', 1).set('b', 2);
  await first.save();

  const second = start();
  vi.spyOn(state, 'load').mockRejectedValueOnce(new Error('The disk is gone.'));
  second.entries.set('c', 3);
  await expect(second.save()).rejects.toThrow('gone');
  second.entries.set('d', 4);
  await second.save();
  expect(Object.fromEntries(await start().load())).toEqual({ b: 2, c: 3, d: 4 });
});
