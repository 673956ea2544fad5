import type { WorkloadRef } from '../../../core/api/v1/refs.ts';
import { MINUTE, type Time } from '../../../core/base/time.ts';
import { raisedBy, type NamedCluster } from '../../../core/detect/named-cluster.ts';
import { unlessRefused } from '../../../core/kinds/cluster-reader.ts';
import { isRandom, numbersItsPods } from '../../../core/kinds/generated-names.ts';
import { traitsOf } from '../../../core/kinds/kinds.ts';
import { controllerOf, describeRef, selects } from '../../../core/kinds/objects.ts';
import type { Clock } from '../../../ports/clock.ts';
import type { Series, Telemetry } from '../../../ports/telemetry.ts';
import { isFailing } from './owners.ts';
import type { Reads } from './reads.ts';

/** How long a Prometheus that failed is left alone, so that each batch does not wait for it again. */
const BACKOFF = 5 * MINUTE;

/** An alert that says which cluster it is from, and the workload here that its names lead to. */
interface Alert {
  named: NamedCluster;
  labels: Record<string, string>;
  workload: WorkloadRef;
  /** The pod that it names as its subject. */
  pod?: string;
}

type Judge = (alert: Alert) => Promise<boolean>;

/** Whether this cluster has the very pod, or an event from when it did. */
async function hasPod(reads: Reads, { pod: name, workload, labels }: Alert): Promise<boolean> {
  if (name === undefined) return false;
  const { namespace } = workload;
  const isSame = (uid: string | undefined, random: boolean): boolean =>
    labels.uid === undefined ? random : labels.uid === uid;
  const pod = await reads.get({ kind: 'Pod', namespace, name });
  const random = !numbersItsPods(workload.kind) && isRandom(name);
  if (pod && (random || isSame(pod.metadata.uid, random))) return true;
  return (await reads.list('Event', namespace)).some(
    ({ involvedObject: it }) => it.kind === 'Pod' && it.name === name && isSame(it.uid, random),
  );
}

/** Whether the pod is of a release that this cluster has never had. */
async function isOfUnknownRelease(reads: Reads, { pod, workload }: Alert): Promise<boolean> {
  if (pod === undefined || traitsOf(workload.kind).revisions !== 'ReplicaSet') return false;
  const sets = await reads.list('ReplicaSet', workload.namespace);
  return !sets.some(({ metadata }) => `${metadata.name}-`.startsWith(pod.slice(0, -5)));
}

/** One of the workload's pods, whose name no other cluster has. */
async function uniquePodOf(reads: Reads, ref: WorkloadRef): Promise<string | undefined> {
  const selector = numbersItsPods(ref.kind) ? undefined : (await reads.get(ref))?.spec.selector;
  return (await reads.list('Pod', ref.namespace)).find(
    ({ metadata }) =>
      selects(selector, metadata.labels) && controllerOf(metadata) && isRandom(metadata.name),
  )?.metadata.name;
}

/**
 * Gives a judge for each batch, of whether an alert is this cluster's. A cluster does not know what
 * others call it, so that is learned from evidence, and is forgotten at a restart.
 */
export function ownClusterJudge(telemetry: Telemetry, clock: Clock): (reads: Reads) => Judge {
  /** By label, the values that came with one of this cluster's own pods. */
  const proven = new Map<string, Set<string>>();
  const prove = (label: string, value: string): void =>
    void proven.set(label, (proven.get(label) ?? new Set<string>()).add(value));
  let backsOffUntil: Time = 0;

  async function ask(query: string): Promise<Series['labels'][]> {
    const now = clock.now();
    if (now < backsOffUntil) return [];
    try {
      const span = { from: now - 2 * MINUTE, to: now, step: MINUTE };
      return (await telemetry.range(query, span)).map(({ labels }) => labels);
    } catch {
      backsOffUntil = clock.now() + BACKOFF;
      return [];
    }
  }

  return (reads) => {
    let raised: Promise<ReturnType<typeof raisedBy>> | undefined;
    const [asked, failing] = [new Set<string>(), new Map<string, boolean>()];

    /** A store that holds several clusters has the label on the series of this one's pods. */
    async function askForName({ named: { label }, workload }: Alert): Promise<void> {
      const pod = asked.has(label) ? undefined : await uniquePodOf(reads, workload);
      if (pod === undefined || !/^[a-z_]\w*$/i.test(label)) return;
      asked.add(label);
      const selector = `{namespace="${workload.namespace}",pod="${pod}"}`;
      for (const { [label]: value } of await ask(`group by (${label}) (${selector})`))
        if (value !== undefined) prove(label, value);
    }

    async function judge(alert: Alert): Promise<boolean> {
      const { label, value, remote, rival } = alert.named;
      const isProven = (): boolean => proven.get(label)?.has(value) === true;
      if (!isProven() && !remote && (await hasPod(reads, alert))) prove(label, value);
      if (isProven()) return true;
      raised ??= ask('ALERTS{alertstate="firing"}').then(raisedBy);
      if ((await raised)(alert.labels, alert.named)) return true;
      if (!remote) await askForName(alert);
      if (proven.has(label) || rival !== undefined) return isProven();
      // With no name to go by, it counts only where this cluster shows a fault too.
      const key = describeRef(alert.workload);
      failing.set(key, failing.get(key) ?? (await isFailing(reads, alert.workload, clock.now())));
      return failing.get(key) === true && !(await isOfUnknownRelease(reads, alert));
    }
    return (alert) => unlessRefused(judge(alert), false);
  };
}
