import { resolve } from 'node:path';
import { Option, type Command } from 'commander';
import type { DiagnoseOptions } from '../../commands/diagnose/diagnose.ts';
import type { ReadOnlyContext } from '../../commands/shared/read-only-context.ts';
import { UserError } from '../../core/base/errors.ts';
import { folderOf, print, style, subcommand, workspaceOf } from './shared.ts';

interface Options {
  environment?: string;
  json?: boolean;
}

const ENVIRONMENT = ['--environment <name>', 'needed when there are several'] as const;

/** The commands that look, and change nothing. */
export function addInvestigateCommands(program: Command): void {
  async function readOnlyContextOf({ environment }: Options): Promise<ReadOnlyContext> {
    const workspace = await workspaceOf(program);
    return (await import('../read-only-context.ts')).openReadOnlyContext(workspace, environment);
  }

  subcommand(
    program,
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
    .option('--json', 'print JSON')
    .action(
      async (
        name: string | undefined,
        options: Options & DiagnoseOptions & { replay?: string },
      ) => {
        const pathOf = (file: string): string => resolve(folderOf(program), file);
        const { diagnoseNow, replay } = await import('../../commands/diagnose/diagnose.ts');
        if (options.replay !== undefined) {
          print(await replay(pathOf(options.replay), name, options, style), options);
          return;
        }
        if (name === undefined)
          throw new UserError('Name a service, as in: pullcord diagnose cart');
        const save = options.save === undefined ? undefined : pathOf(options.save);
        print(
          await diagnoseNow(await readOnlyContextOf(options), name, { ...options, save }, style),
          options,
        );
      },
    );

  subcommand(
    program,
    'ask',
    'Answer a question, with citations that code has checked.',
    'ask "why is cart failing?"',
  )
    .argument('<question...>')
    .option(...ENVIRONMENT)
    .option('--json', 'print JSON')
    .action(async (words: string[], options: Options) => {
      const { ask } = await import('../../commands/ask/ask.ts');
      print(await ask(await readOnlyContextOf(options), words.join(' '), style), options);
    });

  subcommand(
    program,
    'mcp',
    'Serve the read-only tools and the incident records to another agent, over stdio.',
    'mcp --environment production',
  )
    .option(...ENVIRONMENT)
    .action(async ({ environment }: Options) => {
      const workspace = await workspaceOf(program);
      const { serveMcp } = await import('../mcp.ts');
      await serveMcp(workspace, environment, program.version() ?? '');
    });
}
