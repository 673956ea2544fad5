import type { CommandEvent } from '../core/api/v1/incident.ts';
import { UserError } from '../core/base/errors.ts';
import { commandMessage } from '../present/commit-messages.ts';
import type { Incident } from '../core/incident/fold.ts';
import type { Priority } from '../core/base/budget.ts';
import type { NewCommit } from './records.ts';

/** `Records`, or one environment's `Store`. */
interface Writer {
  write(
    priority: Priority,
    plan: (tip: { incident(path: string): Promise<Incident | undefined> }) => Promise<NewCommit[]>,
  ): Promise<boolean>;
}
import { eventFile } from './writes.ts';

/** Records what a person asked for, once. The stages act on the record. */
export async function recordCommand(
  writer: Writer,
  path: string,
  event: CommandEvent,
): Promise<void> {
  await writer.write('routine', async (tip) => {
    const incident = await tip.incident(path);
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
