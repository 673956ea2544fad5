import { Command } from 'commander';
import { vi } from 'vitest';
import { addGraphCommands } from '../../src/entry/cli/graph.ts';
import { addIncidentCommands } from '../../src/entry/cli/incidents.ts';
import { addSetupCommands } from '../../src/entry/cli/setup.ts';
import { addStartCommands } from '../../src/entry/cli/start.ts';

/** Runs a command in `dir`, in this process, which is seconds quicker than starting one. An error is thrown. */
export async function pullcordIn(dir, ...args) {
  const program = new Command().option('--directory <dir>', '', dir);
  for (const add of [addGraphCommands, addIncidentCommands, addSetupCommands, addStartCommands])
    add(program);
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  try {
    await program.parseAsync(args, { from: 'user' });
    return { code: process.exitCode, stdout: write.mock.calls.map(([text]) => text).join('') };
  } finally {
    write.mockRestore();
    process.exitCode = undefined;
  }
}
