import { posix } from 'node:path';
import { RecordError, tryDecodeRecord } from '../../core/api/v1/codec.ts';
import { Execution, Outcome, Undo } from '../../core/api/v1/execution.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { Opening } from '../../core/api/v1/incident.ts';
import { parseProposalPath, recordPath } from '../../core/api/v1/paths.ts';
import { RulesReview } from '../../core/api/v1/rules-review.ts';
import { messageOf } from '../../core/base/errors.ts';
import {
  schemaOf,
  tamperingIn,
  type Audit,
  type AuditedChange,
  type Finding,
  type Place,
} from '../../core/govern/audit.ts';
import { decideInHindsight, inconsistenciesOf } from '../../core/govern/claim.ts';
import type { FileChange, FileVersion } from '../../core/govern/decision.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { readTrailer, RESTORED } from '../../present/commit.ts';
import { gatherCase } from '../../store/case.ts';
import { readRecordText } from '../../store/git/read-within.ts';
import { entryAtCommit } from '../../store/git/tree.ts';
import { Snapshot } from '../../store/snapshot.ts';
import { changesThatAdded, gitHistory, recordChanges, type HistoryEntry } from './history.ts';
import { auditHeldRules, auditReview } from './rules.ts';

export type Progress = (what: string, done: number, total: number) => void;

interface Claimed {
  change: AuditedChange;
  /** The hash of `execution.yaml`. */
  claim: Oid;
  /** The proposal's content when it was claimed. */
  content?: Oid;
  reverted: boolean;
}

async function decideAgain(
  before: Snapshot,
  attempt: { path: string },
  execution: Execution,
): Promise<{ flaws: string[]; unchecked?: string }> {
  const path = recordPath(attempt, 'proposal');
  try {
    const changes = await changesThatAdded(before.git, before.commit, path);
    const facts = await gatherCase(before, { changes, consent: execution.consent }, execution.at);
    const decision = decideInHindsight(facts, path, execution);
    const flaws = inconsistenciesOf(execution, attempt, decision, before.commit);
    return { flaws, unchecked: decision.unchecked };
  } catch (error) {
    // A forged record can name a commit that is not there. That must not hide the other findings.
    return { flaws: [`It cannot be decided again: ${messageOf(error)}`] };
  }
}

/** Gives a function to call with each commit, parents first. */
function replayInto(audit: Audit, git: GitObjects): (entry: HistoryEntry) => Promise<void> {
  /** By the attempt's folder. */
  const claims = new Map<string, Claimed>();
  /** A merge repeats whatever its branch did, and the commit to name is the first. */
  const reported = new Set<string>();

  async function visit(entry: HistoryEntry): Promise<void> {
    const { changes, introduced } = await recordChanges(git, entry);
    const placeOf = (record: string): Place => ({ record, commit: entry.commit, at: entry.at });
    const dropped = readTrailer((await git.readCommit(entry.commit)).message, RESTORED);
    if (dropped !== undefined) {
      const message = `Pullcord put back records that went missing after ${dropped.slice(0, 12)}`;
      audit.notes.push({ ...placeOf('incidents'), message });
    }
    // In the order of their names, so an execution comes before its outcome and its undo.
    for (const { path, before, after } of introduced.toSorted((a, b) => (a.path < b.path ? -1 : 1)))
      // An edited record is reported as that, and what it said first is what counts.
      if (after && !before) await read(placeOf(path), after, entry);
    for (const change of changes) await compare(placeOf(change.path), change);
    for (const { path, after } of introduced) {
      const claim = parseProposalPath(path) && claims.get(posix.dirname(path));
      if (claim && !after) claim.reverted = true;
    }
  }

  function find(place: Place, kind: Finding['kind'], message: string): void {
    audit.findings.push({ ...place, kind, message });
  }

  async function altersClaimedProposal(commit: Oid, { path, after }: FileChange): Promise<boolean> {
    const attempt = { path: posix.dirname(path) };
    const content = parseProposalPath(path) && claims.get(attempt.path)?.content;
    if (content === undefined || !after || (after.oid === content && after.plain)) return false;
    // A branch that left before the claim may hold any version. Only its merge is held to the claim.
    return (await entryAtCommit(git, commit, recordPath(attempt, 'execution'))) !== undefined;
  }

  async function compare(place: Place, change: FileChange): Promise<void> {
    const { path, after } = change;
    const altered = await altersClaimedProposal(place.commit, change);
    const kind = altered ? 'edited' : tamperingIn(change);
    const key = JSON.stringify([path, after]);
    if (!kind || reported.has(key)) return;
    reported.add(key);
    find(place, kind, altered ? 'It was edited after its claim' : `It was ${kind}`);
  }

  async function read(place: Place, file: FileVersion, { parents }: HistoryEntry): Promise<void> {
    const schema = schemaOf(place.record);
    if (!schema) return;
    const record = file.plain
      ? tryDecodeRecord(schema, 'It', await readRecordText(git, file.oid))
      : new RecordError('It is not a plain file');
    const folder = { path: posix.dirname(place.record) };
    if (record instanceof RecordError) find(place, 'unreadable', record.message);
    else if (schema === Execution)
      await checkClaim(place, file.oid, record as Execution, parents[0]);
    else if (schema === Outcome) checkOutcome(place, folder, record as Outcome);
    else if (schema === Undo) await checkUndo(place, folder, record as Undo);
    else if (schema === RulesReview)
      await auditReview(git, audit, place, record as RulesReview, parents[0]);
    else if (schema === Opening) {
      const { service } = record as Opening;
      if (service && !audit.services.has(folder.path))
        audit.services.set(folder.path, service.name);
    }
  }

  async function checkClaim(
    place: Place,
    claim: Oid,
    execution: Execution,
    parent?: Oid,
  ): Promise<void> {
    const attempt = { path: posix.dirname(place.record) };
    // Putting back a claim that was removed is not a second execution.
    if (claims.get(attempt.path)?.claim === claim) return;
    const before = parent === undefined ? undefined : new Snapshot(git, parent);
    const content = (await before?.entry(recordPath(attempt, 'proposal')))?.oid;
    const { flaws, unchecked } =
      before && content !== undefined
        ? await decideAgain(before, attempt, execution)
        : { flaws: ['It claims a proposal that had not been merged'] };
    if (unchecked) audit.notes.push({ ...place, message: unchecked });
    for (const flaw of flaws) find(place, 'ungoverned', flaw);
    const verdict = flaws.length > 0 ? 'failed' : 'consistent';
    const change: AuditedChange = { ...place, execution, verdict };
    audit.changes.push(change);
    claims.set(attempt.path, { change, claim, content, reverted: false });
  }

  function checkOutcome(place: Place, attempt: { path: string }, outcome: Outcome): void {
    const change = claims.get(attempt.path)?.change;
    if (change) change.outcome ??= outcome;
    if (outcome.written > 0 && change?.execution.proposal.mode !== 'live')
      find(place, 'ungoverned', 'It says that steps were written, with no live execution');
    else if (outcome.result === 'blocked')
      audit.blocked.push({ ...place, message: outcome.reason });
  }

  async function checkUndo(place: Place, attempt: { path: string }, undo: Undo): Promise<void> {
    const claim = claims.get(attempt.path);
    if (claim) claim.change.undo ??= undo;
    if (undo.steps.length === 0) return;
    if (!claim) {
      find(place, 'ungoverned', 'It undoes steps that have no execution');
      return;
    }
    if (!(await entryAtCommit(git, place.commit, recordPath(attempt, 'proposal')))) return;
    // A revert can itself be reverted between the undo and its record.
    if (claim.reverted)
      audit.notes.push({ ...place, message: 'Its proposal was reverted, then put back' });
    else find(place, 'ungoverned', 'It undoes steps whose proposal was never reverted');
  }

  return visit;
}

export async function replayHistory(
  git: GitObjects,
  head: Oid,
  progress: Progress,
): Promise<Audit> {
  const history = await gitHistory(git, head);
  const audit: Audit = {
    head,
    commits: history.length,
    changes: [],
    blocked: [],
    notes: [],
    reviews: [],
    findings: [],
    services: new Map(),
  };
  const visit = replayInto(audit, git);
  for (const [index, entry] of history.entries()) {
    progress('commits', index, history.length);
    await visit(entry);
  }
  await auditHeldRules(new Snapshot(git, head), audit, history.at(-1)?.at ?? 0);
  return audit;
}
