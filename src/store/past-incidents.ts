import type { ServiceRef } from '../core/api/v1/incident.ts';
import { dayFolder, slug } from '../core/api/v1/paths.ts';
import type { Run } from '../core/api/v1/prediction.ts';
import { DAY, type Time } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { dependenciesOf, dependentsOf, edgesOf } from '../core/config/graph.ts';
import type { Cut } from '../core/evidence/readers.ts';
import type { Incident } from '../core/incident/fold.ts';
import { isRequest } from '../core/incident/request.ts';
import { sameRef } from '../core/kinds/objects.ts';
import { runsOf, type Trouble } from '../core/predict/track-record.ts';
import { stemOf } from './find.ts';
import type { Snapshot } from './snapshot.ts';

// Folders are named by day and service, so these bound the work whatever the history holds.
/** Limit: A service's past incidents and an action's track record reach back this many days. */
const DAYS = 30;
const MAX_CLOSED = 20;
const MAX_TRACKED = 30;

interface Scope {
  snapshot: Snapshot;
  config: Config;
  environment: string;
  /** The open ones, which may have begun on any day. */
  incidents: Incident[];
}

/** The folders of a service's incidents, and of those of `others`, newest day first. */
async function recentFolders(
  snapshot: Snapshot,
  now: Time,
  enough: number,
  service: string,
  others: string[] = [],
): Promise<{ own: string[]; near: string[] }> {
  const [own, near]: [string[], string[]] = [[], []];
  const [stem, otherStems] = [slug(service), new Set(others.map((name) => slug(name)))];
  for (let day = 0; day < DAYS && own.length < enough; day++) {
    const folder = dayFolder(now - day * DAY);
    for (const { name } of await snapshot.list(folder)) {
      const about = stemOf(name);
      if (about === stem) own.push(`${folder}/${name}`);
      else if (otherStems.has(about)) near.push(`${folder}/${name}`);
    }
  }
  return { own, near };
}

export async function readClosedIncidents(
  { snapshot, environment }: Scope,
  { name, workload }: ServiceRef,
  now: Time,
  cut: Cut,
): Promise<Incident[]> {
  const { own } = await recentFolders(snapshot, now, MAX_CLOSED + 1, name);
  const damage: string[] = [];
  const incidents = await snapshot.readableIncidents(own.slice(0, MAX_CLOSED), damage);
  if (own.length > MAX_CLOSED || damage.length > 0) cut();
  return incidents
    .filter((incident) => !isRequest(incident))
    .filter(
      ({ resolution, opening: { environment: its, service } }) =>
        resolution && its === environment && service && sameRef(service.workload, workload),
    );
}

/** A service may be fixed in an incident that is named after one that calls it, or that it calls. */
export async function readTrackRecord(
  { snapshot, config, environment, incidents }: Scope,
  { name, workload }: ServiceRef,
  action: string,
  now: Time,
  present?: Trouble,
): Promise<Run[]> {
  const edges = edgesOf(config);
  const related = [...dependentsOf(edges, name), ...dependenciesOf(edges, name)];
  const others = related.map(({ service }) => service);
  const { own, near } = await recentFolders(snapshot, now, MAX_TRACKED, name, others);
  const open = new Set(incidents.map(({ path }) => path));
  const paths = [...own.slice(0, MAX_TRACKED), ...near.slice(0, MAX_TRACKED)].filter(
    (path) => !open.has(path),
  );
  const closed = await snapshot.readableIncidents(paths);
  return runsOf([...closed, ...incidents], { environment, workload, action, present }, now);
}
