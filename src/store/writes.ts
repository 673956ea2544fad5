import { encodeRecord } from '../core/api/v1/codec.ts';
import { Outcome } from '../core/api/v1/execution.ts';
import { IncidentEvent } from '../core/api/v1/incident.ts';
import { eventPath, recordPath } from '../core/api/v1/paths.ts';
import type { Priority } from '../core/base/budget.ts';
import { attemptOf, phaseOf, type Attempt, type Incident } from '../core/incident/fold.ts';
import { isHeard } from '../core/incident/status.ts';
import type { Clock } from '../ports/clock.ts';
import { outcomeMessage } from '../present/story.ts';
import type { NewCommit, Records } from './records.ts';
import type { Snapshot } from './snapshot.ts';

// Records that more than one stage writes.

export function outcomeCommit(incident: Incident, attempt: Attempt, outcome: Outcome): NewCommit {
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
): NewCommit['files'] {
  return {
    [eventPath(incident.path, incident.events.length + 1, labelOf(event))]: encodeRecord(
      IncidentEvent,
      event,
    ),
  };
}

/** Ends an attempt whose proposal is not on the default branch. If it has got there since, it is the reconciler's. */
export function endUnmerged(
  { records, clock }: { records: Records; clock: Clock },
  seen: { incident: Incident; attempt: Attempt },
  { result, reason }: Pick<Outcome, 'result' | 'reason'>,
): Promise<boolean> {
  return writeAttempt(records, 'routine', seen, (attempt, incident) =>
    phaseOf(attempt) === 'proposed'
      ? [outcomeCommit(incident, attempt, { at: clock.now(), result, reason, written: 0 })]
      : [],
  );
}

/** Writes about an attempt as it is at the push, which may not be how the caller last saw it. */
export function writeAttempt(
  records: Records,
  priority: Priority,
  seen: { incident: Incident; attempt: Attempt },
  plan: (
    attempt: Attempt,
    incident: Incident,
    snapshot: Snapshot,
  ) => NewCommit[] | Promise<NewCommit[]>,
): Promise<boolean> {
  return records.write(priority, async (snapshot) => {
    const incident = await snapshot.incident(seen.incident.path);
    const attempt = attemptOf(incident, seen.attempt.number);
    return incident && attempt ? plan(attempt, incident, snapshot) : [];
  });
}
