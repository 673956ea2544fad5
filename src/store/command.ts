import type { CommandEvent } from '../core/api/v1/incident.ts';
import { UserError } from '../core/base/errors.ts';
import { commandMessage } from '../present/story.ts';
import type { Records } from './records.ts';
import { eventFile } from './writes.ts';

/** Records what a person asked for, once. The stages act on the record. */
export async function recordCommand(
  records: Records,
  path: string,
  event: CommandEvent,
): Promise<void> {
  await records.write('routine', async (snapshot) => {
    const incident = await snapshot.incident(path);
    if (
      incident?.events.some(
        (known) =>
          known.kind === 'command' &&
          known.comment !== undefined &&
          known.comment === event.comment,
      )
    )
      return [];
    if (!incident || incident.resolution)
      throw new UserError(
        `${incident?.id ?? path} is closed. If the trouble returns, a new incident opens.`,
      );
    return [{ message: commandMessage(incident, event), files: eventFile(incident, event) }];
  });
}
