import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { UserError } from '../src/core/base/errors.ts';
import { LineAssembler, type Entry } from '../src/core/logs/assemble.ts';
import { TemplateMiner } from '../src/core/logs/miner.ts';
import { mean, median } from '../src/core/metrics/buckets.ts';
import type { Benchmark } from './benchmark.ts';
import { groupingAccuracy } from './scoring.ts';

const DRAIN3_LINES_PER_SECOND = 215_000;
const ROUNDS = 15;

interface Log {
  name: string;
  lines: string[];
  labels: string[];
}

async function readLog(path: string): Promise<Log> {
  const rows = parse<Record<string, string>>(await readFile(path), { columns: true, bom: true });
  if (rows[0]?.Content === undefined || rows[0].EventId === undefined) {
    throw new UserError(`${path} needs the columns Content and EventId.`);
  }
  return {
    name: basename(path).replace(/(\.log)?_structured\.csv$/, ''),
    lines: rows.map((row) => row.Content ?? ''),
    labels: rows.map((row) => row.EventId ?? ''),
  };
}

/** The id that each line is given when it is read, by a miner that starts with nothing. */
function assign(lines: string[]): string[] {
  const [assembler, miner] = [new LineAssembler(), new TemplateMiner()];
  const ids: string[] = [];
  const take = (entry: Entry | undefined): void => {
    if (!entry) return;
    const { id } = miner.add(entry.message);
    for (let line = 0; line < entry.lines; line++) ids.push(id);
  };
  for (const line of lines) take(assembler.push(line));
  take(assembler.flush());
  return ids;
}

/** By CPU time, garbage collection included, so that other work on the machine counts less. */
function linesPerSecond(logs: Log[]): number {
  const before = process.cpuUsage();
  const lines = logs.reduce((sum, log) => sum + assign(log.lines).length, 0);
  const { user, system } = process.cpuUsage(before);
  return lines / ((user + system) / 1e6);
}

export const benchmark: Benchmark = {
  description: 'Log templates: grouping accuracy and speed on Loghub.',
  data: { folder: 'loghub', source: 'github.com/logpai/loghub' },
  async run(data) {
    const files = await readdir(data, { recursive: true });
    const paths = files.filter((file) => file.endsWith('_structured.csv')).sort();
    if (paths.length === 0) throw new UserError(`There is no *_structured.csv under ${data}.`);
    const logs = await Promise.all(paths.map((path) => readLog(join(data, path))));

    const speeds = Array.from({ length: ROUNDS }, () => linesPerSecond(logs));
    const results = logs.map((log) => {
      const ids = assign(log.lines);
      return { ...log, ids, accuracy: groupingAccuracy(ids, log.labels) };
    });
    return {
      details: results.map(({ name, ids, labels, accuracy }) => ({
        log: name,
        lines: ids.length,
        labelled: new Set(labels).size,
        mined: new Set(ids).size,
        accuracy: Number(accuracy.toFixed(3)),
      })),
      figures: [
        {
          name: 'grouping accuracy',
          value: mean(results.map(({ accuracy }) => accuracy)),
          digits: 3,
          target: { atLeast: 0.9 },
          reference: "quoted: Drain3's defaults 0.81, Drain tuned for each log 0.90",
        },
        {
          name: 'lines a CPU second',
          value: median(speeds),
          digits: 0,
          target: { atLeast: 2 * DRAIN3_LINES_PER_SECOND },
          reference: `quoted: Drain3 about ${DRAIN3_LINES_PER_SECOND.toLocaleString('en')}`,
        },
        { name: 'the same, first round', value: speeds[0] ?? NaN, digits: 0 },
      ],
      notes: [
        `Speed is the median of ${ROUNDS} rounds, each with new miners. The first also pays for compiling.`,
        'The references are quoted, not measured in this run, and hold for the logs and machine in docs/performance.md.',
      ],
    };
  },
};
