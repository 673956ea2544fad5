#!/usr/bin/env node
import { setting } from '../adapters/system/variables.ts';
import { messageOf } from '../core/base/errors.ts';
import { program } from './cli/program.ts';

// A reader such as `head` may leave before everything is printed.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  process.exit();
});

program.hook('preAction', async () => (await import('./proxies.ts')).useProxies());

try {
  await program.parseAsync();
} catch (error) {
  console.error(setting('PULLCORD_DEBUG') === undefined ? messageOf(error) : error);
  process.exitCode = 1;
}
