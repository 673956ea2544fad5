import { once } from 'node:events';
import { resolve } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Answer } from '../../commands/shared/context.ts';
import { METRIC_KINDS } from '../../core/api/v1/workload.ts';
import { UserError } from '../../core/base/errors.ts';
import { DEFAULT_KIND, type MetricOptions } from '../../core/metrics/bounds.ts';
import { folderOf, print, subcommand } from './shared.ts';

function parseAmount(text: string): number {
  const amount = Number(text);
  if (!Number.isFinite(amount) || amount <= 0)
    throw new InvalidArgumentError('Give a number above 0, in the unit of the values.');
  return amount;
}

function report(answer: Answer & { warning?: string }, options: { json?: boolean }): void {
  print(answer, options);
  if (answer.warning) console.error(answer.warning);
}

async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

async function printIds(batches: AsyncIterable<string[]>, json: boolean): Promise<void> {
  let started = false;
  for await (const ids of batches) {
    await write(
      json ? `${started ? ',' : '['}\n  "${ids.join('",\n  "')}"` : `${ids.join('\n')}\n`,
    );
    started = true;
  }
  if (json) await write(started ? '\n]\n' : '[]\n');
}

/** The commands that try the detectors on a file. They need no repository. */
export function addTryCommands(program: Command): void {
  const pathOf = (file: string): string => (file === '-' ? file : resolve(folderOf(program), file));

  subcommand(
    program,
    'patterns <file>',
    "List a log's templates with their counts. Use - for standard input.",
    'patterns /var/log/syslog',
  )
    .option('--assign', 'print one template id for each line instead')
    .option('--json', 'print JSON')
    .action(async (file: string, options: { assign?: boolean; json?: boolean }) => {
      const { assignTemplates, patterns } = await import('../../commands/patterns.ts');
      if (options.assign) await printIds(assignTemplates(pathOf(file)), options.json ?? false);
      else report(await patterns(pathOf(file)), options);
    });

  subcommand(
    program,
    'backtest <file>',
    'Show where a metric would have raised, from CSV such as Grafana exports.',
    'backtest latency.csv --kind latency',
  )
    .addOption(
      new Option('--kind <kind>', 'what it measures').choices(METRIC_KINDS).default(DEFAULT_KIND),
    )
    .option('--series <name>', 'which one to read, where the file has several')
    .option('--limit <number>', 'where a saturation runs out (default: 1 or 100)', parseAmount)
    .option('--min-change <number>', 'the least change that matters', parseAmount)
    .option('--json', 'print JSON')
    .action(async (file: string, options: MetricOptions & { json?: boolean; series?: string }) => {
      if (options.limit !== undefined && options.kind !== 'saturation')
        throw new UserError('Only a saturation runs out. Leave out --limit, or --kind.');
      const { backtest } = await import('../../commands/backtest/backtest.ts');
      report(await backtest(pathOf(file), options), options);
    });
}
