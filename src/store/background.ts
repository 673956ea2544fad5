import { encodeRecord } from '../core/api/v1/codec.ts';
import { OpenPointer } from '../core/api/v1/incident.ts';
import { BACKGROUND } from '../core/api/v1/paths.ts';
import type { Incident } from '../core/incident/fold.ts';
import { leftFiring } from '../core/incident/status.ts';
import type { Snapshot } from './snapshot.ts';

// An incident that closes over background keeps a pointer here until that has ended. So its repeats
// are known for what they are, its source goes on watching it, and people can still be shown it.

/** Its name is the incident's day and id, so that a listing finds them all without reading any. */
function pointerOf({ path }: Pick<Incident, 'path'>): string {
  return `${BACKGROUND}/${path.split('/').slice(1).join('.')}`;
}

/** For an incident that has just been given its resolution or recovery. Nothing, if it leaves no background. */
export function keepBackground(incident: Incident): Record<string, string> {
  if (leftFiring(incident).length === 0) return {};
  return { [pointerOf(incident)]: encodeRecord(OpenPointer, { incident: incident.path }) };
}

export function dropBackground(incident: Pick<Incident, 'path'>): Record<string, null> {
  return { [pointerOf(incident)]: null };
}

/** The incidents that are over, and have left background firing. `leftFiring` gives its signals. */
export async function withBackground(snapshot: Snapshot): Promise<Incident[]> {
  const paths = (await snapshot.list(BACKGROUND)).flatMap(({ name }) => {
    const parts = /^(\d{4})\.(\d\d)\.(\d\d)\.(.+)$/.exec(name)?.slice(1);
    return parts ? `incidents/${parts.join('/')}` : [];
  });
  const incidents = await snapshot.readableIncidents(paths);
  return incidents.filter((incident) => leftFiring(incident).length > 0);
}
