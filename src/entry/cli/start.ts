import { resolve } from 'node:path';
import { Option, type Command } from 'commander';
import { DEFAULT_PORT } from '../../commands/init.ts';
import { repositoryAround } from '../../commands/shared/folder.ts';
import { parsePort } from '../../commands/shared/options.ts';
import { describeValidity, validate } from '../../commands/validate.ts';
import { UserError } from '../../core/base/errors.ts';
import { STAGES } from '../../stages/stages.ts';
import { FORGES } from '../forges.ts';
import type { RunOptions } from '../run.ts';
import { folderOf, print, rulesFolderOf, say, style, subcommand, workspaceOf } from './shared.ts';

async function confirm(message: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    say(`${message} Yes: there is no terminal to ask on.\n`);
    return true;
  }
  const prompts = await import('@clack/prompts');
  const answer = await prompts.confirm({ message });
  if (prompts.isCancel(answer)) process.exit(130);
  say('');
  return answer;
}

export function addStartCommands(program: Command): void {
  subcommand(
    program,
    'demo',
    'See the whole loop on a simulated shop. Needs no key, cluster or network.',
    'demo --dir ./shop-ops',
  )
    .option('--dir <dir>', "leave a clone of the demo's repository here")
    .action(async ({ dir }: { dir?: string }) => {
      const { demo } = await import('../demo/demo.ts');
      await demo({
        dir: dir === undefined ? undefined : resolve(folderOf(program), dir),
        style,
        say: (text) => say(`${text}\n`),
        confirm,
      });
    });

  const init = subcommand(
    program,
    'init [dir]',
    'Write a new operations repository, in an empty folder or a clone.',
    'init ops --owners @acme/sre',
  )
    .option('--owners <owners...>', 'who reviews changes to the rules, as @user or @org/team')
    .option('--solo', 'for one operator, whose merge is the approval')
    .action(async (dir: string | undefined, options: Record<string, unknown>) => {
      const folder = resolve(folderOf(program), dir ?? '.');
      const around = repositoryAround(folder);
      if (around !== undefined)
        throw new UserError(
          `${folder} is part of the operations repository at ${around}. Choose another folder.`,
        );
      const forge = FORGES.find(({ name }) => options[name]) ?? FORGES[0];
      const currentContext = async (): Promise<string | undefined> =>
        (await import('../../adapters/kubernetes/kubeconfig.ts')).currentContext();
      say(await forge.init.run(folder, { ...options, currentContext }));
    });
  for (const option of FORGES.flatMap((forge) => forge.init.options)) init.addOption(option);

  subcommand(
    program,
    'validate [dir]',
    'Report every mistake in the settings, catalog and policy.',
    'validate ops',
  )
    .option('--json', 'print JSON')
    .action(async (dir: string | undefined, options: { json?: boolean }) => {
      const rules = await validate(rulesFolderOf(program, dir));
      print(describeValidity(rules), options);
    });

  subcommand(
    program,
    'run',
    'Take alerts, propose fixes, and run what is merged.',
    'run --host 0.0.0.0',
  )
    .option('-e, --environment <name>', 'which environment to serve, when there are several')
    .option('--host <address>', 'where to listen for webhooks', '127.0.0.1')
    .option('--port <number>', 'the port for webhooks', parsePort, DEFAULT_PORT)
    .addOption(
      new Option(
        '--only <stages...>',
        'run only these stages, and leave the rest to another process',
      ).choices(STAGES),
    )
    .option('--lease', 'share the work with other replicas, through a Lease in the cluster')
    .action(async (options: RunOptions) => {
      const workspace = await workspaceOf(program);
      const { run } = await import('../run.ts');
      await run(workspace, options);
    });
}
