import type { Signal } from '../../../core/api/v1/incident.ts';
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
import { overflowFor } from '../../../core/detect/overflow.ts';
import type { Incident } from '../../../core/incident/fold.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import type { Context } from '../../../runtime/context.ts';
import type { Search } from '../locate/locator.ts';
import { redacted } from './redacted.ts';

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
export interface Sorter {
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
