import { expect, it, vi } from 'vitest';
import { HOUR } from '../../../src/core/base/time.ts';
import { execExecutor } from '../../../src/stages/reconcile/executors/exec.ts';
import { COMMAND, NOW } from '../../core/reconcile/attempts.ts';

it.each([
  ['is stamped as past waiting for', false, 1],
  ['gets no stamp in a dry run (promise 11)', true, 0],
])('a command that nobody saw end %s', async (_name, dryRun, patches) => {
  const cluster = { get: async () => ({ metadata: { uid: COMMAND.target.uid } }), patch: vi.fn() };
  const executor = execExecutor({
    cluster,
    clock: { now: () => NOW + HOUR },
    stampCache: async () => ({ 'do-begun': { at: NOW } }),
    step: { ...COMMAND, timeout: 0 },
    steps: [],
    index: 0,
    claim: 'a'.repeat(40),
  });
  expect(await executor.write('do', { dryRun })).toMatchObject({ kind: 'unknown' });
  expect(cluster.patch).toHaveBeenCalledTimes(patches);
});
