import { existsSync } from 'node:fs';
import { cpus } from 'node:os';
import { join, resolve } from 'node:path';
import { Argument, Command } from 'commander';
import { setting } from '../src/adapters/system/variables.ts';
import { UserError } from '../src/core/base/errors.ts';
import { columns } from '../src/present/style.ts';
import { meetsTarget, type Benchmark, type Figure, type Report } from './benchmark.ts';
import type { ModelRun } from './model.ts';
import { BENCHMARKS } from './registry.ts';

interface Options {
  data?: string;
  model?: string;
  json?: boolean;
  check?: boolean;
}

/** `--data` names the set's own folder, or the one that holds it. */
function dataFolder({ data }: Benchmark, given: string | undefined): string {
  // npm runs a script in the package's root, and says where it was called from.
  const folder = resolve(process.env.INIT_CWD ?? '.', given ?? '.');
  if (!data) return folder;
  if (given === undefined && data.optional) return '';
  if (given === undefined) throw new UserError(`Give --data a copy of ${data.source}.`);
  if (!existsSync(folder)) throw new UserError(`There is no folder at ${folder}.`);
  return existsSync(join(folder, data.folder)) ? join(folder, data.folder) : folder;
}

function figureRow(figure: Figure): string[] {
  const { name, value, digits, target, reference = '' } = figure;
  const show = (number: number): string =>
    number.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits });
  if (!target) return [name, show(value), '', '', reference];
  const goal = 'atLeast' in target ? `≥ ${show(target.atLeast)}` : `≤ ${show(target.atMost)}`;
  return [name, show(value), goal, meetsTarget(figure) ? 'met' : 'MISSED', reference];
}

function describe({ figures, details = [], notes = [] }: Report, machine: string): string {
  const rows = details.map((row) => Object.values(row).map(String));
  return [
    details[0] && columns([Object.keys(details[0]), ...rows]),
    columns([['figure', 'measured', 'target', '', 'reference'], ...figures.map(figureRow)]),
    [...notes, machine].join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

async function modelFor({ takesModel }: Benchmark, named?: string): Promise<ModelRun | undefined> {
  if (named === undefined) return undefined;
  if (!takesModel) throw new UserError('This benchmark asks no model. Leave out --model.');
  const { modelsFrom } = await import('../src/entry/models.ts');
  return (await import('./model.ts')).openModel(named, modelsFrom(setting));
}

async function run(name: string, options: Options): Promise<void> {
  const { benchmark } = await BENCHMARKS[name]!();
  const model = await modelFor(benchmark, options.model);
  const { counts, ...report } = await benchmark.run(
    dataFolder(benchmark, options.data),
    model?.refiner,
  );
  const spent = model?.report();
  if (spent) report.notes = [...(report.notes ?? []), ...spent.notes];
  const machine = `${cpus()[0]?.model.trim() ?? 'Unknown processor'}, Node ${process.version}`;
  const figures = report.figures.map((figure) => ({ ...figure, met: meetsTarget(figure) }));
  console.log(
    options.json
      ? JSON.stringify({ name, machine, ...counts, ...spent?.counts, ...report, figures }, null, 2)
      : `${benchmark.description}\n\n${describe(report, machine)}`,
  );
  if (options.check && !figures.every(({ met }) => met)) process.exitCode = 1;
}

try {
  await new Command('npm run bench --')
    .description('Measure Pullcord, and show each figure beside its target and reference.')
    .addArgument(new Argument('<name>', 'the benchmark').choices(Object.keys(BENCHMARKS)))
    .option('--data <dir>', "the data set's folder, or the one that holds it")
    .option('--model <model>', 'for root-cause and triage: gemini, gemini:NAME or openai:NAME')
    .option('--json', 'print JSON')
    .option('--check', 'exit with 1 if a target is missed')
    .addHelpText('after', '\nExample:\n  npm run bench -- logs --data ../loghub --check')
    .action(run)
    .parseAsync();
} catch (error) {
  console.error(error instanceof UserError ? error.message : error);
  process.exitCode = 1;
}
