import type { Time } from '../base/time.ts';
import type { Incident } from './fold.ts';
import { lastCommand } from './status.ts';

export function mutedUntil(incident: Incident): Time {
  const command = lastCommand(incident, 'mute')?.command;
  return command?.name === 'mute' ? command.until : 0;
}
