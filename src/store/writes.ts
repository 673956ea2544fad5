import type { z } from 'zod';
import { encodeRecord } from '../core/api/v1/codec.ts';
import { ClaimPointer, Outcome } from '../core/api/v1/execution.ts';
import { FILES } from '../core/api/v1/files.ts';
import { IncidentEvent, OpenPointer } from '../core/api/v1/incident.ts';
import { Mute } from '../core/api/v1/mute.ts';
import { CLAIMS, eventPath, MUTES, OPEN, slug } from '../core/api/v1/paths.ts';
import { RulesReview, rulesReviewPath } from '../core/api/v1/rules-review.ts';
import { digest } from '../core/base/json.ts';
import type { Time } from '../core/base/time.ts';
import { setbackFolder, type Granted } from '../core/govern/grants.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { outcomeMessage } from '../present/commit-messages.ts';
import type { NewCommit } from './records.ts';
import type { Snapshot } from './snapshot.ts';

// Where each record goes, and how it is encoded. A commit's files are these, spread into one object.

type Files = NewCommit['files'];

const SCHEMAS = { ...FILES.incident, ...FILES.attempt };

/** A record in the folder of an incident or an attempt. */
export function recordFile<Name extends keyof typeof SCHEMAS>(
  folder: { path: string },
  name: Name,
  record: z.output<(typeof SCHEMAS)[Name]>,
): Record<string, string> {
  return { [`${folder.path}/${name}.yaml`]: encodeRecord(SCHEMAS[name], record) };
}

/** Removes an attempt's proposal, as `git revert` would. */
export function revertFile(attempt: { path: string }): Files {
  return { [`${attempt.path}/proposal.yaml`]: null };
}

/** Points to an open incident. With none, it removes the pointer. */
export function openPointerFile(name: string, incident: { path: string } | null): Files {
  return {
    [`${OPEN}/${name}`]: incident && encodeRecord(OpenPointer, { incident: incident.path }),
  };
}

export function claimPointerFile(
  incident: Incident,
  attempt: Attempt,
  pointer: ClaimPointer,
): Files {
  return { [`${CLAIMS}/${incident.id}.${attempt.number}`]: encodeRecord(ClaimPointer, pointer) };
}

/** The same command gives the same path, so reading a comment twice records it once. */
export function muteFile(mute: Mute): Files {
  const name = `${mute.environment}.${slug(mute.scope.name)}.${digest(mute, 8)}`;
  return { [`${MUTES}/${name}.yaml`]: encodeRecord(Mute, mute) };
}

export function removalOf(records: { path: string }[]): Files {
  return Object.fromEntries(records.map(({ path }) => [path, null]));
}

export function rulesReviewFile(number: number, review: RulesReview): Files {
  return { [rulesReviewPath(number)]: encodeRecord(RulesReview, review) };
}

/** Gives nothing if `tip` has that setback already. */
export async function setbackFile(
  tip: Snapshot,
  granted: Granted,
  attempt: Attempt,
  at: Time,
): Promise<Files | undefined> {
  const path = `${setbackFolder(granted)}/${at}`;
  return (await tip.entry(path)) ? undefined : { [path]: `${attempt.path}\n` };
}

export function outcomeCommit(incident: Incident, attempt: Attempt, outcome: Outcome): NewCommit {
  return {
    message: outcomeMessage(incident, attempt, outcome),
    files: recordFile(attempt, 'outcome', outcome),
  };
}

function labelOf(event: IncidentEvent): string {
  if (event.kind === 'quiet') return event.why.length > 0 ? 'quiet' : 'heard';
  if (event.kind !== 'signals') return event.kind === 'command' ? event.command.name : event.kind;
  return event.signals.every(({ endedAt }) => endedAt !== undefined) ? 'recovered' : 'fired';
}

export function eventFile(
  incident: Pick<Incident, 'path' | 'events'>,
  event: IncidentEvent,
): Files {
  const path = eventPath(incident.path, incident.events.length + 1, labelOf(event));
  return { [path]: encodeRecord(IncidentEvent, event) };
}
