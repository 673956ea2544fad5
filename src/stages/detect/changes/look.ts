import { unique } from '../../../core/base/lists.ts';
import { MINUTE, SECOND, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { renderQuery } from '../../../core/config/services.ts';
import type { SeenSymptom } from '../../../core/detect/episodes.ts';
import { harm, type Judging } from '../../../core/detect/harm.ts';
import { isSettled, podHarm, type PodsNow } from '../../../core/detect/pod-harm.ts';
import { leadsTo } from '../../../core/detect/reach.ts';
import {
  errorHarm,
  goldenHarm,
  goldenWait,
  isError,
  LOG_READ,
  type GoldenReading,
} from '../../../core/detect/traffic-harm.ts';
import { groupLogs } from '../../../core/evidence/log-patterns.ts';
import { covered, tallyLogs, type Tally } from '../../../core/evidence/log-rates.ts';
import { oldestAndNewest } from '../../../core/evidence/read-baseline.ts';
import { logsWithin, readLogs } from '../../../core/evidence/read-logs.ts';
import type { WorkloadRef } from '../../../core/api/v1/refs.ts';
import { unlessRefused, type ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { isReady, livePods, readinessChangedAt } from '../../../core/kinds/definitions/pod.ts';
import { familyOf } from '../../../core/kinds/family.ts';
import type { KubeObject, Workload } from '../../../core/kinds/objects.ts';
import { replicasOf } from '../../../core/kinds/workload-state.ts';
import { referencedBy } from '../../../core/redact/secret-references.ts';
import { readValues } from '../../../runtime/metric-values.ts';
import type { Sources } from '../../../runtime/toolbox.ts';

/** Limit: A look after a change reads this many of a container's latest lines, so it misses errors rarer than one line in a hundred. */
const TAIL_LINES = 1000;
const TAIL = { tailLines: TAIL_LINES, limitBytes: 256 * 1024 };
const STEP = 15 * SECOND;

export interface Running extends Omit<PodsNow, 'warnings'> {
  workload: Workload;
  /** All that its warnings can be about. */
  family: KubeObject[];
}

export async function readRunning(
  cluster: ClusterReader,
  ref: WorkloadRef,
): Promise<Running | undefined> {
  const workload = await cluster.get(ref);
  if (!workload) return undefined;
  const { revisions, pods } = await familyOf(cluster, ref, workload);
  const family = [workload, ...revisions, ...pods];
  return { workload, pods, family, replicas: replicasOf(ref.kind, workload) };
}

interface Look extends Pick<Sources, 'cluster' | 'telemetry'> {
  config: Config;
  running: Running;
  judging: Judging;
  /** When each change that has a baseline was made, whether or not it is still judged. */
  changes: Time[];
  lost: string[];
  calleeRolling: boolean;
}

async function lookAtPods({ cluster, config, running, judging }: Look): Promise<SeenSymptom[]> {
  const { namespace } = running.workload.metadata;
  const uids = new Set(running.family.map(({ metadata }) => metadata.uid));
  const events = isSettled(running)
    ? []
    : await unlessRefused(cluster.list('Event', namespace), []);
  const warnings = events.filter(
    ({ type, involvedObject: { uid = '' } }) => type === 'Warning' && uids.has(uid),
  );
  return podHarm({ ...running, warnings }, judging, config.settings.sources.kubernetes);
}

/** A Service that now leads to other pods, as in a switch from blue to green, has lost nothing. */
async function lookAtEndpoints({ cluster, running, judging, lost }: Look): Promise<SeenSymptom[]> {
  const { namespace } = running.workload.metadata;
  const { service: raised } =
    judging.raised.find(({ name }) => name === 'NoEndpoints')?.facts ?? {};
  if (lost.length === 0 && raised === undefined) return [];
  for (const service of await cluster.list('Service', namespace)) {
    const [{ name }, { selector } = {}] = [service.metadata, service.spec];
    if (!selector || (name !== raised && !lost.includes(name))) continue;
    const pods = livePods(await cluster.list('Pod', namespace, selector));
    if (pods.some((pod) => leadsTo(service, pod))) continue;
    const changedAt = judging.baselines.at(-1)?.at;
    const summary = `Service ${name} has lost all its endpoints`;
    const found = { summary, facts: { service: name }, after: judging.wait };
    // A later change finds the same Service as empty as it was, which is no new harm.
    if (changedAt === undefined || name === raised) return [harm('NoEndpoints', judging)];
    return [harm('NoEndpoints', judging, { ...found, changedAt })];
  }
  return [];
}

/** Only what pods say once they are ready and until they are told to go, which leaves out a warm-up and a shutdown. */
async function readErrors({
  cluster,
  config,
  running,
  judging,
}: Look): Promise<Tally[] | undefined> {
  const { now } = judging;
  const pods = oldestAndNewest(livePods(running.pods).filter(isReady));
  const reads = pods.map(async (pod) => {
    const sinceTime = Math.max(now - LOG_READ, readinessChangedAt(pod));
    return logsWithin(
      await readLogs([pod], [{ sinceTime, ...TAIL }], { cluster, now }),
      sinceTime,
      Infinity,
    );
  });
  const streams = (await Promise.all(reads)).flat();
  if (covered(streams) === 0) return undefined;
  const { spec, metadata } = running.workload;
  const groups = groupLogs(streams, now).filter(isError);
  const spared = referencedBy(spec.template.spec, metadata.namespace);
  return tallyLogs(groups, streams, config.settings.redact, spared);
}

/** Prometheus keeps their past, so no baseline needs to. */
async function readGolden({ telemetry, config, judging, changes }: Look): Promise<GoldenReading[]> {
  const { service, now, baselines, raised, wait, startingAt } = judging;
  // The service may have been broken before the first, and put right since.
  const ends = unique([...baselines.slice(0, 1), ...baselines.slice(-1)]).map(({ at }) => at);
  const readings: GoldenReading[] = [];
  for (const query of config.queries) {
    const { name, signal: kind, unit } = query;
    if (kind !== 'errors' && kind !== 'latency') continue;
    const promql = renderQuery(query, service);
    const span = goldenWait(promql, wait);
    const due = ends.filter((at) => now - span >= Math.max(at, startingAt));
    if (due.length === 0 && !raised.some(({ facts }) => facts?.query === name)) continue;
    const points = Math.ceil(span / STEP) + 1;
    const lately = await readValues(telemetry, promql, now, { points, step: STEP });
    if (due.length === 0) readings.push({ name, kind, unit, changedAt: now, before: [], lately });
    for (const changedAt of due) {
      const before = await readValues(telemetry, promql, changedAt, { points: 30, step: MINUTE });
      const last = changes.findLast((at) => at < changedAt) ?? changedAt;
      const sinceLast = Math.ceil((changedAt - last) / MINUTE);
      readings.push({ name, kind, unit, changedAt, before, sinceLast, lately });
    }
  }
  return readings;
}

/** What could not be read has neither begun nor ended, and hides nothing else. */
export async function lookForHarm(look: Look): Promise<{ seen: SeenSymptom[]; errors: unknown[] }> {
  const { judging, calleeRolling } = look;
  const errors: unknown[] = [];
  const looks = {
    PodsFailing: lookAtPods(look),
    NoEndpoints: lookAtEndpoints(look),
    NewErrors: readErrors(look).then((read) => errorHarm(read, judging, calleeRolling)),
    GoldenSignalBroke: readGolden(look).then((read) => goldenHarm(read, judging)),
  };
  const seen = Object.entries(looks).map(([name, found]) =>
    found.catch((error: unknown) => {
      errors.push(error);
      return [harm(name, judging)];
    }),
  );
  return { seen: (await Promise.all(seen)).flat(), errors };
}
