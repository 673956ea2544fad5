import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { defineTool } from '../definition.ts';
import { Runbook } from '../readers.ts';

export const runbooksTool = defineTool({
  name: 'runbooks',
  description: 'The runbooks that best match some words.',
  arguments: WorkloadRef.extend({ search: z.string() }),
  result: z.array(Runbook),
  role: 'background',
  offered: { search: z.string().min(1).max(200).describe('A few words.') },
  permissions: [],
  read: ({ search }, { records, cut }) => records.searchRunbooks(search, cut),
  command: () => 'ls runbooks',
  // The search masks what it finds, since `ask` uses it too.
  prose: [],
  proseArguments: ['search'],
  seeAlso: (found) => found.slice(0, 2).map(({ path }) => ({ label: 'Runbook', name: path })),
});
