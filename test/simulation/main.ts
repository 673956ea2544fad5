import { Command, InvalidArgumentError } from 'commander';
import { Result, Undo } from '../../src/core/api/v1/execution.ts';
import { EXERCISED } from './oracle.ts';
import { ENDINGS, KEPT } from './progress.ts';
import { FAULTS, hasPerson, simulate } from './simulate.ts';

/** With fewer seeds than this, a rare outcome can be missing by chance. */
const ENOUGH_TO_COVER = 300;

/** Of the runs with a person, at least this share must end with a fix that was owed, merged and worked. */
const LEAST_KEPT = 0.4;

function whole(text) {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('Give a whole number from 1.');
  return Number(text);
}

const options = new Command('npm run simulate --')
  .description(
    'Runs the production stages under faults, and checks the promises of docs/safety.md.',
  )
  .option('--seeds <count>', 'how many seeds to run', whole, ENOUGH_TO_COVER)
  .option('--from <seed>', 'the first of them', whole, 1)
  .option('--seed <seed>', 'run this seed alone', whole)
  .option('--person', 'run only those of the seeds that have a person at work')
  .option('--trace', 'print what happened, in order')
  .option('--json', 'print the report as JSON')
  .addHelpText('after', '\nExample:\n  npm run simulate -- --seed 17 --trace')
  .parse()
  .opts();

const [from, seeds] = options.seed ? [options.seed, 1] : [options.from, options.seeds];
const counts = Object.fromEntries(
  [
    ...FAULTS.map((fault) => `fault ${fault}`),
    ...EXERCISED,
    ...ENDINGS,
    ...Result.known.map((result) => `outcome ${result}`),
    ...Undo.shape.result.known.map((result) => `undo ${result}`),
  ].map((name) => [name, 0]),
);
const failures = [];
const chosen = Array.from({ length: seeds }, (_, index) => from + index).filter(
  (seed) => !options.person || hasPerson(seed),
);

for (const [index, seed] of chosen.entries()) {
  const run = await simulate(seed);
  for (const [name, count] of run.counts) counts[name] = (counts[name] ?? 0) + count;
  if (options.trace) console.error(run.trace.join('\n'));
  if (run.violations.length > 0) {
    failures.push({ seed, violations: run.violations });
    console.error(`Seed ${seed} broke ${run.violations[0]}`);
  }
  const done = index + 1;
  if (done % 500 === 0) console.error(`${done} seeds run, ${failures.length} failed`);
}

const isEnough = seeds >= ENOUGH_TO_COVER;
const never = Object.keys(counts).filter((name) => isEnough && !options.person && !counts[name]);
const [kept, withPerson] = [counts[KEPT], chosen.filter(hasPerson).length];
const isSeldom = isEnough && kept < LEAST_KEPT * withPerson;
const { user, system } = process.cpuUsage();
const cpuSeconds = Math.round((user + system) / 1e5) / 10;
if (options.json) {
  console.log(
    JSON.stringify(
      { from, seeds: chosen.length, cpuSeconds, counts, never, isSeldom, failures },
      null,
      2,
    ),
  );
} else {
  for (const [name, count] of Object.entries(counts))
    if (count > 0 || seeds > 1) console.log(`${String(count).padStart(7)}  ${name}`);
  console.log(
    `${chosen.length} seeds from ${from}, in ${cpuSeconds} s of CPU: ${failures.length} failed.`,
  );
  if (never.length > 0) console.log(`These never occurred: ${never.join('; ')}.`);
  if (isSeldom) console.log(`Only ${kept} of ${withPerson} runs with a person tested progress.`);
  if (failures.length > 0 && !options.trace)
    console.log(`To see why: npm run simulate -- --seed ${failures[0].seed} --trace`);
}
process.exitCode = failures.length + never.length > 0 || isSeldom ? 1 : 0;
