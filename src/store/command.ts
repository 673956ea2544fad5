import type { CommandEvent } from '../core/api/v1/incident.ts';
import { UserError } from '../core/base/errors.ts';
import { commandMessage } from '../present/commit-messages.ts';
import type { Records } from './records.ts';
import type { Snapshot } from './snapshot.ts';
import type { Store, View } from './store.ts';
import { eventFile } from './writes.ts';

/** Records what a person asked for, once. The stages act on the record. */
export async function recordCommand(
  writer: Records | Store,
  path: string,
  event: CommandEvent,
): Promise<void> {
  await writer.write('routine', async (tip: Snapshot | View) => {
    const incident = await tip.incident(path);
    const comments = incident?.events.map((known) => known.kind === 'command' && known.comment);
    if (event.comment !== undefined && comments?.includes(event.comment)) return [];
    if (!incident || incident.resolution)
      throw new UserError(
        `${incident?.id ?? path} is closed. If the trouble returns, a new incident opens.`,
      );
    return [{ message: commandMessage(incident, event), files: eventFile(incident, event) }];
  });
}
