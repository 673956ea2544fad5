import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { MINUTE, toTime, type Time } from '../../base/time.ts';
import { podProblems } from '../../kinds/definitions/pod.ts';
import { podsOf } from '../../kinds/family.ts';
import { TemplateMiner, templateText } from '../../logs/miner.ts';
import { redactAndCap } from '../../redact/redact.ts';
import type { SecretNames } from '../../redact/secret-names.ts';
import { referencedBy } from '../../redact/secret-references.ts';
import { bearingOn, type Baseline } from '../baseline.ts';
import { defineTool, kubectlName, LEAD } from '../definition.ts';
import { LogPace, paceOf } from '../log-pace.ts';
import { pastIn } from '../log-past.ts';
import { groupLogs, LogPattern, mostTellingFirst, type LogStream } from '../log-patterns.ts';
import { tallyLogs } from '../log-rates.ts';
import { readLogs } from '../read-logs.ts';
import type { Cut } from '../readers.ts';
import { FAMILY_PERMISSIONS } from './workload.ts';

const Logs = z.strictObject({
  lines: z.int(),
  patterns: z.array(LogPattern),
  pace: LogPace.optional(),
});

// With three reads of a run at most, these bound the work however large the log is.
/** Limit: The `logs` tool reads this many of a workload's pods, the failing ones first. */
const MAX_PODS = 3;
const READ_BYTES = 128 * 1024;
const TAIL_LINES = 300;

/** Limit: The `logs` tool keeps this many patterns, new errors first. */
const MAX_PATTERNS = 10;
const MAX_SAMPLE = 240;

/** The most telling patterns of some logs. Each is drawn from redacted samples, never from raw lines. */
export async function summariseLogs(
  streams: LogStream[],
  since: Time,
  redact: string[],
  cut: Cut,
  spared: SecretNames = [],
  baselines: Baseline[] = [],
): Promise<z.infer<typeof Logs> | undefined> {
  const groups = groupLogs(streams, since);
  if (groups.length === 0) return undefined;
  if (groups.length > MAX_PATTERNS) cut();
  const tallies = baselines.length > 0 && (await tallyLogs(groups, streams, redact, spared));
  const past = pastIn(baselines, since);
  const ranked = tallies
    ? tallies.map((tally) => ({ ...tally, ...past(tally) })).sort(mostTellingFirst)
    : groups;
  const kept = ranked.slice(0, MAX_PATTERNS);
  const words = kept.map(({ samples, frame }) => ({ samples, frame }));
  const { value: redacted } = await redactAndCap(words, redact, spared);
  const short = (text: string): string => {
    if (text.length <= MAX_SAMPLE) return text;
    cut();
    return `${text.slice(0, MAX_SAMPLE).replace(/[\ud800-\udbff]$/, '')}…`;
  };
  return {
    lines: streams.reduce((sum, { lines }) => sum + lines.length, 0),
    patterns: kept.map(
      ({ count, firstAt, lastAt, age, trouble, crashed, before, loggedSince }, index) => {
        const { samples: [first = '', last = ''] = [], frame } = redacted[index] ?? {};
        const miner = new TemplateMiner();
        miner.add(last);
        const [pattern, sample] = [short(templateText(miner.add(first))), short(first)];
        return {
          pattern,
          sample,
          frame,
          count,
          firstAt,
          lastAt,
          age,
          trouble,
          crashed,
          before,
          loggedSince,
        };
      },
    ),
  };
}

export const logsTool = defineTool({
  name: 'logs',
  description: "Its logs as patterns with samples, a crashed container's included.",
  arguments: WorkloadRef,
  result: Logs,
  role: 'live',
  calledFor: 'failing-suspects',
  offered: {},
  permissions: [...FAMILY_PERMISSIONS, { group: '', resource: 'pods/log', verb: 'get' }],
  // Reads the failing pods first, and the oldest, whose log reaches furthest back.
  async read(ref, context) {
    const { cluster, config, now, since, cut } = context;
    const workload = await cluster.get(ref);
    if (!workload) return undefined;
    const pods = (await podsOf(cluster, ref, workload))
      .filter(({ status }) => status?.phase !== 'Failed')
      .sort((a, b) => toTime(b.metadata.creationTimestamp) - toTime(a.metadata.creationTimestamp));
    const failing = pods.filter((pod) => podProblems(pod, now).length > 0);
    const chosen = [...new Set([...failing.slice(0, MAX_PODS - 1), ...pods.slice(-1), ...pods])];
    if (chosen.length > MAX_PODS) cut();
    // The background, and if the log is too long for that to reach the end, the onset and the tail.
    const parts = [
      { sinceTime: since - 2 * LEAD },
      { sinceTime: since - 2 * MINUTE },
      { tailLines: TAIL_LINES },
    ];
    const streams = await readLogs(
      chosen.slice(0, MAX_PODS),
      parts.map((part) => ({ ...part, limitBytes: READ_BYTES })),
      context,
    );
    const spared = referencedBy(workload.spec.template.spec, ref.namespace);
    const baselines = bearingOn((await context.baselines?.of(ref)) ?? [], since);
    const summary = await summariseLogs(streams, since, config.redact, cut, spared, baselines);
    return summary && { ...summary, pace: paceOf(streams, since, now) };
  },
  command: (ref) => `kubectl logs --all-containers --timestamps ${kubectlName(ref)}`,
  // Its lines are masked before they become patterns.
  prose: [],
});
