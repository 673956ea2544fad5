import { InvalidArgumentError, Option, type Command } from 'commander';
import type { ReportOptions } from '../../commands/report.ts';
import { UserError } from '../../core/base/errors.ts';
import { DAY, parseDuration, type Duration } from '../../core/base/time.ts';
import { forgeOf } from '../forges.ts';
import { contextOf, print, say, subcommand, workspaceOf } from './shared.ts';

const WHICH = "an incident's id, a pull request's number, or a service with an open incident";

const HTML = new Option('--html', 'print one self-contained page').conflicts('json');

function parseSpan(text: string): Duration {
  const span = parseDuration(text);
  if (!span) throw new InvalidArgumentError('Write a duration with its unit, such as 12h or 7d.');
  return span;
}

export function addIncidentCommands(program: Command): void {
  subcommand(
    program,
    'status',
    'List the open incidents, the mode, the kill switch and the sources.',
    'status',
  )
    .option('--json', 'print JSON')
    .action(async (options: { json?: boolean }) => {
      const { runsIn } = await import('../../adapters/system/state-folder.ts');
      const { status } = await import('../../commands/status.ts');
      const runs = await runsIn(await workspaceOf(program));
      print(await status(await contextOf(program), ...runs), options);
    });

  subcommand(
    program,
    'show',
    "Show a pull request and its checks, or an incident's story.",
    'show cart',
  )
    .argument('<incident>', WHICH)
    .option('--json', 'print JSON')
    .addOption(HTML)
    .action(async (name: string, options: { json?: boolean; html?: boolean }) => {
      const context = await contextOf(program);
      const { show, showPage } = await import('../../commands/show.ts');
      if (options.html) say(await showPage(context, name));
      else print(await show(context, name), options);
    });

  subcommand(
    program,
    'report',
    'Sum up how incidents, fixes and predictions have gone.',
    'report --last 7d',
  )
    .addOption(
      new Option('--last <duration>', 'how far back to look')
        .argParser(parseSpan)
        .default(30 * DAY, '30d'),
    )
    .option('-e, --environment <name>', 'only this environment')
    .option('--json', 'print JSON')
    .addOption(HTML)
    .action(async (options: ReportOptions & { json?: boolean }) => {
      const { report } = await import('../../commands/report.ts');
      print(await report(await contextOf(program), options), options);
    });

  const reviews = [
    ['approve', 'Approve a pull request.'],
    ['merge', 'Merge a pull request, which runs its fix.'],
    ['close', 'Close a pull request without running it.'],
    ['revert', 'Revert a merged pull request, which undoes its fix.'],
  ] as const;
  for (const [verb, description] of reviews) {
    subcommand(program, verb, `${description} For the local forge.`, `${verb} 7`)
      .argument('<incident>', WHICH)
      .action(async (name: string) => {
        const { hosted, title } = forgeOf(await workspaceOf(program));
        const context = hosted ? undefined : await contextOf(program);
        if (!context?.reviewer)
          throw new UserError(`This repository is on ${title}, so ${verb} the pull request there.`);
        const actions = await import('../../commands/review.ts');
        say(await actions[verb](context, name, context.reviewer));
      });
  }

  async function send(verb: string, name: string, words: string[]): Promise<void> {
    const context = await contextOf(program);
    const { sendCommand } = await import('../../commands/send-command.ts');
    say(await sendCommand(context, context.board, verb, name, words));
  }
  const plain = {
    retry: 'Diagnose an incident again.',
    ack: 'Say that you are on it, which stops reminders and escalation.',
    resolve: 'Close an incident, whatever its alerts say.',
  };
  for (const [verb, description] of Object.entries(plain)) {
    subcommand(program, verb, description, `${verb} cart`)
      .argument('<incident>', WHICH)
      .action((name: string) => send(verb, name, []));
  }
  subcommand(
    program,
    'mute',
    'Hold back new proposals and routine notifications for a while.',
    'mute cart 2h',
  )
    .argument('<incident>', WHICH)
    .argument('<duration>', 'up to 7d; 0s unmutes')
    .action((name: string, length: string) => send('mute', name, [length]));
  subcommand(
    program,
    'propose',
    'Ask for a pull request for an action that you name.',
    'propose cart scale-up add=3',
  )
    .argument('<incident>', WHICH)
    .argument('<action>', 'an action in the catalog')
    .argument('[parameters...]', 'each as name=number')
    .option(
      '--force <reason>',
      'break glass: pass floors and freezes, given an approval from someone whom policy lists',
    )
    .action((name: string, action: string, parameters: string[], { force }: { force?: string }) =>
      send('propose', name, [
        action,
        ...parameters,
        ...(force === undefined ? [] : ['--force', force]),
      ]),
    );
}
