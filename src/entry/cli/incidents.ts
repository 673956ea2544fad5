import { InvalidArgumentError, Option } from 'commander';
import type { ChangesOptions } from '../../commands/changes.ts';
import type { DiagnoseOptions } from '../../commands/diagnose/diagnose.ts';
import type { ReportOptions } from '../../commands/report.ts';
import type { ReadOnlyContext } from '../../commands/shared/read-only-context.ts';
import type { StatusOptions } from '../../commands/status.ts';
import { UserError } from '../../core/base/errors.ts';
import { DAY, parseDuration, SECOND, type Duration, type Time } from '../../core/base/time.ts';
import type { Reviewer } from '../../ports/forge.ts';
import type { TerminalContext } from '../context.ts';
import { forgeOf } from '../forges.ts';
import { parseTime } from './analysis.ts';
import { confirm, say, style, type Cli } from './command.ts';

const WHICH = "an incident's id, a pull request's number, or a service with an open incident";

const HTML = new Option('--html', 'print one self-contained page').conflicts('json');

const ENVIRONMENT = ['--environment <name>', 'needed when there are several'] as const;

/** Limit: On GitHub, `propose` and a mute for planned work wait this long for Pullcord's reply. */
const REPLY_WITHIN = 45 * SECOND;

interface InEnvironment {
  environment?: string;
}

type Diagnose = InEnvironment & DiagnoseOptions & { replay?: string };

function parseSpan(text: string): Duration {
  const span = parseDuration(text);
  if (!span) throw new InvalidArgumentError('Write a duration with its unit, such as 12h or 7d.');
  return span;
}

function parseSince(text: string): Time {
  if (/^\d{4}-/.test(text)) return parseTime(text, 0);
  return Date.now() - parseSpan(text);
}

function parseLimit(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.');
  return Number(text);
}

/** The commands for whoever is on call. */
export function addIncidentCommands(cli: Cli): void {
  const context = async (): Promise<TerminalContext> =>
    (await import('../context.ts')).openContext(await cli.workspace(), style);
  const readOnly = async ({ environment }: InEnvironment): Promise<ReadOnlyContext> =>
    (await import('../context.ts')).openReadOnlyContext(await cli.workspace(), environment);

  cli
    .add(
      'status',
      'List the open incidents, the mode, the kill switch and the sources.',
      'status --all --service cart',
    )
    .option('--all', 'list closed incidents too, newest first')
    .option('--service <name>', 'only the incidents on this service')
    .option('--limit <number>', 'how many closed incidents to list', parseLimit, 50)
    .answers(async (options: StatusOptions) => {
      const { runsIn } = await import('../../adapters/system/state-folder.ts');
      const { status } = await import('../../commands/status.ts');
      const runs = await runsIn(await cli.workspace());
      return status({ ...(await context()), ...options }, ...runs);
    });

  cli
    .add('show', "Show a pull request and its checks, or an incident's story.", 'show cart')
    .argument('<incident>', WHICH)
    .answers(async (name: string, { html }: { html?: boolean }) => {
      const { show, showPage } = await import('../../commands/show.ts');
      return html ? { text: await showPage(await context(), name) } : show(await context(), name);
    })
    .addOption(HTML);

  cli
    .add(
      'changes',
      'List what changed in the cluster, with who, when and the diff.',
      'changes cart --since 3h',
    )
    .argument('[service]', 'only what reaches this one, by its name or as NAMESPACE/KIND/NAME')
    .addOption(
      new Option('--since <when>', 'a duration ago, or a day (UTC) or time')
        .argParser(parseSince)
        .default(Date.now() - DAY, '24h'),
    )
    .option('--limit <number>', 'how many to show', parseLimit, 50)
    .option('--reveal', 'show the values that records leave out, except recognised secrets')
    .option(...ENVIRONMENT)
    .answers(async (service: string | undefined, options: InEnvironment & ChangesOptions) => {
      const { openJournalContext } = await import('../changes.ts');
      const { changes } = await import('../../commands/changes.ts');
      const opened = await openJournalContext(await cli.workspace(), options.environment);
      return changes(opened, { ...options, service }, style);
    });

  cli
    .add('report', 'Sum up how incidents, fixes and predictions have gone.', 'report --last 7d')
    .addOption(
      new Option('--last <duration>', 'how far back to look')
        .argParser(parseSpan)
        .default(30 * DAY, '30d'),
    )
    .option('-e, --environment <name>', 'only this environment')
    .option('--service <name>', 'only the incidents on this service')
    .answers(async (options: ReportOptions) =>
      (await import('../../commands/report.ts')).report(await context(), options),
    )
    .addOption(HTML);

  const reviews = [
    ['approve', 'Approve a pull request.'],
    ['merge', 'Merge a pull request, which runs its fix.'],
    ['close', 'Close a pull request without running it.'],
  ] as const;
  async function reviewing(verb: string): Promise<TerminalContext & { reviewer: Reviewer }> {
    const { hosted, title } = forgeOf(await cli.workspace());
    const opened = hosted ? undefined : await context();
    if (!opened?.reviewer)
      throw new UserError(`This repository is on ${title}, so ${verb} the pull request there.`);
    return { ...opened, reviewer: opened.reviewer };
  }
  for (const [verb, description] of reviews) {
    cli
      .add(verb, `${description} For the local forge.`, `${verb} 7`)
      .argument('<incident>', WHICH)
      .action(async (name: string) => {
        const opened = await reviewing(verb);
        say(await (await import('../../commands/review.ts'))[verb](opened, name, opened.reviewer));
      });
  }

  cli
    .add(
      'revert',
      'Revert a merged pull request, which undoes its fix. It first says what that brings back. For the local forge.',
      'revert 7',
    )
    .argument('<incident>', WHICH)
    .option('--dry-run', 'only say what it would bring back')
    .action(async (name: string, { dryRun }: { dryRun?: true }) => {
      const opened = await reviewing('revert');
      const { describeRevert, revert } = await import('../../commands/review.ts');
      say(`${await describeRevert(opened, name)}\n`);
      const agreed = !dryRun && (await confirm('Revert it?'));
      say(agreed ? await revert(opened, name) : 'Nothing was reverted.');
    });

  /** Whatever follows the incident is sent as the command's words. */
  const sender = (verb: string, description: string, example = '', which = WHICH): Cli =>
    cli
      .add(verb, description, `${verb} cart${example}`)
      .argument('<incident>', which)
      .option(...ENVIRONMENT)
      .action(async function (this: Cli, name: string) {
        const { environment, ...options } = this.opts<Record<string, string>>();
        const flags = Object.entries(options).flatMap(([flag, value]) => [`--${flag}`, value]);
        const { sendCommand } = await import('../../commands/send-command.ts');
        const { sourcesIn } = await import('../context.ts');
        const opened = await context();
        const sourcesOf = sourcesIn(await cli.workspace());
        const sending = { ...opened, environment, sourcesOf, patience: REPLY_WITHIN };
        say(
          await sendCommand(sending, opened.board, verb, name, [...this.args.slice(1), ...flags]),
        );
      });
  sender('retry', 'Diagnose an incident again.');
  sender('ack', 'Say that you are on it, which stops reminders and escalation.');
  sender('resolve', 'Close an incident, whatever its alerts say.');
  sender(
    'mute',
    "Hold back proposals and routine notifications, for an incident's cause or for planned work.",
    ' 2h',
    `${WHICH}; for planned work, service/NAME, namespace/NAME, environment/NAME or any other service`,
  )
    .argument('<duration>', 'up to 7d; 0s unmutes')
    .option('--from <when>', 'a later start: 3h from now, or a time with its zone')
    .option('--reason <text>', 'why, for whoever reads it later');
  sender(
    'propose',
    'Ask for a pull request for an action that you name, with or without an incident.',
    ' scale-up add=3',
    "a service, by its name or as NAMESPACE/KIND/NAME, an incident's id or a pull request's number",
  )
    .argument('<action>', 'an action in the catalog')
    .argument(
      '[parameters...]',
      'each as name=number; a rollback also takes revision=NUMBER, and a restore change=ID',
    )
    .option(
      '--force <reason>',
      'break glass: pass freezes and the usual approvers, given an approval from someone whom policy lists',
    );

  cli
    .add(
      'diagnose',
      'Investigate a service now, and change nothing.',
      'diagnose cart --show-trace --save cart.yaml',
    )
    .argument('[service]', "a service's name, or the id of its open incident")
    .option(...ENVIRONMENT)
    .option('--show-trace', 'show each call, and each reply of the model')
    .option('--no-model', 'use the built-in reasoner alone')
    .option('--save <file>', 'keep its inputs in a file')
    .addOption(
      new Option(
        '--replay <file>',
        'run it again from a saved file, with no cluster, repository or model',
      ).conflicts(['save', 'environment']),
    )
    .answers(async (name: string | undefined, options: Diagnose) => {
      const { diagnoseNow, replay } = await import('../../commands/diagnose/diagnose.ts');
      if (options.replay !== undefined)
        return replay(cli.path(options.replay), name, options, style);
      if (name === undefined) throw new UserError('Name a service, as in: pullcord diagnose cart');
      const save = options.save === undefined ? undefined : cli.path(options.save);
      return diagnoseNow(await readOnly(options), name, { ...options, save }, style);
    });

  cli
    .add(
      'ask',
      'Answer a question, with citations that code has checked.',
      'ask "why is cart failing?"',
    )
    .argument('<question...>')
    .option(...ENVIRONMENT)
    .answers(async (words: string[], options: InEnvironment) => {
      const { ask } = await import('../../commands/ask/ask.ts');
      return ask(await readOnly(options), words.join(' '), style);
    });

  cli
    .add(
      'mcp',
      'Serve the read-only tools and the incident records to another agent, over stdio.',
      'mcp --environment production',
    )
    .option(...ENVIRONMENT)
    .action(async ({ environment }: InEnvironment) => {
      const { serveMcp } = await import('../mcp.ts');
      await serveMcp(await cli.workspace(), environment, cli.version() ?? '');
    });
}
