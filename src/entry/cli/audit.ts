import { resolve } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { z } from 'zod';
import { UserError } from '../../core/base/errors.ts';
import { DAY, SECOND, toTime, type Duration, type Time } from '../../core/base/time.ts';
import type { Filter } from '../../core/govern/audit.ts';
import { HOSTED } from '../forges.ts';
import { folderOf, print, style, subcommand } from './shared.ts';

interface Options extends Filter {
  online?: boolean;
  csv?: boolean;
  json?: boolean;
}

/** A bare date is that day in UTC, from `intoDay` on. A time must say its zone. */
function parseTime(text: string, intoDay: Duration): Time {
  if (z.iso.date().safeParse(text).success) return toTime(text) + intoDay;
  if (z.iso.datetime({ offset: true }).safeParse(text).success) return toTime(text);
  throw new InvalidArgumentError('Write a day as 2026-03-10, or a time as 2026-03-10T03:00:00Z.');
}

/** One line on a terminal, and none for an audit that is over within a second. */
function progressLine(): {
  show: (what: string, done: number, total: number) => void;
  end(): void;
} {
  const draw = (text: string): void => {
    if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${text}`);
  };
  let due = Date.now() + SECOND;
  return {
    show(what, done, total) {
      if (Date.now() < due) return;
      due = Date.now() + SECOND / 10;
      draw(`Checked ${done} of ${total} ${what}`);
    },
    end: () => draw(''),
  };
}

export function addAuditCommand(program: Command): void {
  subcommand(
    program,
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
    .option('--json', 'print JSON')
    .action(async (dir: string, { csv, json, ...options }: Options) => {
      if ((options.since ?? -Infinity) >= (options.until ?? Infinity))
        throw new UserError('--since must be before --until.');
      const [{ auditClone }, { auditCsv, auditData, describeAudit, describeVerdict }] =
        await Promise.all([import('../audit.ts'), import('../../present/audit.ts')]);
      const progress = progressLine();
      const audit = await auditClone(resolve(folderOf(program), dir), {
        ...options,
        progress: progress.show,
      }).finally(() => progress.end());

      const text = csv ? auditCsv(audit).trimEnd() : describeAudit(audit, style);
      print({ text, data: auditData(audit), failed: audit.findings.length > 0 }, { json });
      if (csv) console.error(describeVerdict(audit, style));
    });
}
