import { once } from 'node:events';
import { InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';
import { UserError } from '../../core/base/errors.ts';
import { DAY, SECOND, toTime, type Duration, type Time } from '../../core/base/time.ts';
import type { Filter } from '../../core/govern/audit.ts';
import { DEFAULT_KIND, METRIC_KINDS, type MetricOptions } from '../../core/metrics/bounds.ts';
import { HOSTED } from '../forges.ts';
import { style, type Cli } from './command.ts';

type AuditOptions = Filter & { online?: boolean; csv?: boolean };

function parseAmount(text: string): number {
  const amount = Number(text);
  if (!Number.isFinite(amount) || amount <= 0)
    throw new InvalidArgumentError('Give a number above 0, in the unit of the values.');
  return amount;
}

/** A bare date is that day in UTC, from `intoDay` on. A time must say its zone. */
export function parseTime(text: string, intoDay: Duration): Time {
  if (z.iso.date().safeParse(text).success) return toTime(text) + intoDay;
  if (z.iso.datetime({ offset: true }).safeParse(text).success) return toTime(text);
  throw new InvalidArgumentError('Write a day as 2026-03-10, or a time as 2026-03-10T03:00:00Z.');
}

async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

async function printIds(batches: AsyncIterable<string[]>, json = false): Promise<void> {
  let started = false;
  for await (const ids of batches) {
    await write(
      json ? `${started ? ',' : '['}\n  "${ids.join('",\n  "')}"` : `${ids.join('\n')}\n`,
    );
    started = true;
  }
  if (json) await write(started ? '\n]\n' : '[]\n');
}

function drawProgress(text: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
}

/** The commands that look back: at a log, a metric, or the repository's history. */
export function addAnalysisCommands(cli: Cli): void {
  cli
    .add(
      'patterns <file>',
      "List a log's templates with their counts. Use - for standard input.",
      'patterns /var/log/syslog',
    )
    .option('--assign', 'print one template id for each line instead')
    .answers(async (file: string, { assign, json }: { assign?: boolean; json?: boolean }) => {
      const { assignTemplates, patterns } = await import('../../commands/patterns.ts');
      if (!assign) return patterns(cli.input(file));
      await printIds(assignTemplates(cli.input(file)), json);
      return undefined;
    });

  cli
    .add(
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
    .answers(async (file: string, options: MetricOptions & { series?: string }) => {
      if (options.limit !== undefined && options.kind !== 'saturation')
        throw new UserError('Only a saturation runs out. Leave out --limit, or --kind.');
      const { backtest } = await import('../../commands/backtest/backtest.ts');
      return backtest(cli.input(file), options);
    });

  cli
    .add(
      'audit',
      'Replay history, and name any record that was edited, removed or ungoverned.',
      'audit --online --since 2026-01-01 --csv > approvals.csv',
    )
    .argument('[dir]', 'a full clone of the operations repository', '.')
    .option('--online', `also check each merge and approval against ${HOSTED}`)
    .option('--since <date>', 'report from this day (UTC) or time', (text) => parseTime(text, 0))
    .option('--until <date>', 'report to the end of this day (UTC), or up to this time', (text) =>
      parseTime(text, DAY),
    )
    .option('--service <name>', 'report on this service only')
    .addOption(new Option('--csv', 'print who approved what as CSV').conflicts('json'))
    .answers(async (dir: string, { csv, online, since, until, service }: AuditOptions) => {
      if ((since ?? -Infinity) >= (until ?? Infinity))
        throw new UserError('--since must be before --until.');
      const { auditClone } = await import('../audit.ts');
      const { auditCsv, auditData, describeAudit, describeConclusion } =
        await import('../../present/audit.ts');
      // An audit that is over within a second shows no progress.
      let due = Date.now() + SECOND;
      function progress(what: string, done: number, total: number): void {
        if (Date.now() < due) return;
        due = Date.now() + SECOND / 10;
        drawProgress(`Checked ${done} of ${total} ${what}`);
      }
      const options = { online, since, until, service, progress };
      const audit = await auditClone(cli.path(dir), options).finally(() => drawProgress(''));
      return {
        text: csv ? auditCsv(audit).trimEnd() : describeAudit(audit, style),
        data: auditData(audit),
        warning: csv ? describeConclusion(audit, style) : undefined,
        failed: audit.findings.length > 0,
      };
    });
}
