import { readdir, readFile } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { parse } from 'csv-parse/sync';
import { UserError } from '../../src/core/base/errors.ts';
import type { Edge } from '../../src/core/config/graph.ts';
import { mean } from '../../src/core/metrics/buckets.ts';

export interface Fault {
  edges: Edge[];
  service: string;
  /** The other services whose own metrics got worse. */
  disturbed: string[];
}

/** Each case has two rows from before its fault. */
const BEFORE = 2;
const SLOWER = 1.5;

async function readRows(path: string): Promise<string[][]> {
  return parse(await readFile(path), { bom: true });
}

function worsened([names = [], metrics = [], statistics = [], , ...rows]: string[][]): string[] {
  return names.filter((_, column) => {
    const values = (some: string[][]): number[] =>
      some.flatMap((row) => (row[column] ? Number(row[column]) : []));
    const [before, during] = [values(rows.slice(0, BEFORE)), values(rows.slice(BEFORE))];
    if (statistics[column] !== 'Average' || before.length === 0 || during.length === 0)
      return false;
    if (metrics[column] === 'latency') return mean(during) > SLOWER * Math.max(...before);
    return metrics[column] === 'availability' && mean(during) < Math.min(...before);
  });
}

/** PetShop's injected faults, each with its call graph and what the metrics then showed. */
export async function readFaults(data: string): Promise<Fault[]> {
  const targets = (await readdir(data, { recursive: true })).filter((file) =>
    file.endsWith('target.json'),
  );
  if (targets.length === 0) throw new UserError(`There is no target.json under ${data}.`);
  const faults = targets.sort().map(async (file) => {
    const [[, ...callees] = [], ...callers] = await readRows(
      join(data, file.split(sep)[0] ?? '', 'graph.csv'),
    );
    const target = JSON.parse(await readFile(join(data, file), 'utf8')) as {
      root_cause: { node: string };
    };
    const service = target.root_cause.node;
    const worse = new Set(worsened(await readRows(join(data, dirname(file), 'metrics.csv'))));
    return {
      service,
      edges: callers.flatMap(([from = '', ...cells]) =>
        callees.filter((_, at) => Number(cells[at]) > 0).map((to) => ({ from, to })),
      ),
      disturbed: callees.filter((name) => name !== service && worse.has(name)),
    };
  });
  return Promise.all(faults);
}
