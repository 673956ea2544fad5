import { afterEach, expect, it, vi } from 'vitest';
import { follow } from '../../../src/adapters/kubernetes/follow.ts';

afterEach(() => vi.restoreAllMocks());

/** How often it lists in the course of nine watches, each of which is cut after `lasting` milliseconds. */
async function listsWhenCutAfter(lasting) {
  let [now, lists, cuts] = [0, 0, 0];
  vi.spyOn(performance, 'now').mockImplementation(() => now);
  const cut = () => ((now += lasting), Promise.reject(new Error('aborted')));
  const api = {
    send: async () => ({ code: 200, body: { metadata: { resourceVersion: '1' }, items: [] } }),
    stream: (_request, _signal, _quiet, take) =>
      take({ [Symbol.asyncIterator]: () => ({ next: cut }) }),
  };
  const ignore = () => undefined;
  await new Promise((done) => {
    const stop = follow(
      api,
      { path: '/api/v1/services', what: 'Services', pause: 0 },
      {
        ...{ listed: ignore, listEnded: ignore, watching: ignore, listing: () => lists++ },
        failed: () => ++cuts === 9 && done(stop()),
      },
    );
  });
  return lists;
}

it('lists again when watches keep failing at once, and not when idle ones are cut', async () => {
  expect([await listsWhenCutAfter(5), await listsWhenCutAfter(30_000)]).toEqual([3, 1]);
});
