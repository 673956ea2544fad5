import { encodeRecord } from '../core/records/codec.ts';
import { Outcome } from '../core/records/execution.ts';
import { phaseOf, type Attempt, type Incident } from '../core/records/fold.ts';
import { IncidentEvent } from '../core/records/incident.ts';
import { eventPath, recordPath } from '../core/records/paths.ts';
import { isHeard } from '../core/records/status.ts';
import { outcomeMessage } from '../present/story.ts';
import { writeAttempt, type Context } from './context.ts';
import type { Draft } from './records.ts';

// Records that more than one stage writes.

export function outcomeDraft(incident: Incident, attempt: Attempt, outcome: Outcome): Draft {
  return {
    message: outcomeMessage(incident, attempt, outcome),
    files: { [recordPath(attempt, 'outcome')]: encodeRecord(Outcome, outcome) },
  };
}

function labelOf(event: IncidentEvent): string {
  if (event.kind !== 'signals') return event.kind === 'command' ? event.command.name : event.kind;
  if (event.signals.every(({ endedAt }) => endedAt !== undefined)) return 'recovered';
  return event.signals.some(isHeard) ? 'fired' : 'silenced';
}

export function eventFile(
  incident: Pick<Incident, 'path' | 'events'>,
  event: IncidentEvent,
): Draft['files'] {
  return {
    [eventPath(incident.path, incident.events.length + 1, labelOf(event))]: encodeRecord(
      IncidentEvent,
      event,
    ),
  };
}

/** Ends an attempt whose proposal is not on the default branch. If it has got there since, it is the reconciler's. */
export function endUnmerged(
  { records, clock }: Context,
  seen: { incident: Incident; attempt: Attempt },
  { result, reason }: Pick<Outcome, 'result' | 'reason'>,
): Promise<boolean> {
  return writeAttempt(records, 'routine', seen, (attempt, incident) =>
    phaseOf(attempt) === 'proposed'
      ? [outcomeDraft(incident, attempt, { at: clock.now(), result, reason, written: 0 })]
      : [],
  );
}
