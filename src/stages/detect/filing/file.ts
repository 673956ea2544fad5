import { setImmediate as nextTurn } from 'node:timers/promises';
import { Signal } from '../../../core/api/v1/incident.ts';
import { dayFolder, incidentIdOf, OPEN, slug } from '../../../core/api/v1/paths.ts';
import { digest } from '../../../core/base/json.ts';
import { groupBy, unique } from '../../../core/base/lists.ts';
import { DAY, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { dependenciesOf, edgesOf } from '../../../core/config/graph.ts';
import {
  asReport,
  incidentName,
  newIncidentPath,
  numberedKey,
  plainName,
  subjectIn,
  subjectKey,
  type Located,
  type Report,
} from '../../../core/detect/intake.ts';
import { inFilingOrder, Router } from '../../../core/detect/routing.ts';
import { heardBefore, updateAfterClose, updateIn } from '../../../core/detect/updates.ts';
import { callsIn, sameService } from '../../../core/incident/cascade.ts';
import type { Incident } from '../../../core/incident/fold.ts';
import type { KnownSignal } from '../../../core/incident/signals.ts';
import { countsAsIncident } from '../../../core/incident/status.ts';
import { signalsMessage, type Arrival } from '../../../present/commit-messages.ts';
import { dropBackground } from '../../../store/background.ts';
import { stemOf } from '../../../store/find.ts';
import { memo } from '../../../store/git/cache.ts';
import type { NewCommit } from '../../../store/records.ts';
import type { Snapshot } from '../../../store/snapshot.ts';
import type { View } from '../../../store/store.ts';
import { eventFile, openPointerFile, recordFile } from '../../../store/writes.ts';

/** Keeps a record far below the size that its reader refuses, and quick to read, however large the storm. */
const MAX_SIGNALS_LENGTH = 256 * 1024;

/** An incident is filed under the day that it began, which may be this many before it closed. */
const LONGEST_DAYS = 7;

interface Past {
  /** The last word on this report's fingerprint. */
  known(report: Located): Promise<KnownSignal | undefined>;
  /** The incident about the same thing that closed last, if that was within a day. */
  recurrence(subject: string, report: Located): Promise<Incident | undefined>;
}

interface Found {
  incidents: Incident[];
  known: Map<string, KnownSignal>;
}

/** Closed incidents, found by day and name rather than by reading history. */
function pastOf(view: View, config: Config, now: Time): Past {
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
    async recurrence(subject, report) {
      const times = Array.from({ length: LONGEST_DAYS + 2 }, (_, days) => now - days * DAY);
      const closedAt = ({ recovery, resolution }: Incident): Time =>
        (recovery ?? resolution)?.at ?? -Infinity;
      return (await around(report, times)).incidents
        .filter((incident) => closedAt(incident) >= now - DAY && countsAsIncident(incident))
        .filter(
          ({ opening, signals }) =>
            subjectIn(opening.key) === subject ||
            signals.some(({ service }) => sameService(service, report.service)),
        )
        .sort((a, b) => closedAt(a) - closedAt(b))
        .at(-1);
    },
  };
}

async function unusedKey(
  snapshot: Snapshot,
  subject: string,
  planned: NewCommit['files'],
): Promise<string> {
  for (let number = 1; ; number++) {
    const key = numberedKey(subject, number);
    if (!(planned[`${OPEN}/${key}`] ?? (await snapshot.entry(`${OPEN}/${key}`)))) return key;
  }
}

async function unusedPath(
  snapshot: Snapshot,
  key: string,
  opener: Located,
  now: Time,
): Promise<string> {
  const name = incidentName(opener, opener.signal);
  for (let collisions = 0; ; collisions++) {
    const path = newIncidentPath(key, name, opener.signal, now, collisions);
    if (!(await snapshot.entry(path))) return path;
  }
}

/** The signals in order, in as few records as can hold them. */
function inRecords(signals: Signal[]): Signal[][] {
  const records: Signal[][] = [];
  let room = 0;
  for (const signal of signals) {
    const { length } = JSON.stringify(signal);
    if (length > room) {
      records.push([]);
      room = MAX_SIGNALS_LENGTH;
    }
    records.at(-1)?.push(signal);
    room -= length;
  }
  return records;
}

/** Keeps signals in git, one to a line, where no fold reads them. The same ones are kept once. */
async function surplusFile(
  snapshot: Snapshot,
  incidentPath: string,
  signals: Signal[],
): Promise<NewCommit['files'] | undefined> {
  if (signals.length === 0) return undefined;
  const text = signals.map((signal) => `${JSON.stringify(Signal.encode(signal))}\n`).join('');
  const path = `${incidentPath}/surplus/${digest(text)}.jsonl`;
  return (await snapshot.entry(path)) ? undefined : { [path]: text };
}

export interface Filing {
  commits: NewCommit[];
  /** Reports whose incident cannot be read. */
  left: Located[];
  /** What a person must repair before those can be filed. */
  damage: string[];
  /** Ends that changed nothing. */
  repeated: Report[];
}

/** Files reports under their incidents, in one commit however many incidents there are. */
export async function fileReports(
  view: View,
  config: Config,
  reports: Located[],
  now: Time,
  interruption: AbortSignal,
): Promise<Filing> {
  const { snapshot, environment } = view;
  const { damaged } = await snapshot.open();
  const here = await view.watchedIncidents();
  const calls = callsIn(config);
  const router = new Router(environment, here, calls, config.settings.detection.cascade);
  const past = pastOf(view, config, now);
  const left: Located[] = [];
  const repeated: Report[] = [];
  const damage = new Set<string>();

  for (const report of inFilingOrder(reports, calls)) {
    const subject = subjectKey(environment, report, report.signal);
    const unreadable = damaged.find(({ key }) => subjectIn(key) === subject);
    if (unreadable) {
      damage.add(unreadable.error);
      left.push(report);
      continue;
    }
    const held = router.held(report.signal.fingerprint);
    const update = held
      ? updateIn(report, heardBefore({ recordedAt: now, ...held }, report, now))
      : updateAfterClose(report, heardBefore(await past.known(report), report, now));
    if (update) router.add({ ...report, signal: { ...update, service: report.service } });
    else if (report.signal.endedAt !== undefined) repeated.push(asReport(report));
  }

  /** Writing a storm's records takes seconds, in which requests are answered and a more severe alert may come. */
  async function yieldToOthers(): Promise<void> {
    await nextTurn();
    interruption.throwIfAborted();
  }

  const files: NewCommit['files'] = {};
  const arrivals: Arrival[] = [];
  for (const to of router.changed) {
    const { subject, stored, opener, added, surplus } = to;
    const signals = added.map(({ signal }) => signal);
    const records = inRecords(signals);
    let path = stored?.path ?? '';
    if (opener) {
      const key = await unusedKey(snapshot, subject, files);
      path = await unusedPath(snapshot, key, opener, now);
      const { service, about, affects, unmatched } = opener;
      const recurs = (await past.recurrence(subject, opener))?.path;
      const opening = { at: now, environment, key, service, about, affects, unmatched, recurs };
      Object.assign(
        files,
        recordFile({ path }, 'incident', { ...opening, signals: records.shift() ?? [] }),
        openPointerFile(key, { path }),
      );
    }
    const events = [...(stored?.events ?? [])];
    for (const some of records) {
      const event = { kind: 'signals', at: now, signals: some } as const;
      Object.assign(files, eventFile({ path, events }, event));
      events.push(event);
      if (records.length > 1) await yieldToOthers();
    }
    if (to.isOver && to.signals.every(({ endedAt }) => endedAt !== undefined))
      Object.assign(files, dropBackground({ path }));
    const noted = await surplusFile(snapshot, path, surplus);
    Object.assign(files, noted);
    if (signals.length > 0 || noted)
      arrivals.push({ id: incidentIdOf(path), opens: !stored, signals: [...signals, ...surplus] });
  }
  return {
    commits: arrivals.length > 0 ? [{ message: signalsMessage(arrivals), files }] : [],
    left,
    damage: [...damage],
    repeated,
  };
}
