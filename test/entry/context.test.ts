import { expect, it, onTestFinished, vi } from 'vitest';
import { local } from '../../src/adapters/local/definition.ts';
import { openContext, openReadOnlyContext } from '../../src/entry/context.ts';

it.each([
  ['terminal.git', openContext],
  ['lookout/clone.git', openReadOnlyContext],
])('uses the clone that an existing state folder has at %s', async (path, open) => {
  const forTerminal = vi.spyOn(local, 'forTerminal').mockRejectedValue(new Error('Far enough.'));
  onTestFinished(() => forTerminal.mockRestore());
  const workspace = { dir: '/ops', state: '/state', remote: './origin.git' };
  await expect(open(workspace)).rejects.toThrow('Far enough.');
  expect(forTerminal).toHaveBeenCalledWith(workspace, `/state/${path}`);
});
