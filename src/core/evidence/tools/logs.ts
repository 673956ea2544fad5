import { z } from 'zod';
import { WorkloadRef } from '../../api/v1/refs.ts';
import { isObject } from '../../base/json.ts';
import { MINUTE, toTime, type Time } from '../../base/time.ts';
import type { LogRequest } from '../../kinds/cluster-reader.ts';
import { podProblems, type Pod } from '../../kinds/definitions/pod.ts';
import { podsOf } from '../../kinds/family.ts';
import { TemplateMiner, templateText } from '../../logs/miner.ts';
import { ENCODED } from '../../redact/log-lines.ts';
import { redactAndCap } from '../../redact/redact.ts';
import { isSecretName, type SecretNames } from '../../redact/secret-names.ts';
import { redactPatterns } from '../../redact/secret-patterns.ts';
import { referencedBy } from '../../redact/secret-references.ts';
import { REDACTED } from '../../redact/secret-values.ts';
import { defineTool, kubectlName, LEAD, type ReadContext } from '../definition.ts';
import { groupLogs, LogPattern, type LogStream } from '../log-patterns.ts';
import type { Cut } from '../readers.ts';
import { FAMILY_PERMISSIONS } from './workload.ts';

const Logs = z.strictObject({ lines: z.int(), patterns: z.array(LogPattern) });

// With three reads of a run at most, these bound the work however large the log is.
/** Limit: The `logs` tool reads this many of a workload's pods, the failing ones first. */
const MAX_PODS = 3;
/** Limit: The `logs` tool reads this many containers of each pod, the unready ones first. */
const MAX_CONTAINERS = 2;
const READ_BYTES = 128 * 1024;
const TAIL_LINES = 300;

/** Limit: The `logs` tool keeps this many patterns, new errors first. */
const MAX_PATTERNS = 10;
const MAX_SAMPLE = 240;

type ContainerRun = Pick<LogRequest, 'pod' | 'container' | 'previous'> & { crashed: boolean };

function runsOf(pod: Pod, now: Time): ContainerRun[] {
  const { namespace, name } = pod.metadata;
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const ref = { kind: 'Pod', namespace, name } as const;
  return [...initContainerStatuses.filter(({ ready }) => !ready), ...containerStatuses]
    .sort((a, b) => Number(a.ready) - Number(b.ready) || b.restartCount - a.restartCount)
    .slice(0, MAX_CONTAINERS)
    .flatMap(({ name: container, state, lastState }) => {
      const [ended, last] = [state, lastState].map((each) => {
        const { exitCode = 0, finishedAt } = each?.terminated ?? {};
        return exitCode !== 0 && finishedAt !== undefined && toTime(finishedAt) > now - 2 * LEAD;
      });
      return [
        // A container that waits to restart has no run but its last.
        ...(state?.waiting && last ? [] : [{ pod: ref, container, crashed: ended === true }]),
        ...(last ? [{ pod: ref, container, previous: true, crashed: true }] : []),
      ];
    });
}

/** Values that the pod's own spec marks as secret, which a program may print with no label. */
function secretsOf({ spec }: Pod): string[] {
  return [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])]
    .flatMap(({ env }) => (Array.isArray(env) ? env : []))
    .flatMap((variable) => {
      const { name, value } = isObject(variable) ? variable : {};
      const secret =
        typeof name === 'string' && (isSecretName(name) || /secret(?!_?name)/i.test(name));
      return secret && typeof value === 'string' && value.length >= 6 ? [value] : [];
    });
}

/** Reads the background, and if the log is too long for that to reach the end, the onset and the tail. */
async function readRun(
  { crashed, ...run }: ContainerRun,
  secrets: string[],
  { cluster, since, cut }: ReadContext,
): Promise<LogStream> {
  const lines: LogStream['lines'] = [];
  for (const part of [
    { sinceTime: since - 2 * LEAD },
    { sinceTime: since - 2 * MINUTE },
    { tailLines: TAIL_LINES },
  ]) {
    const text = (await cluster.logs({ ...run, ...part, limitBytes: READ_BYTES })) ?? '';
    const whole = Buffer.byteLength(text) < READ_BYTES;
    // A line that was cut short could end in half a secret, which no rule would know.
    const complete = whole ? text : text.slice(0, text.lastIndexOf('\n') + 1);
    const masked = secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), complete);
    const after = lines.at(-1)?.at ?? -Infinity;
    // A private key spans lines, so it must go before they are taken apart.
    const keyless = masked.includes('-----BEGIN') ? redactPatterns(masked) : masked;
    for (const line of keyless.split(/\r?\n/)) {
      const space = line.indexOf(' ');
      const [at, rest] = [toTime(line.slice(0, space)), line.slice(space + 1)];
      if (at > after && !ENCODED.test(rest)) lines.push({ at, text: rest });
    }
    if (whole) break;
    cut();
  }
  return { lines, crashed };
}

/** The most telling patterns of some logs. Each is drawn from redacted samples, never from raw lines. */
export async function summariseLogs(
  streams: LogStream[],
  since: Time,
  redact: string[],
  cut: Cut,
  spared: SecretNames = [],
): Promise<z.infer<typeof Logs> | undefined> {
  const groups = groupLogs(streams, since);
  if (groups.length === 0) return undefined;
  if (groups.length > MAX_PATTERNS) cut();
  const kept = groups.slice(0, MAX_PATTERNS);
  const words = kept.map(({ samples, frame }) => ({ samples, frame }));
  const { value: redacted } = await redactAndCap(words, redact, spared);
  const short = (text: string): string => {
    if (text.length <= MAX_SAMPLE) return text;
    cut();
    return `${text.slice(0, MAX_SAMPLE).replace(/[\ud800-\udbff]$/, '')}…`;
  };
  return {
    lines: streams.reduce((sum, { lines }) => sum + lines.length, 0),
    patterns: kept.map(({ count, firstAt, lastAt, age, trouble, crashed }, index) => {
      const { samples: [first = '', last = ''] = [], frame } = redacted[index] ?? {};
      const miner = new TemplateMiner();
      miner.add(last);
      const [pattern, sample] = [short(templateText(miner.add(first))), short(first)];
      return { pattern, sample, frame, count, firstAt, lastAt, age, trouble, crashed };
    }),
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
    const reads = await Promise.allSettled(
      chosen
        .slice(0, MAX_PODS)
        .flatMap((pod) => runsOf(pod, now).map((run) => readRun(run, secretsOf(pod), context))),
    );
    // One node that does not answer must not hide what the other pods say.
    const streams = reads.flatMap((read) => (read.status === 'fulfilled' ? [read.value] : []));
    const failure = reads.find((read) => read.status === 'rejected');
    if (failure && streams.every(({ lines }) => lines.length === 0)) throw failure.reason;
    if (failure) cut();
    const spared = referencedBy(workload.spec.template.spec, ref.namespace);
    return summariseLogs(streams, since, config.redact, cut, spared);
  },
  command: (ref) => `kubectl logs --all-containers --timestamps ${kubectlName(ref)}`,
  // Its lines are masked before they become patterns.
  prose: [],
});
