import { Option, type Command } from 'commander';
import { rbac, type RbacOptions } from '../../commands/rbac.ts';
import { refreshSchemas } from '../../commands/schemas.ts';
import { validate } from '../../commands/validate.ts';
import { STAGES } from '../../stages/stages.ts';
import { rulesFolderOf, print, subcommand } from './shared.ts';

export function addOperateCommands(program: Command): void {
  subcommand(
    program,
    'rbac [dir]',
    'Print the least rights that the catalog and settings need, as roles and bindings.',
    'rbac --account pullcord/pullcord --lease | kubectl apply -f -',
  )
    .option('-e, --environment <name>', 'which environment, when there are several')
    .addOption(
      new Option('--only <stages...>', 'for a process that runs only these').choices(STAGES),
    )
    .option('--lease', 'for replicas that share a Lease')
    .option(
      '--account <NAMESPACE/NAME>',
      'the service account (default: pullcord-ENVIRONMENT, in the control namespace)',
    )
    .addOption(new Option('--values', 'print values for the Helm chart').conflicts('account'))
    .option('--json', 'print JSON')
    .action(async (dir: string | undefined, options: RbacOptions & { json?: boolean }) => {
      print(rbac(await validate(rulesFolderOf(program, dir)), options), options);
    });

  subcommand(
    program,
    'schemas [dir]',
    'Write the JSON Schemas that editors complete the config from. Run it after an upgrade.',
    'schemas ops',
  )
    .option('--json', 'print JSON')
    .action(async (dir: string | undefined, options: { json?: boolean }) => {
      print(await refreshSchemas(rulesFolderOf(program, dir)), options);
    });
}
