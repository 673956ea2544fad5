import { messageOf } from '../../core/base/errors.ts';
import { digest } from '../../core/base/json.ts';
import { MINUTE, SECOND, toTime, type Duration, type Time } from '../../core/base/time.ts';
import type { ClusterReader } from '../../core/kinds/cluster-reader.ts';
import type { Pod } from '../../core/kinds/definitions/pod.ts';
import { controllerOf, type ObjectRef } from '../../core/kinds/objects.ts';
import type { LogBatch, LogStream, Origin } from '../../ports/log-stream.ts';
import { MAX_BEHIND } from './store.ts';

/** Limit: How many containers' logs one source reads. It reports a failure for the rest. */
const MAX_CONTAINERS = 500;
const AT_ONCE = 8;
const LIMIT_BYTES = 2 * 1024 * 1024;
const BATCH_LINES = 20_000;
/** A node's clock stamps the lines, and may be behind. */
const SKEW: Duration = MINUTE;

interface Place {
  /** A whole second, which is all that Kubernetes takes. */
  since: Time;
  /** The lines since then that have been given. */
  seen: string[];
  restarts: number;
}

interface Cursor {
  startedAt: Time;
  upTo: Time;
  places: Record<string, Place>;
}

interface Target {
  key: string;
  pod: ObjectRef<'Pod'>;
  container: string;
  restarts: number;
  origin: Origin;
}

type Batch = LogBatch & { gaps: Origin[] };
type Sweep = { to: Time; left: Target[]; failures: Batch['failures'] };

const wholeSecond = (time: Time): Time => Math.floor(time / SECOND) * SECOND;

/** A long pod name is cut short, so its owner is the surer way to its workload. */
function originOf({ metadata }: Pod): Origin {
  const [{ namespace, name }, owner] = [metadata, controllerOf(metadata)];
  return { namespace, pod: name, ...(owner && { [owner.kind.toLowerCase()]: owner.name }) };
}

function targetsOf(pod: Pod, places: Cursor['places'], upTo: Time): Target[] {
  const { namespace, name, uid } = pod.metadata;
  const { containerStatuses = [], initContainerStatuses = [] } = pod.status ?? {};
  return [...initContainerStatuses, ...containerStatuses]
    .filter(({ name: container, state, restartCount }) => {
      const caughtUp = restartCount === (places[`${uid}/${container}`]?.restarts ?? restartCount);
      return !caughtUp || !(toTime(state?.terminated?.finishedAt ?? '') < upTo - 5 * SKEW);
    })
    .map(({ name: container, restartCount: restarts }) => ({
      key: `${uid}/${container}`,
      pod: { kind: 'Pod', namespace, name },
      container,
      restarts,
      origin: originOf(pod),
    }));
}

/** Each line starts with its time. One with no end was cut by the limit, or is still being written. */
function parse(log: string): { key: string; at: Time; text: string }[] {
  const repeats = new Map<string, number>();
  return log
    .split(/\r?\n/)
    .slice(0, -1)
    .map((line) => {
      const space = line.indexOf(' ');
      repeats.set(line, (repeats.get(line) ?? 0) + 1);
      const key = digest([line, repeats.get(line)], 14);
      return { key, at: toTime(line.slice(0, space)), text: line.slice(space + 1) };
    })
    .filter(({ at }) => !Number.isNaN(at));
}

/** Reads each container's log through the API server, and after a crash what its last run left. */
export function podStream(
  cluster: Pick<ClusterReader, 'list' | 'logs'>,
  scope: { namespaces?: string[]; wanted: (origin: Origin) => boolean },
  saved: unknown,
): LogStream {
  let cursor = saved as Cursor | undefined;
  let sweep: Sweep | undefined;
  let skipped = false;

  async function startSweep({ places, upTo }: Cursor, now: Time): Promise<Sweep> {
    const targets: Target[] = [];
    for (const namespace of scope.namespaces ?? [''])
      for (const pod of await cluster.list('Pod', namespace))
        if (scope.wanted(originOf(pod))) targets.push(...targetsOf(pod, places, upTo));
    const left = targets.slice(0, MAX_CONTAINERS);
    const keys = new Set(left.map(({ key }) => key));
    for (const key of Object.keys(places)) if (!keys.has(key)) Reflect.deleteProperty(places, key);
    const reason = `Only ${MAX_CONTAINERS} of ${targets.length} containers are read. List "services".`;
    return { to: now, left, failures: targets.length > left.length ? [{ reason }] : [] };
  }

  /** Says whether the container has more from before `to`. */
  async function readOne(target: Target, from: Cursor, to: Time, batch: Batch): Promise<boolean> {
    const { key, pod, container, restarts, origin } = target;
    const since = wholeSecond(Math.max(from.startedAt, from.upTo - SKEW));
    const place = (from.places[key] ??= { since, seen: [], restarts: Math.max(0, restarts - 1) });
    const previous = restarts > place.restarts;
    const request = { pod, container, previous, sinceTime: place.since, limitBytes: LIMIT_BYTES };
    const log = (await cluster.logs(request)) ?? '';

    const [lines, seen] = [parse(log), new Set(place.seen)];
    const unseen = lines.filter((line) => !seen.has(line.key));
    for (const { at, text } of unseen)
      if (at >= from.startedAt) batch.lines.push({ text, stream: key, origin });
    const last = lines.at(-1)?.at ?? place.since;
    const cut = Buffer.byteLength(log) >= LIMIT_BYTES;
    // More than the limit in two seconds can never be read to its end.
    const stuck = cut && unseen.length === 0;
    if (stuck || restarts > place.restarts + 1) batch.gaps.push(origin);

    const next = Math.max(place.since, wholeSecond(stuck ? last + SECOND : last - SECOND));
    const kept = lines.filter(({ at }) => at >= next).map((line) => line.key);
    // While `since` stands, lines of another run that were seen may come up again.
    place.seen = next === place.since ? [...new Set([...place.seen, ...kept])] : kept;
    place.since = next;
    if (previous) place.restarts = cut ? restarts - 1 : restarts;
    return previous || (cut && last < to);
  }

  return {
    async read(now) {
      if (!cursor || now - cursor.upTo > MAX_BEHIND) {
        skipped = cursor !== undefined;
        [cursor, sweep] = [{ startedAt: now, upTo: now, places: {} }, undefined];
      }
      const from = cursor;
      const { to, left, failures } = (sweep ??= await startSweep(from, now));
      const batch: Batch = { lines: [], more: true, late: 0, gaps: [], failures };
      while (left.length > 0 && batch.lines.length < BATCH_LINES) {
        const reads = left.splice(0, AT_ONCE).map(async (target) => {
          try {
            if (await readOne(target, from, to, batch)) left.push(target);
          } catch (error) {
            failures.push({ reason: messageOf(error), origin: target.origin });
          }
        });
        await Promise.all(reads);
      }
      if (left.length > 0) return batch;
      const gaps = skipped ? 'everywhere' : batch.gaps;
      [from.upTo, sweep, skipped] = [to, undefined, false];
      return { ...batch, gaps, more: false, upTo: to };
    },
    cursor: () => structuredClone(cursor),
  };
}
