import { readRelease } from '../../commands/package.ts';
import { addAnalysisCommands } from './analysis.ts';
import { Cli } from './command.ts';
import { addIncidentCommands } from './incidents.ts';
import { addOperatingCommands } from './operating.ts';

const { version, description } = await readRelease();

export function createProgram(): Cli {
  const program = new Cli('pullcord')
    .description(description)
    .version(version)
    .option('-C, --directory <dir>', 'work in this folder', '.')
    .addHelpText('after', '\nExample:\n  pullcord demo')
    .showHelpAfterError('(add --help for an example)');
  for (const add of [addOperatingCommands, addIncidentCommands, addAnalysisCommands]) add(program);
  return program;
}

export const program = createProgram();
