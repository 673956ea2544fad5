import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { parse } from 'csv-parse/sync';
import { z } from 'zod';
import { UserError } from '../src/core/base/errors.ts';
import { digest } from '../src/core/base/json.ts';
import { SECOND, type Time } from '../src/core/base/time.ts';
import type { Query } from '../src/core/config/catalog.ts';
import type { Config } from '../src/core/config/config.ts';
import { serviceOf } from '../src/core/config/services.ts';
import { usualOf, type Series } from '../src/core/evidence/series.ts';
import { abstained } from '../src/core/incident/cause.ts';
import { diagnose, type Answer, type Refiner } from '../src/stages/reason/reasoner.ts';
import type { Benchmark, Figure } from './benchmark.ts';
import {
  countsOf,
  ENVIRONMENT,
  fabricates,
  readJson,
  readText,
  recordedTools,
  starterConfig,
  type Score,
} from './cases.ts';

const Target = z.object({
  node: z.string(),
  metric: z.string(),
  agg: z.string(),
  timestamp: z.number(),
});
type Target = z.infer<typeof Target>;
const Issue = z.object({ target: Target, root_cause: z.object({ node: z.string() }) });

/** Rows of samples, and which column holds each `service metric statistic`. */
interface Metrics {
  columns: Map<string, number>;
  rows: string[][];
}

const QUERIES = [
  { name: 'errors', promql: 'availability Average', unit: 'ratio', signal: 'errors' },
  { name: 'latency', promql: 'latency Average', unit: 'seconds', signal: 'latency' },
  { name: 'requests', promql: 'requests Sum', unit: 'number', signal: 'traffic' },
] as const satisfies Omit<Query, 'description'>[];

/** As long as a fault's window, of which the first two rows come before the alert. */
const [WINDOW, BEFORE] = [5, 2];

async function readMetrics(path: string): Promise<Metrics> {
  const [services = [], metrics = [], statistics = [], ...rest] = parse(await readText(path));
  const names = services.map(
    (service, index) => `${service} ${metrics[index]} ${statistics[index]}`,
  );
  return {
    columns: new Map(names.map((name, index) => [name, index])),
    rows: rest.filter(([time]) => Number(time) > 0),
  };
}

function timeOf(row: string[] | undefined): Time {
  return Number(row?.[0]) * SECOND;
}

function valuesOf(
  { columns, rows }: Metrics,
  node: string,
  query: Pick<Query, 'promql' | 'signal'>,
): (number | null)[] {
  const column = columns.get(`${node} ${query.promql}`) ?? -1;
  return rows.map((row) => {
    const value = Number.parseFloat(row[column] ?? '');
    if (!Number.isFinite(value)) return null;
    return query.signal === 'errors' ? 1 - value / 100 : value;
  });
}

/** A Kubernetes name for a node. It is a hash, so that no tie is broken by what a node is called. */
function workloadName(node: string): string {
  return `w${digest(node, 10)}`;
}

async function configFor(graph: string, starter: Config): Promise<Config> {
  const [[, ...callees] = [], ...rows] = parse(await readText(graph));
  const services = rows.map(([node = '', ...calls]) => ({
    name: node,
    workload: { name: workloadName(node) },
    dependsOn: callees.filter((_callee, index) => Number(calls[index]) > 0),
  }));
  const queries = QUERIES.map((query) => ({ ...query, description: query.promql }));
  return { ...starter, services, queries };
}

function ask(
  target: Target,
  window: Metrics,
  past: Metrics,
  config: Config,
  refiner?: Refiner,
): Promise<Answer> {
  const service = serviceOf(config, {
    kind: 'Deployment',
    namespace: 'default',
    name: workloadName(target.node),
  });
  const alert = {
    name: `${target.metric} ${target.agg}`,
    confidence: 0.9,
    startedAt: target.timestamp * SECOND,
  };
  const step = timeOf(window.rows[1]) - timeOf(window.rows[0]);
  function read(name: string, wanted?: string): Series | undefined {
    const node = config.services.find(({ workload }) => workload.name === name)?.name;
    const query = QUERIES.find((known) => known.name === wanted);
    if (node === undefined || !query) return undefined;
    const values = valuesOf(window, node, query);
    if (values.every((value) => value === null)) return undefined;
    const { unit, signal } = query;
    return { unit, step, values, signal, usual: usualOf(valuesOf(past, node, query)) };
  }
  const tools = recordedTools(
    {
      alerts: ({ name }) => (name === service.workload.name ? [alert] : []),
      query: ({ name, query }) => read(name, query),
    },
    timeOf(window.rows.at(-1)),
  );
  const signal = {
    ...alert,
    source: 'file',
    fingerprint: 'target',
    severity: 'critical',
    labels: {},
  } as const;
  return diagnose(tools, { environment: ENVIRONMENT, service, signals: [signal] }, config, refiner);
}

interface Scenario {
  config: Config;
  normal?: Metrics;
  targets: Map<string, Target>;
}

/** The folder above a case that holds its call graph. */
function scenarioOf(folder: string): string {
  if (existsSync(join(folder, 'graph.csv'))) return folder;
  if (dirname(folder) === folder)
    throw new UserError('A target.json has no graph.csv in any folder above it.');
  return scenarioOf(dirname(folder));
}

/** Raises each of the scenario's alerts falsely, on the half of normal operation that is not the baseline. */
async function falseAlarms(
  { config, normal, targets }: Scenario,
  refiner?: Refiner,
): Promise<boolean[]> {
  if (!normal) return [];
  const half = Math.floor(normal.rows.length / 2);
  const past = { ...normal, rows: normal.rows.slice(0, half) };
  const blamed: boolean[] = [];
  for (let start = half; start + WINDOW <= normal.rows.length; start += WINDOW) {
    const window = { ...normal, rows: normal.rows.slice(start, start + WINDOW) };
    const timestamp = timeOf(window.rows[BEFORE]) / SECOND;
    for (const target of targets.values())
      blamed.push(!abstained(await ask({ ...target, timestamp }, window, past, config, refiner)));
  }
  return blamed;
}

export const benchmark: Benchmark = {
  description:
    'Root cause: which service the reasoner blames, from a call graph and golden signals.',
  data: { folder: 'petshop', source: 'github.com/amazon-science/petshop-root-cause-analysis' },
  takesModel: true,
  async run(data, refiner) {
    const files = (await readdir(data, { recursive: true })).filter(
      (file) => basename(file) === 'target.json',
    );
    if (files.length === 0) throw new UserError(`No case (target.json) is in ${data}.`);
    const starter = await starterConfig();
    const scenarios = new Map<string, Scenario>();
    const scores: (Score & { name: string; cause: string; said: string })[] = [];
    for (const folder of files.sort().map((file) => dirname(join(data, file)))) {
      const home = scenarioOf(folder);
      const normal = join(home, 'noissue', 'metrics.csv');
      const scenario = scenarios.get(home) ?? {
        config: await configFor(join(home, 'graph.csv'), starter),
        normal: existsSync(normal) ? await readMetrics(normal) : undefined,
        targets: new Map<string, Target>(),
      };
      scenarios.set(home, scenario);
      const { target, root_cause: cause } = await readJson(Issue, join(folder, 'target.json'));
      scenario.targets.set(`${target.node} ${target.metric}`, target);
      const window = await readMetrics(join(folder, 'metrics.csv'));
      const past = scenario.normal ?? { ...window, rows: window.rows.slice(0, BEFORE) };

      const answer = await ask(target, window, past, scenario.config, refiner);
      const named = abstained(answer)
        ? []
        : [...new Set(answer.hypotheses.map(({ service }) => service.name))];
      scores.push({
        name: relative(data, folder),
        cause: cause.node,
        said: named[0] ?? answer.declined?.reason ?? '',
        top1: named[0] === cause.node,
        top3: named.slice(0, 3).includes(cause.node),
        abstained: named.length === 0,
        fabricated: fabricates(answer),
      });
    }
    const healthy: boolean[] = [];
    for (const scenario of scenarios.values())
      healthy.push(...(await falseAlarms(scenario, refiner)));

    const counts = countsOf(scores);
    const share = (name: string, value: number, atLeast: number, quoted: string): Figure => ({
      name: `${name}, of ${counts.cases}`,
      value: value / counts.cases,
      digits: 2,
      target: { atLeast },
      reference: `quoted: the authors' traversal ${quoted}`,
    });
    const figures: Figure[] = [
      share('top-1', counts.top1, 0.75, '0.65'),
      share('top-3', counts.top3, 0.9, '0.83'),
      { name: 'abstained', value: counts.abstained, digits: 0 },
      { name: 'fabricated', value: counts.fabricated, digits: 0, target: { atMost: 0 } },
    ];
    if (healthy.length > 0)
      figures.push({
        name: `healthy windows given a cause, of ${healthy.length}`,
        value: healthy.filter(Boolean).length / healthy.length,
        digits: 3,
        target: { atMost: 0.1 },
        reference: 'quoted: the same traversal 0.67 to 0.83, on latency',
      });
    const missed = scores.filter(({ top1 }) => !top1);
    return {
      counts,
      figures,
      details: missed.map(({ name, cause, said }) => ({ missed: name, cause, said })),
    };
  },
};
