import type { Time } from '../core/base/time.ts';
import { doubtOf, witnessedAt } from '../core/detect/recovery.ts';
import type { Incident } from '../core/incident/fold.ts';
import { isRequest } from '../core/incident/request.ts';
import { resolveCommand } from '../core/incident/status.ts';
import type { Telemetry } from '../ports/telemetry.ts';
import { draftAtBasis } from '../store/case.ts';
import type { Snapshot } from '../store/snapshot.ts';
import { readValues } from './metric-values.ts';

/**
 * For an incident whose alerts have all ended: why that is not yet recovery, if it is not. The
 * witness is the success query of its latest proposal. A person's word needs none.
 */
export async function doubtAboutRecovery(
  telemetry: Telemetry,
  snapshot: Snapshot,
  incident: Incident,
  now: Time,
): Promise<string | undefined> {
  const attempt = incident.attempts.findLast(({ diagnosis }) => diagnosis?.choice);
  if (isRequest(incident)) return undefined;
  if (!attempt || (incident.resolution ?? resolveCommand(incident))) return undefined;
  const proposal = attempt.execution?.proposal ?? (await draftAtBasis(snapshot, incident, attempt));
  if ('cannot' in proposal) return undefined;
  const { success } = proposal;
  const { query } = success;
  if (!query) return undefined;

  const valueAt = async (at: Time): Promise<number | null> =>
    (await readValues(telemetry, query.promql, at))[0] ?? null;
  const doubt = await Promise.all([valueAt(witnessedAt(incident, now)), valueAt(now)]).then(
    ([then, present]) => doubtOf(success, { then, now: present }),
    () => 'cannot be read',
  );
  return doubt && `The alerts of ${incident.id} have ended, but ${query.name} ${doubt}`;
}
