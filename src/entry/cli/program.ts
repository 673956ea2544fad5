import { Command } from 'commander';
import { readRelease } from '../../commands/package.ts';
import { addAuditCommand } from './audit.ts';
import { addGraphCommands } from './graph.ts';
import { addIncidentCommands } from './incidents.ts';
import { addInvestigateCommands } from './investigate.ts';
import { addOperateCommands } from './operate.ts';
import { addSetupCommands } from './setup.ts';
import { addStartCommands } from './start.ts';
import { addTryCommands } from './try.ts';

const { version, description } = await readRelease();

export const program = new Command('pullcord')
  .description(description)
  .version(version)
  .option('-C, --directory <dir>', 'work in this folder', '.')
  .addHelpText('after', '\nExample:\n  pullcord demo')
  .showHelpAfterError('(add --help for an example)');
addStartCommands(program);
addSetupCommands(program);
addGraphCommands(program);
addOperateCommands(program);
addIncidentCommands(program);
addInvestigateCommands(program);
addTryCommands(program);
addAuditCommand(program);
