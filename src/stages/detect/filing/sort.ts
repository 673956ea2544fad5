import type { Signal } from '../../../core/api/v1/incident.ts';
import { count, truncate } from '../../../core/base/text.ts';
import { DAY, MINUTE, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { isWatched } from '../../../core/config/services.ts';
import { WEBHOOK } from '../../../core/detect/alerts.ts';
import { whyDropped, type Drop } from '../../../core/detect/drops.ts';
import {
  asReport,
  subjectIn,
  subjectKey,
  type Located,
  type Location,
  type Report,
} from '../../../core/detect/intake.ts';
import { MAX_LABELS } from '../../../core/detect/notification.ts';
import { overflowFor } from '../../../core/detect/routing.ts';
import type { Incident } from '../../../core/incident/fold.ts';
import type { ClusterReader } from '../../../core/kinds/cluster-reader.ts';
import { redactAndCap } from '../../../core/redact/redact.ts';
import { redactEach } from '../../../core/redact/secret-references.ts';
import type { StageContext } from '../../../runtime/stage.ts';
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
  /** About how many incidents those so far would open. */
  newIncidents: number;
  /** Why the cluster does not answer. */
  outage?: Error;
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
  { environment, store, clock, sources }: StageContext,
  config: Config,
  search: Search,
  dropOf: (signal: Signal) => Drop | undefined,
  interruption: AbortSignal,
): Promise<Sorter> {
  const open = await store.latest.watchedIncidents();
  const known = locationsIn(open);
  const subjects = new Set(open.map(({ opening }) => subjectIn(opening.key)));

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
    const subject = subjectKey(environment, report, signal);
    if (subjects.has(subject)) return report;
    const overflow = overflowFor(report, open.length + sorter.newIncidents);
    if (overflow) return { ...asReport(report), ...overflow };
    subjects.add(subject);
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
      sorted.located = (await redacted(sorted.located, config, sources.cluster)).map(withRoom);
      return sorted;
    },
  };
  return sorter;
}

/** The source that fails while Grafana cannot evaluate some rule. */
const DATASOURCES = `${WEBHOOK}grafana/datasources`;

/** Grafana repeats what still fires every four hours by default, and its end may never be sent. */
const REMEMBERED = DAY;
const MAX_RULES = 10_000;

/** Alertmanager's alerts have one source, whether they were pushed or polled. */
function sourceOf({ signal: { source }, current }: Report): string {
  return source === 'alertmanager' && !current ? WEBHOOK + source : source;
}

interface Drops {
  judge(config: Config): (signal: Signal) => Drop | undefined;
  /** Counts them, and reports the rules that Grafana cannot evaluate. */
  note(dropped: Sorted['dropped'], config: Config): Promise<void>;
}

export function openDrops({ environment, health, clock }: StageContext): Drops {
  /** The rules that Grafana cannot evaluate, by fingerprint. */
  const failing = new Map<string, { rule: string; at: Time }>();

  function judge(config: Config): (signal: Signal) => Drop | undefined {
    const dropOf = whyDropped(config, environment);
    // The end of a rule that fired for its query's failure does not say so.
    const endsFailure = ({ fingerprint, endedAt }: Signal): boolean =>
      endedAt !== undefined && failing.has(fingerprint);
    return (signal) => (endsFailure(signal) ? { reason: 'datasource' } : dropOf(signal));
  }

  async function note(dropped: Sorted['dropped'], config: Config): Promise<void> {
    for (const report of dropped) {
      const { drop, signal, receivedAt } = report;
      health.noteDrop(sourceOf(report), drop);
      const { rulename, alertname = '' } = signal.labels;
      if (signal.endedAt !== undefined) failing.delete(signal.fingerprint);
      else if (drop.reason === 'datasource' && failing.size < MAX_RULES)
        failing.set(signal.fingerprint, {
          rule: (rulename ?? alertname).slice(0, 1000),
          at: receivedAt,
        });
    }
    for (const [fingerprint, { at }] of failing)
      if (at + REMEMBERED < clock.now()) failing.delete(fingerprint);

    const rules = [...new Set([...failing.values()].map(({ rule }) => rule))];
    if (rules.length === 0) {
      health.forget(DATASOURCES);
      return;
    }
    const { value: names } = await redactAndCap(rules.slice(0, 3), config.settings.redact);
    health.note(DATASOURCES, {
      error: `Grafana gets an error or no data for ${count(rules.length, 'rule')}, which cannot alert meanwhile: ${names.join(', ')}`,
    });
  }

  return { judge, note };
}
