import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import { replay } from '../src/commands/backtest/backtest.ts';
import { readSeries } from '../src/commands/backtest/series.ts';
import { UserError } from '../src/core/base/errors.ts';
import { DEFAULT_KIND } from '../src/core/metrics/bounds.ts';
import type { Benchmark } from './benchmark.ts';
import { nabScore, scoreFile, type NabResult, type Window } from './scoring.ts';

const Labels = z.record(z.string(), z.array(z.tuple([z.string(), z.string()])));

async function measure(path: string, spans: [string, string][]): Promise<NabResult> {
  const times: number[] = [];
  for await (const { time } of readSeries(path)) times.push(time);
  const timeOf = (text: string): number => Date.parse(`${text.replace(' ', 'T')}Z`);
  const windows = spans.map(([from, to]): Window => [
    times.findIndex((time) => time >= timeOf(from)),
    times.findLastIndex((time) => time <= timeOf(to)),
  ]);
  const { raised } = await replay(readSeries(path), { kind: DEFAULT_KIND });
  const rows = raised.map(({ row }) => row);
  return scoreFile(times.length, windows, rows);
}

export const benchmark: Benchmark = {
  description: 'Golden signals: the NAB score of `pullcord backtest` with no options.',
  data: { folder: 'nab', source: 'github.com/numenta/NAB' },
  async run(data) {
    const labelFile = join(data, 'labels', 'combined_windows.json');
    if (!existsSync(labelFile)) throw new UserError(`There is no ${labelFile}.`);
    const labels = Object.entries(Labels.parse(JSON.parse(await readFile(labelFile, 'utf8'))));
    const present = labels.filter(([file]) => existsSync(join(data, 'data', file)));
    if (present.length === 0) throw new UserError(`No labelled file is in ${join(data, 'data')}.`);

    const results = await Promise.all(
      present.map(async ([file, spans]) => ({
        file: basename(file, '.csv'),
        ...(await measure(join(data, 'data', file), spans)),
      })),
    );
    const total = (key: keyof NabResult): number =>
      results.reduce((sum, result) => sum + result[key], 0);
    return {
      details: results.map(({ file, windows, found, falseAlarms, sum }) => ({
        file,
        windows,
        found,
        'false alarms': falseAlarms,
        sum: Number(sum.toFixed(2)),
      })),
      figures: [
        {
          name: 'NAB score, standard profile',
          value: nabScore(results),
          digits: 1,
          target: { atLeast: 70 },
          reference: 'quoted: Random Cut Forest 61.7, Numenta HTM 75.0',
        },
        { name: `windows found, of ${total('windows')}`, value: total('found'), digits: 0 },
        { name: 'false alarms', value: total('falseAlarms'), digits: 0 },
      ],
      notes: [
        `Scored ${present.length} of the ${labels.length} files that the labels name.`,
        'The references are quoted, not measured in this run, and hold for the files in docs/performance.md.',
      ],
    };
  },
};
