import { expect, it, vi } from 'vitest';
import { readAnswer } from '../../../../src/adapters/system/http/read-answer.ts';

it('stops reading an answer that never ends at its limit', async () => {
  const cancel = vi.fn();
  const pull = (stream) => stream.enqueue(new Uint8Array(300_000));
  await expect(readAnswer(new ReadableStream({ pull, cancel }), 1)).rejects.toThrow('than 1 MiB');
  expect(cancel).toHaveBeenCalledOnce();
  expect(await readAnswer(new Response('Très lent').body, 1)).toBe('Très lent');
});
