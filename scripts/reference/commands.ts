import type { EventEmitter } from 'node:events';
import type { Command } from 'commander';
import { program } from '../../src/entry/cli/program.ts';
import { blocks, code, table } from './markdown.ts';

/** Commander keeps the text that follows the help only as a listener. */
function exampleOf(command: Command): string {
  let text = '';
  const write = (part: string): string => (text += part);
  (command as unknown as EventEmitter).emit('afterHelp', { command, write });
  return text.replace('Example:', '').trim();
}

function sectionsOf(command: Command, name: string): string[] {
  const help = command.createHelp();
  const rows = [
    ...command.registeredArguments.map((each) => [each.name(), help.argumentDescription(each)]),
    ...command.options.map((each) => [each.flags, help.optionDescription(each)]),
  ].flatMap(([term = '', meaning]) => (meaning ? [[code(term), meaning]] : []));
  return [
    `## ${code(name)}`,
    command.description(),
    `\`\`\`sh\n# ${help.commandUsage(command)}\n${exampleOf(command)}\n\`\`\``,
    table(['Argument or option', 'Meaning'], rows),
    ...command.commands.flatMap((child) => sectionsOf(child, `${name} ${child.name()}`)),
  ];
}

export function commands(): string {
  return blocks('# Commands', ...sectionsOf(program, program.name()));
}
