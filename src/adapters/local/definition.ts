import { Option } from 'commander';
import type { ForgeDefinition } from '../../ports/forge-definition.ts';

export const local: ForgeDefinition = {
  name: 'local',
  title: 'the local forge',
  description:
    'A bare repository on this disk, for one operator, who reviews pull requests from the terminal.',
  hosted: false,
  variables: {},
  // As git tells an address from a path: by a colon before any slash, unless it follows a drive's letter.
  recognises: ({ remote }) => remote.startsWith('file://') || !/^[^/]{2,}:/.test(remote),

  forServer: async (workspace) => (await import('./access.ts')).serverAccess(workspace),
  forTerminal: async (workspace) => (await import('./access.ts')).terminalAccess(workspace),
  forDoctor: async (workspace) => (await import('./access.ts')).doctorAccess(workspace),

  init: {
    options: [
      new Option(
        '--local',
        'for one operator with no GitHub: pull requests are reviewed from the terminal',
      ).conflicts('owners'),
    ],
    run: async (dir, options) =>
      (await import('./init.ts')).initLocal(dir, await options.currentContext()),
  },
};
