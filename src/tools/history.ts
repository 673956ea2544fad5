import { RecordError } from '../core/api/v1/codec.ts';
import type { ServiceRef } from '../core/api/v1/incident.ts';
import type { ToolData } from '../core/api/v1/observation.ts';
import { dayFolder, slug } from '../core/api/v1/paths.ts';
import { DAY, type Time } from '../core/base/time.ts';
import type { Incident } from '../core/incident/fold.ts';
import { sameRef } from '../core/kinds/objects.ts';
import type { Snapshot } from '../store/snapshot.ts';

// Folders are named by day and service, so these bound the work whatever the history holds.
const DAYS = 30;
const MAX_READ = 20;
const MAX_SHOWN = 5;

function summaryOf({ id, opening, signals, attempts }: Incident): ToolData<'history'>[number] {
  return {
    incident: id,
    at: opening.at,
    alerts: [...new Set(signals.map(({ name }) => name))].slice(0, 3),
    attempts: attempts.slice(-3).map(({ diagnosis, outcome }) => ({
      failureClass: diagnosis?.hypotheses[0]?.failureClass,
      action: diagnosis?.choice?.action,
      result: outcome?.result ?? diagnosis?.declined?.code ?? 'unfinished',
    })),
  };
}

/** A service's latest closed incidents, newest first. */
export async function readHistory(
  snapshot: Snapshot,
  environment: string,
  service: ServiceRef,
  now: Time,
  cut: () => void,
): Promise<ToolData<'history'>> {
  const paths: string[] = [];
  for (let day = 0; day < DAYS && paths.length <= MAX_READ; day++) {
    const folder = dayFolder(now - day * DAY);
    for (const { name } of await snapshot.list(folder))
      if (name.slice(0, name.lastIndexOf('-')) === slug(service.name))
        paths.push(`${folder}/${name}`);
  }
  const past: Incident[] = [];
  for (const path of paths.slice(0, MAX_READ)) {
    const incident = await snapshot.incident(path).catch((error: unknown) => {
      if (!(error instanceof RecordError)) throw error;
      cut();
    });
    if (!incident?.resolution || incident.opening.environment !== environment) continue;
    const about = incident.opening.service;
    if (about && sameRef(about.workload, service.workload)) past.push(incident);
  }
  if (paths.length > MAX_READ || past.length > MAX_SHOWN) cut();
  return past
    .sort((a, b) => b.opening.at - a.opening.at)
    .slice(0, MAX_SHOWN)
    .map(summaryOf);
}
