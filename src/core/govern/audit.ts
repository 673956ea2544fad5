import type { z } from 'zod';
import { Execution, Outcome, Undo } from '../api/v1/execution.ts';
import type { Oid } from '../api/v1/fields.ts';
import { FILES } from '../api/v1/files.ts';
import { IncidentEvent } from '../api/v1/incident.ts';
import { Mute } from '../api/v1/mute.ts';
import { incidentPathOf, MUTES, parseProposalPath, SETBACKS } from '../api/v1/paths.ts';
import { isRulesReviewPath, RulesReview } from '../api/v1/rules-review.ts';
import type { Time } from '../base/time.ts';
import type { FileChange } from './decision.ts';

/** A record, and the commit that did something to it. */
export interface Place {
  record: string;
  commit: Oid;
  at: Time;
}

export interface Remark extends Place {
  message: string;
}

export interface Finding extends Remark {
  kind: 'edited' | 'removed' | 'unreadable' | 'ungoverned' | 'unreviewed' | 'unconfirmed';
}

/** An execution, and what became of it. */
export interface AuditedChange extends Place {
  execution: Execution;
  outcome?: Outcome;
  undo?: Undo;
  /** Only the forge can confirm. A clone can show no more than that the records agree. */
  verdict: 'consistent' | 'confirmed' | 'failed';
}

export interface Audit {
  head: Oid;
  commits: number;
  changes: AuditedChange[];
  /** Merges that the reconciler refused. That is governance at work, and no failure. */
  blocked: Remark[];
  notes: Remark[];
  /** Pull requests that are said to have put rules in force. Only the forge can confirm them. */
  reviews: (Place & NonNullable<RulesReview['passed']>)[];
  findings: Finding[];
  /** The service that each incident's folder is about. */
  services: Map<string, string>;
}

export interface Filter {
  since?: Time;
  /** Exclusive. */
  until?: Time;
  service?: string;
}

export type FilteredAudit = Audit & { findingsLeftOut: number; confirmedBy?: string };

/** A proposal has none here: people supply it, so only governance reads it. */
export function schemaOf(path: string): z.ZodType | undefined {
  if (isRulesReviewPath(path)) return RulesReview;
  if (path.startsWith(`${MUTES}/`)) return Mute;
  const name = path.slice(incidentPathOf(path)?.length ?? Infinity);
  if (/^\/events\/\d+-[^/]*\.yaml$/.test(name)) return IncidentEvent;
  const [, attempt, file] = /^\/(\d+\/)?(\w+)\.yaml$/.exec(name) ?? [];
  const files = Object.entries<z.ZodType>(FILES[attempt ? 'attempt' : 'incident']);
  return files.find(([known]) => known === file && file !== 'proposal')?.[1];
}

/** Proposals come and go, and a mute goes unchanged. All else in an incident's folder is written once, and so is a setback or a review of rules. */
export function tamperingIn({ path, before, after }: FileChange): 'edited' | 'removed' | undefined {
  if (path.startsWith(`${MUTES}/`)) return before && after && 'edited';
  const kept =
    incidentPathOf(path) !== undefined ||
    path.startsWith(`${SETBACKS}/`) ||
    isRulesReviewPath(path);
  if (!before || !kept || parseProposalPath(path)) return undefined;
  return after ? 'edited' : 'removed';
}

/** A finding stays in if it could belong: it is about a listed change, or about no known service. */
export function filterAudit(audit: Audit, { since, until, service }: Filter): FilteredAudit {
  const inTime = (at: Time): boolean => at >= (since ?? -Infinity) && at < (until ?? Infinity);
  const about = (name: string | undefined): boolean =>
    service === undefined || name === undefined || name === service;
  const folderOf = (record: string): string => record.slice(0, record.lastIndexOf('/'));

  const changes = audit.changes.filter(
    ({ execution }) => inTime(execution.at) && about(execution.proposal.service.name),
  );
  const listed = new Set(changes.map(({ record }) => folderOf(record)));
  const matches = ({ record, at }: Place): boolean =>
    listed.has(folderOf(record)) ||
    (inTime(at) && about(audit.services.get(incidentPathOf(record) ?? '')));
  const findings = audit.findings.filter(matches);
  return {
    ...audit,
    changes,
    blocked: audit.blocked.filter(matches),
    notes: audit.notes.filter(matches),
    reviews: audit.reviews.filter(matches),
    findings,
    findingsLeftOut: audit.findings.length - findings.length,
  };
}
