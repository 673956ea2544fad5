import type { Command } from '../core/api/v1/command.ts';
import type { CommandEvent, ServiceRef } from '../core/api/v1/incident.ts';
import { incidentIdOf } from '../core/api/v1/paths.ts';
import { UserError } from '../core/base/errors.ts';
import type { Time } from '../core/base/time.ts';
import { incidentName, newIncidentPath, subjectKey } from '../core/detect/intake.ts';
import type { Incident } from '../core/incident/fold.ts';
import { isRequest, requestSignal } from '../core/incident/request.ts';
import { leftFiring } from '../core/incident/status.ts';
import { commandMessage } from '../present/commit-messages.ts';
import { dropBackground } from './background.ts';
import type { NewCommit, Records } from './records.ts';
import { eventFile, openPointerFile, recordFile } from './writes.ts';

/** Whether the same comment has been recorded before. */
export function hasRecorded({ events }: Incident, { comment }: CommandEvent): boolean {
  return (
    comment !== undefined &&
    events.some((known) => known.kind === 'command' && known.comment === comment)
  );
}

/** A closed incident takes only a person's word that the background which it left firing is over too. */
export function checkOpen(incident: Incident, { name }: Pick<Command, 'name'>): void {
  if (!incident.resolution || (name === 'resolve' && leftFiring(incident).length > 0)) return;
  const next =
    name === 'propose' || isRequest(incident)
      ? 'To ask for a change, give propose the name of the service.'
      : 'If the trouble returns, a new incident opens.';
  throw new UserError(`${incident.id} is closed. ${next}`);
}

function commandCommits(incident: Incident, event: CommandEvent, more = {}): NewCommit[] {
  if (hasRecorded(incident, event)) return [];
  const files = { ...more, ...eventFile(incident, event) };
  return [{ message: commandMessage(incident, event), files }];
}

/** Records what a person asked for, once. The stages act on the record. */
export async function recordCommand(
  writer: Pick<Records, 'write'>,
  path: string,
  event: CommandEvent,
): Promise<void> {
  await writer.write('routine', async (tip) => {
    const incident = await tip.incident(path);
    if (!incident) throw new UserError(`${path} is no longer in the records.`);
    if (!hasRecorded(incident, event)) checkOpen(incident, event.command);
    return commandCommits(incident, event, incident.resolution && dropBackground(incident));
  });
}

/** A request that is not recorded yet. Its path follows from when it was given, so a comment that is read twice finds it again. */
export function newRequest(
  { environment, service }: { environment: string; service?: ServiceRef },
  at: Time,
  collisions = 0,
): Incident {
  const signal = requestSignal(at);
  const key = `${subjectKey(environment, { service }, signal)}.request`;
  const path = newIncidentPath(key, incidentName({ service }, signal), signal, at, collisions);
  const opening = { at, environment, key, service, signals: [signal] };
  const signals = [{ ...signal, recordedAt: at }];
  return { id: incidentIdOf(path), path, opening, signals, events: [], attempts: [] };
}

/** A service has one open request, which a later command joins. Gives its id. */
export async function recordRequest(
  writer: Pick<Records, 'write'>,
  { opening }: Incident,
  event: CommandEvent,
): Promise<string> {
  let id = '';
  await writer.write('routine', async (snapshot) => {
    const open = (await snapshot.open()).incidents.find(
      (other) => other.opening.key === opening.key && !other.recovery,
    );
    for (let collisions = 0; ; collisions++) {
      const fresh = newRequest(opening, opening.at, collisions);
      const taken = await snapshot.incident(fresh.path);
      if (taken && !hasRecorded(taken, event)) continue;
      const known = taken ?? open;
      id = (known ?? fresh).id;
      if (known) return commandCommits(known, event);
      const folder = recordFile(fresh, 'incident', opening);
      return commandCommits(fresh, event, { ...folder, ...openPointerFile(opening.key, fresh) });
    }
  });
  return id;
}
