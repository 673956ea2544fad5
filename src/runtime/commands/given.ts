import type { Decline } from '../../core/api/v1/diagnosis.ts';
import type { Account } from '../../core/api/v1/fields.ts';
import type { CommandEvent } from '../../core/api/v1/incident.ts';
import type { Time } from '../../core/base/time.ts';
import type { Incident } from '../../core/incident/fold.ts';
import type { Clock } from '../../ports/clock.ts';
import type { PullReader } from '../../ports/forge.ts';
import type { Records } from '../../store/records.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import type { Sources } from '../toolbox.ts';

/** A command as a person gave it, in a terminal or in a comment. */
export interface Given {
  verb: string;
  /** What it is for: an incident's id, a pull request's number or a service. */
  name: string;
  /** The rest, redacted. */
  words: string[];
  by: Account;
  at: Time;
  /** The comment that holds it, so that reading that twice records it once. */
  comment?: number;
}

/** Why the action that `event` asks for could not be drafted now, if it could not. It only reads. */
export type Rehearse = (
  sources: Sources,
  snapshot: Snapshot,
  incident: Incident,
  event: CommandEvent,
) => Promise<Decline | undefined>;

export interface CommandPorts {
  snapshot: Snapshot;
  writer: Pick<Records, 'write'>;
  forge: Pick<PullReader, 'pull'>;
  clock: Clock;
  /** That of the dashboard, or what `--environment` says. Left out, any may be meant. */
  environment?: string;
  sourcesOf(environment: string): Promise<Sources>;
  rehearse: Rehearse;
}
