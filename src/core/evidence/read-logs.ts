import { isObject } from '../base/json.ts';
import { toTime, type Time } from '../base/time.ts';
import type { ClusterReader, LogRequest } from '../kinds/cluster-reader.ts';
import type { Pod } from '../kinds/definitions/pod.ts';
import { ENCODED } from '../redact/log-lines.ts';
import { isSecretName } from '../redact/secret-names.ts';
import { redactPatterns } from '../redact/secret-patterns.ts';
import { REDACTED } from '../redact/secret-values.ts';
import { LEAD } from './definition.ts';
import type { LogStream } from './log-patterns.ts';
import type { Cut } from './readers.ts';

/** Limit: Logs are read from this many containers of each pod, the unready ones first. */
const MAX_CONTAINERS = 2;

/** A log with this many lines may have been rotated, so it vouches for nothing before its first. */
const BUSY = 100;

/** The parts of a log to ask for, oldest first, until one reaches its end. */
export type LogParts = Pick<LogRequest, 'sinceTime' | 'tailLines' | 'limitBytes'>[];

interface Reading {
  cluster: ClusterReader;
  now: Time;
  cut?: Cut;
}

interface ContainerRun extends Pick<LogRequest, 'pod' | 'container' | 'previous'> {
  crashed: boolean;
  lasted: { from: Time; to: Time };
}

function runsOf(pod: Pod, now: Time): ContainerRun[] {
  const { namespace, name, creationTimestamp } = pod.metadata;
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  const ref = { kind: 'Pod', namespace, name } as const;
  return [...initContainerStatuses.filter(({ ready }) => !ready), ...containerStatuses]
    .sort((a, b) => Number(a.ready) - Number(b.ready) || b.restartCount - a.restartCount)
    .slice(0, MAX_CONTAINERS)
    .flatMap(({ name: container, state, lastState }) => {
      const runIn = (each: typeof state): ContainerRun => {
        const { exitCode = 0, finishedAt = '' } = each?.terminated ?? {};
        const from = toTime((each?.running ?? each?.terminated)?.startedAt ?? creationTimestamp);
        const crashed = exitCode !== 0 && toTime(finishedAt) > now - 2 * LEAD;
        return { pod: ref, container, crashed, lasted: { from, to: toTime(finishedAt) || now } };
      };
      const last = runIn(lastState);
      return [
        // A container that waits to restart has no run but its last.
        ...(state?.waiting && last.crashed ? [] : [runIn(state)]),
        ...(last.crashed ? [{ ...last, previous: true }] : []),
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

function linesOf(text: string, secrets: string[]): LogStream['lines'] {
  const masked = secrets.reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
  // A private key spans lines, so it must go before they are taken apart.
  const keyless = masked.includes('-----BEGIN') ? redactPatterns(masked) : masked;
  return keyless.split(/\r?\n/).flatMap((line) => {
    const space = line.indexOf(' ');
    const [at, rest] = [toTime(line.slice(0, space)), line.slice(space + 1)];
    return Number.isNaN(at) || ENCODED.test(rest) ? [] : [{ at, text: rest }];
  });
}

async function readRun(
  { crashed, lasted, ...run }: ContainerRun,
  secrets: string[],
  parts: LogParts,
  { cluster, cut }: Reading,
): Promise<LogStream> {
  const lines: LogStream['lines'] = [];
  const spans: LogStream['spans'] = [];
  for (const part of parts) {
    const text = await cluster.logs({ ...run, ...part });
    if (text === undefined) break;
    const whole = Buffer.byteLength(text) < part.limitBytes;
    // A line that was cut short could end in half a secret, which no rule would know.
    const read = linesOf(whole ? text : text.slice(0, text.lastIndexOf('\n') + 1), secrets);
    const after = lines.at(-1)?.at ?? -Infinity;
    for (const line of read) if (line.at > after) lines.push(line);

    const [first = Infinity, last = -Infinity] = [read[0]?.at, read.at(-1)?.at];
    const asked = Math.max(lasted.from, part.sinceTime ?? 0);
    const from = Math.max(after, read.length < BUSY ? Math.min(asked, first) : first);
    const to = Math.max(last, whole ? lasted.to : -Infinity);
    if (from < to) spans.push({ from, to });
    if (whole) break;
    cut?.();
  }
  return { lines, crashed, container: run.container, spans };
}

/** One stream for each run that could be read, a lately crashed one included. Its lines are not redacted. */
export async function readLogs(
  pods: Pod[],
  parts: LogParts,
  reading: Reading,
): Promise<LogStream[]> {
  const reads = await Promise.allSettled(
    pods.flatMap((pod) =>
      runsOf(pod, reading.now).map((run) => readRun(run, secretsOf(pod), parts, reading)),
    ),
  );
  // One node that does not answer must not hide what the other pods say.
  const streams = reads.flatMap((read) => (read.status === 'fulfilled' ? [read.value] : []));
  const failure = reads.find((read) => read.status === 'rejected');
  if (failure && streams.every(({ lines }) => lines.length === 0)) throw failure.reason;
  if (failure) reading.cut?.();
  return streams;
}

/** What was logged from `from` until just before `to`. */
export function logsWithin(streams: LogStream[], from: Time, to: Time): LogStream[] {
  return streams.map(({ lines, spans = [], ...stream }) => ({
    ...stream,
    lines: lines.filter(({ at }) => at >= from && at < to),
    spans: spans
      .map((span) => ({ from: Math.max(from, span.from), to: Math.min(to, span.to) }))
      .filter((span) => span.from < span.to),
  }));
}
