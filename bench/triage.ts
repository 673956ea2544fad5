import { readdir } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { z } from 'zod';
import type { Hypothesis } from '../src/core/api/v1/diagnosis.ts';
import { slug } from '../src/core/api/v1/paths.ts';
import { UserError } from '../src/core/base/errors.ts';
import { SECOND, toTime, type Time } from '../src/core/base/time.ts';
import type { Config } from '../src/core/config/config.ts';
import { serviceOf } from '../src/core/config/services.ts';
import { usualOf, type Series } from '../src/core/evidence/series.ts';
import { summariseLogs } from '../src/core/evidence/tools/logs.ts';
import { abstained } from '../src/core/incident/cause.ts';
import { diagnose, type Answer, type Refiner } from '../src/stages/reason/reasoner.ts';
import type { Benchmark } from './benchmark.ts';
import {
  countsOf,
  ENVIRONMENT,
  fabricates,
  readJson,
  recordedTools,
  starterConfig,
  type Score,
} from './cases.ts';

const When = z.string().transform(toTime).pipe(z.number());
const Point = z.object({ ts: When, value: z.number().nullable() });

/** All that the reasoner sees. */
const Inputs = z.object({
  now: When,
  logs: z.array(z.looseObject({ ts: When })).default([]),
  commits: z
    .array(
      z.object({
        sha: z.string(),
        ts: When,
        msg: z.string(),
        files: z.array(z.string()).default([]),
      }),
    )
    .default([]),
  metrics: z.array(z.object({ metric: z.string(), points: z.array(Point) })).nullish(),
});

export const Scenario = Inputs.extend({
  gold_evidence_refs: z.array(z.object({ sha: z.string().optional() })),
});

const WORKLOAD = { kind: 'Deployment', namespace: 'default', name: 'app' } as const;
const POINTS = 120;

/** Puts uneven points on the tool's even steps. The first third stands for the signal's past. */
function seriesOf(points: z.infer<typeof Point>[], now: Time): Series | undefined {
  const sorted = points.filter(({ ts }) => ts <= now).sort((a, b) => a.ts - b.ts);
  if (!sorted[0]) return undefined;
  const step = Math.max(1, Math.ceil((now - sorted[0].ts) / (POINTS - 1) / SECOND)) * SECOND;
  const values = new Array<number | null>(POINTS).fill(null);
  for (const { ts, value } of sorted) values[POINTS - 1 - Math.floor((now - ts) / step)] = value;
  const past = sorted.slice(0, Math.ceil(sorted.length / 3)).map(({ value }) => value);
  return { unit: 'number', step, values, signal: 'saturation', usual: usualOf(past) };
}

/** A scenario has no alert, so this is a person asking about its one service. */
function ask(
  { now, logs, commits, metrics }: z.infer<typeof Inputs>,
  starter: Config,
  refiner?: Refiner,
): Promise<Answer> {
  const series = new Map((metrics ?? []).map(({ metric, points }) => [slug(metric), points]));
  const config: Config = {
    ...starter,
    queries: [...series.keys()].map((name) => ({
      name,
      description: name,
      promql: name,
      unit: 'number',
      signal: 'saturation',
    })),
    manifests: [{ service: WORKLOAD.name, path: '', syncWithin: SECOND }],
  };
  const lines = logs
    .filter(({ ts }) => ts <= now)
    .sort((a, b) => a.ts - b.ts)
    .map(({ ts, ...fields }) => ({ at: ts, text: JSON.stringify(fields) }));
  const newestFirst = commits
    .map(({ sha, ts, msg, files }) => ({ id: sha, at: ts, message: msg, files }))
    .sort((a, b) => b.at - a.at);
  const tools = recordedTools(
    {
      logs: (_workload, cut) => summariseLogs([{ lines }], now, [], cut),
      commits: () => newestFirst,
      query: ({ query }) => seriesOf(series.get(query) ?? [], now),
    },
    now,
  );
  const service = serviceOf(config, WORKLOAD);
  return diagnose(tools, { environment: ENVIRONMENT, service, signals: [] }, config, refiner);
}

function commitOf({ evidence }: Hypothesis): string | undefined {
  return evidence.find(({ handle }) => handle.startsWith('commits:'))?.item;
}

export async function scoreScenario(
  { gold_evidence_refs: gold, ...inputs }: z.infer<typeof Scenario>,
  config: Config,
  refiner?: Refiner,
): Promise<Score & { said: string }> {
  const answer = await ask(inputs, config, refiner);
  const [declined, fabricated] = [abstained(answer), fabricates(answer)];
  const named = declined ? [] : answer.hypotheses;
  const rightWithin = (rank: number): boolean =>
    gold.length === 0
      ? declined
      : named
          .slice(0, rank)
          .some((found) => gold.some(({ sha }) => sha && sha === commitOf(found)));
  return {
    top1: rightWithin(1) && !fabricated,
    top3: rightWithin(3) && !fabricated,
    abstained: declined,
    fabricated,
    said: named[0]
      ? `${named[0].failureClass} ${commitOf(named[0]) ?? ''}`
      : (answer.declined?.reason ?? ''),
  };
}

export const benchmark: Benchmark = {
  description: 'Triage: which commit, if any, the reasoner blames for what logs and metrics show.',
  data: { folder: 'quellgeist', source: 'github.com/Rajeev-Shyam/Quellgeist' },
  takesModel: true,
  async run(data, refiner) {
    const files = (await readdir(data, { recursive: true })).filter((file) =>
      file.endsWith('.json'),
    );
    if (files.length === 0) throw new UserError(`No scenario (*.json) is in ${data}.`);
    const config = await starterConfig();
    const scores = [];
    for (const file of files.sort()) {
      const scenario = await readJson(Scenario, join(data, file));
      scores.push({
        name: basename(file, '.json'),
        ...(await scoreScenario(scenario, config, refiner)),
      });
    }
    const counts = countsOf(scores);
    return {
      counts,
      details: scores.filter(({ top1 }) => !top1).map(({ name, said }) => ({ missed: name, said })),
      figures: [
        {
          name: `share right, of ${counts.cases}`,
          value: counts.top1 / counts.cases,
          digits: 3,
          target: { atLeast: 62 / 65 },
          reference: 'quoted: 61 of 65 with a 31B model',
        },
        { name: 'abstained', value: counts.abstained, digits: 0 },
        { name: 'fabricated', value: counts.fabricated, digits: 0, target: { atMost: 0 } },
      ],
    };
  },
};
