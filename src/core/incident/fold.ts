import type { z } from 'zod';
import { decodeRecord, RecordError } from '../api/v1/codec.ts';
import { Diagnosis } from '../api/v1/diagnosis.ts';
import { Execution, Outcome, Undo } from '../api/v1/execution.ts';
import type { Oid } from '../api/v1/fields.ts';
import { IncidentEvent, Opening } from '../api/v1/incident.ts';
import { Recovery, Resolution } from '../api/v1/resolution.ts';
import { incidentIdOf, parseProposalPath } from '../api/v1/paths.ts';
import { latestSignals, type KnownSignal } from './signals.ts';

export interface Attempt {
  number: number;
  path: string;
  diagnosis?: Diagnosis;
  /** The content of `proposal.yaml`. People supply it, so only governance interprets it. */
  merged?: Oid;
  execution?: Execution;
  /** The hash of `execution.yaml`, which its writes are stamped with. */
  claim?: Oid;
  outcome?: Outcome;
  undo?: Undo;
}

export interface Incident {
  id: string;
  path: string;
  opening: Opening;
  events: IncidentEvent[];
  /** The latest word on each fingerprint, and when it was recorded. */
  signals: KnownSignal[];
  attempts: Attempt[];
  recovery?: Recovery;
  resolution?: Resolution;
}

/** By path within the incident's folder. */
type Folder = ReadonlyMap<string, { oid: Oid; text: string }>;

export function foldIncident(path: string, folder: Folder): Incident {
  function read<S extends z.ZodType>(schema: S, name: string): z.output<S> | undefined {
    const file = folder.get(name);
    return file && decodeRecord(schema, `${path}/${name}`, file.text);
  }

  const opening = read(Opening, 'incident.yaml');
  if (!opening) throw new RecordError(`${path} has no incident.yaml.`);
  const names = [...folder.keys()];

  const events = names
    .filter((name) => /^events\/\d+-[^/]*\.yaml$/.test(name))
    .sort(new Intl.Collator('en', { numeric: true }).compare)
    .flatMap((name) => read(IncidentEvent, name) ?? []);

  const numbers = new Set(
    names.flatMap((name) => /^[1-9]\d{0,2}(?=\/)/.exec(name) ?? []).map(Number),
  );
  const attempts = [...numbers]
    .sort((a, b) => a - b)
    .map((number) => ({
      number,
      path: `${path}/${number}`,
      diagnosis: read(Diagnosis, `${number}/diagnosis.yaml`),
      merged: folder.get(`${number}/proposal.yaml`)?.oid,
      execution: read(Execution, `${number}/execution.yaml`),
      claim: folder.get(`${number}/execution.yaml`)?.oid,
      outcome: read(Outcome, `${number}/outcome.yaml`),
      undo: read(Undo, `${number}/undo.yaml`),
    }));

  return {
    id: incidentIdOf(path),
    path,
    opening,
    events,
    signals: latestSignals(opening, events),
    attempts,
    recovery: read(Recovery, 'recovery.yaml'),
    resolution: read(Resolution, 'resolution.yaml'),
  };
}

type Phase = 'declined' | 'proposed' | 'to-run' | 'running' | 'to-undo' | 'finished';

/** What the tree asks for. Nothing here reads a commit message or a branch name. */
export function phaseOf({ diagnosis, merged, execution, outcome, undo }: Attempt): Phase {
  if (undo) return 'finished';
  if (execution?.proposal.mode === 'live' && !merged) return 'to-undo';
  if (outcome) return 'finished';
  if (execution) return 'running';
  if (merged) return 'to-run';
  return diagnosis?.choice ? 'proposed' : 'declined';
}

export function needsReconciling(attempt: Attempt): boolean {
  return ['to-run', 'running', 'to-undo'].includes(phaseOf(attempt));
}

export function isInFlight(attempt: Attempt): boolean {
  return phaseOf(attempt) === 'proposed' || needsReconciling(attempt);
}

export function attemptOf(incident: Incident | undefined, number: number): Attempt | undefined {
  return incident?.attempts.find((attempt) => attempt.number === number);
}

/** Whom a file belongs to, if it is a proposal of one of these incidents. */
export function ownerOfProposal(
  incidents: Incident[],
  path: string,
): { incident?: Incident; attempt?: Attempt } {
  const place = parseProposalPath(path);
  const incident = incidents.find((found) => found.path === place?.incidentPath);
  return { incident, attempt: attemptOf(incident, place?.attempt ?? 0) };
}
