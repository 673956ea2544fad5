import type { Signal } from '../../../core/api/v1/incident.ts';
import { truncate } from '../../../core/base/text.ts';
import { MINUTE } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { isWatched } from '../../../core/config/services.ts';
import type { Drop } from '../../../core/detect/drops.ts';
import {
  asReport,
  incidentKey,
  type Located,
  type Location,
  type Report,
} from '../../../core/detect/intake.ts';
import { MAX_LABELS } from '../../../core/detect/notification.ts';
import { overflowFor } from '../../../core/detect/routing.ts';
import type { Incident } from '../../../core/incident/fold.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { redactEach } from '../../../core/redact/secret-references.ts';
import type { Context } from '../../../runtime/context.ts';
import type { Search } from '../locate/locator.ts';

/** How long alerts wait for a cluster that does not answer, before they are recorded without a service. */
const PATIENCE = 2 * MINUTE;

const ELSEWHERE: Drop = { reason: 'namespace' };

export interface Sorted {
  /** Redacted, and ready to file. */
  located: Located[];
  /** They wait for the cluster to answer. */
  waiting: Report[];
  dropped: (Report & { drop: Drop })[];
}

/** Sorts the reports of one commit, a batch at a time. */
interface Sorter {
  sort(reports: Report[]): Promise<Sorted>;
  /** At most how many incidents those so far would open. */
  newIncidents: number;
  /** Why the cluster does not answer. */
  outage?: Error;
}

interface Judges {
  cluster: ClusterReader;
  search: Search;
  dropOf: (signal: Signal) => Drop | undefined;
}

/** Limit: A label's name is cut to this. */
const MAX_LABEL_NAME_LENGTH = 200;

/** Twenty times what is kept of a text. Redacting the rest would only take time. */
const MAX_READ = 20_000;

function mapLabels(
  labels: Record<string, string>,
  change: (name: string, value: string) => [string, string],
): Record<string, string> {
  // A webhook refuses more, but a poll cannot.
  const kept = Object.entries(labels).slice(0, MAX_LABELS);
  return Object.fromEntries(kept.map((label) => change(...label)));
}

/** Only outside text goes through, since a fingerprint could be taken for a card number. */
async function redacted(
  reports: Located[],
  config: Config,
  cluster: ClusterReader,
): Promise<Located[]> {
  const head = (text: string): string => truncate(text, MAX_READ);
  const texts = await redactEach(
    cluster,
    reports.map(({ service, unmatched, signal: { name, summary, labels, links, facts } }) => {
      const signal = {
        name: head(name),
        summary: summary && head(summary),
        labels: mapLabels(labels, (key, value) => [head(key), head(value)]),
        links,
        facts,
      };
      return { workload: service?.workload, value: { unmatched, signal } };
    }),
    config.settings.redact,
  );
  return reports.map((report, index) => {
    const signal = { ...report.signal, ...texts[index]?.signal };
    const labels = mapLabels(signal.labels, (key, value) => [
      truncate(key, MAX_LABEL_NAME_LENGTH),
      value,
    ]);
    return { ...report, unmatched: texts[index]?.unmatched, signal: { ...signal, labels } };
  });
}

/** An alert stays with the service that it had, even once its pod is gone. */
function locationsIn(incidents: Incident[]): Map<string, Location> {
  const known = new Map<string, Location>();
  for (const { opening, signals } of incidents) {
    const { about, affects, unmatched } = opening;
    const elsewhere = { about, affects, unmatched };
    for (const { fingerprint, service = opening.service } of signals)
      known.set(fingerprint, service ? { service } : elsewhere);
  }
  return known;
}

export async function openSorter(
  { environment, store, clock }: Context,
  config: Config,
  { cluster, search, dropOf }: Judges,
  interruption: AbortSignal,
): Promise<Sorter> {
  const open = await store.latest.openIncidents();
  const [known, keys] = [locationsIn(open), new Set(open.map(({ opening }) => opening.key))];

  async function find({ signal, receivedAt }: Report): Promise<Location | Drop | undefined> {
    const { service, labels } = signal;
    if (service)
      return isWatched(config, environment, service.workload.namespace) ? { service } : ELSEWHERE;
    try {
      return (await search.find(labels)) ?? ELSEWHERE;
    } catch (error) {
      sorter.outage = error as Error;
      return clock.now() >= receivedAt + PATIENCE ? search.giveUp(labels, error) : undefined;
    }
  }

  function withRoom(report: Located): Located {
    const { signal } = report;
    if (known.has(signal.fingerprint)) return report;
    const key = incidentKey(environment, report, signal);
    if (keys.has(key)) return report;
    const overflow = overflowFor(report, keys.size);
    if (overflow) return { ...asReport(report), ...overflow };
    keys.add(key);
    sorter.newIncidents++;
    return report;
  }

  const sorter: Sorter = {
    newIncidents: 0,
    async sort(reports) {
      const sorted: Sorted = { located: [], waiting: [], dropped: [] };
      for (const report of reports) {
        interruption.throwIfAborted();
        const { signal } = report;
        // What an incident holds must be able to end, though the config may since have changed.
        const [drop, held] = [dropOf(signal), known.get(signal.fingerprint)];
        const isDropped =
          drop && (!held || (drop.reason === 'datasource' && signal.endedAt === undefined));
        const found = isDropped ? drop : (held ?? (await find(report)));
        if (!found) sorted.waiting.push(report);
        else if ('reason' in found) sorted.dropped.push({ ...report, drop: found });
        else sorted.located.push({ ...report, ...found });
      }
      return {
        ...sorted,
        located: (await redacted(sorted.located, config, cluster)).map(withRoom),
      };
    },
  };
  return sorter;
}
