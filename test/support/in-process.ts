import { vi } from 'vitest';
import { createProgram } from '../../src/entry/cli/program.ts';

/** Runs a command in `dir`, in this process, which is seconds quicker than starting one. An error is thrown. */
export async function pullcordIn(dir, ...args) {
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    await createProgram().parseAsync(['-C', dir, ...args], { from: 'user' });
    return { code: process.exitCode, stdout: write.mock.calls.map(([text]) => text).join('') };
  } finally {
    write.mockRestore();
    process.exitCode = undefined;
  }
}
