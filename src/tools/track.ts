import type { ServiceRef } from '../core/api/v1/incident.ts';
import { dayFolder, slug } from '../core/api/v1/paths.ts';
import type { Run } from '../core/api/v1/prediction.ts';
import { DAY, type Time } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { dependenciesOf, dependentsOf, edgesOf } from '../core/config/graph.ts';
import type { Incident } from '../core/incident/fold.ts';
import { runsOf } from '../core/predict/track-record.ts';
import { readableIncidents } from '../store/find.ts';
import type { Snapshot } from '../store/snapshot.ts';

// Folders are named by day and service, so these bound the work whatever the history holds.
const DAYS = 30;
const MAX_READ = 30;

interface Scope {
  snapshot: Snapshot;
  config: Config;
  environment: string;
  /** The open ones, which may have begun on any day. */
  incidents: Incident[];
}

/** A service may be fixed in an incident that is named after one that calls it, or that it calls. */
export async function readTrackRecord(
  { snapshot, config, environment, incidents }: Scope,
  { name, workload }: ServiceRef,
  action: string,
  now: Time,
): Promise<Run[]> {
  const edges = edgesOf(config);
  const related = [...dependentsOf(edges, name), ...dependenciesOf(edges, name)];
  const others = new Set(related.map(({ service }) => slug(service)));
  const [own, near]: [string[], string[]] = [[], []];
  for (let day = 0; day < DAYS && own.length < MAX_READ; day++) {
    const folder = dayFolder(now - day * DAY);
    for (const entry of await snapshot.list(folder)) {
      const about = entry.name.slice(0, entry.name.lastIndexOf('-'));
      if (about === slug(name)) own.push(`${folder}/${entry.name}`);
      else if (others.has(about)) near.push(`${folder}/${entry.name}`);
    }
  }
  const open = new Set(incidents.map(({ path }) => path));
  const paths = [...own.slice(0, MAX_READ), ...near.slice(0, MAX_READ)].filter(
    (path) => !open.has(path),
  );
  const closed = await readableIncidents(snapshot, paths);
  return runsOf([...closed, ...incidents], { environment, workload, action }, now);
}
