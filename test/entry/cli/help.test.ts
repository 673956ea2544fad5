import { expect, it } from 'vitest';
import { program } from '../../../src/entry/cli/program.ts';

function walk(command, path = command.name()) {
  const below = command.commands.flatMap((each) => walk(each, `${path} ${each.name()}`));
  return [[path, command], ...below];
}

it.each(walk(program))('%s --help has an example, with options that exist', (path, command) => {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  const examples = help.split(/^Examples?:$/m)[1] ?? '';
  expect(examples).toContain(`  ${path}`);

  const known = [...command.options, ...program.options].flatMap((flag) => [flag.long, flag.short]);
  const used = examples.split('\n').flatMap(
    (line) =>
      line
        .split(path)[1]
        ?.split(' | ')[0]
        .match(/(?<= )--?[a-z][\w-]*/g) ?? [],
  );
  expect(used.filter((flag) => !known.includes(flag))).toEqual([]);
});
