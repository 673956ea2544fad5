import { dayFolder, slug } from '../../../core/api/v1/paths.ts';
import { groupBy, unique } from '../../../core/base/lists.ts';
import { DAY, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { dependenciesOf, edgesOf } from '../../../core/config/graph.ts';
import { incidentName, plainName, type Known, type Located } from '../../../core/detect/intake.ts';
import { sameService } from '../../../core/incident/cascade.ts';
import type { Incident } from '../../../core/incident/fold.ts';
import { stemOf } from '../../../store/find.ts';
import { memo } from '../../../store/git/cache.ts';
import type { View } from '../../../store/store.ts';

/** An incident is filed under the day that it began, which may be this many before it closed. */
const LONGEST_DAYS = 7;

interface Past {
  /** The last word on this report's fingerprint. */
  known(report: Located): Promise<Known | undefined>;
  /** The incident about the same thing that closed last, if that was within a day. */
  recurrence(key: string, report: Located): Promise<Incident | undefined>;
}

interface Found {
  incidents: Incident[];
  known: Map<string, Known>;
}

/** Closed incidents, found by day and name rather than by reading history. */
export function pastOf(view: View, config: Config, now: Time): Past {
  const edges = edgesOf(config).flatMap((edge) => [edge, { from: edge.to, to: edge.from }]);
  const found = memo<Found>(10_000);

  /** A day's incidents by name, since a busy day is too long to go through for each report. */
  const listings = memo<Map<string, string[]>>(1000);
  const idsOn = (day: string): Promise<Map<string, string[]>> =>
    listings(day, async () =>
      groupBy(
        (await view.snapshot.list(day)).map(({ name }) => name),
        stemOf,
      ),
    );

  async function read(report: Located, days: string[]): Promise<Incident[]> {
    // A cascade is named after the service that opened it, which may be any that is connected.
    const connected = report.service ? dependenciesOf(edges, report.service.name) : [];
    const names = new Set(connected.map(({ service }) => slug(service)));
    names.add(incidentName(report, report.signal)).add(plainName(report, report.signal));
    const incidents: Incident[] = [];
    for (const day of days) {
      const byName = await idsOn(day);
      const ids = [...names].flatMap((name) => byName.get(name) ?? []);
      incidents.push(...(await view.readableIncidents(ids.map((id) => `${day}/${id}`))));
    }
    return incidents.sort((a, b) => a.opening.at - b.opening.at);
  }

  function around(report: Located, times: Time[]): Promise<Found> {
    const days = unique(times.map(dayFolder));
    return found(JSON.stringify([incidentName(report, report.signal), days]), async () => {
      const incidents = await read(report, days);
      const signals = incidents.flatMap((incident) => incident.signals);
      signals.sort((a, b) => a.recordedAt - b.recordedAt);
      return { incidents, known: new Map(signals.map((one) => [one.fingerprint, one])) };
    });
  }

  return {
    async known(report) {
      const { fingerprint, startedAt } = report.signal;
      const times = [now, now - DAY, startedAt, startedAt - DAY];
      return (await around(report, times)).known.get(fingerprint);
    },
    async recurrence(key, report) {
      const times = Array.from({ length: LONGEST_DAYS + 2 }, (_, days) => now - days * DAY);
      const closedAt = ({ recovery, resolution }: Incident): Time =>
        (recovery ?? resolution)?.at ?? -Infinity;
      return (await around(report, times)).incidents
        .filter((incident) => closedAt(incident) >= now - DAY)
        .filter(
          ({ opening, signals }) =>
            opening.key === key ||
            signals.some(({ service }) => sameService(service, report.service)),
        )
        .sort((a, b) => closedAt(a) - closedAt(b))
        .at(-1);
    },
  };
}
