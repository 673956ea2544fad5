import { posix } from 'node:path';
import { RecordError } from '../../core/api/v1/codec.ts';
import { Execution, Outcome, Undo } from '../../core/api/v1/execution.ts';
import type { Oid } from '../../core/api/v1/fields.ts';
import { Opening } from '../../core/api/v1/incident.ts';
import { parseProposalPath, recordPath } from '../../core/api/v1/paths.ts';
import { RulesReview } from '../../core/api/v1/rules-review.ts';
import { messageOf } from '../../core/base/errors.ts';
import {
  readRecord,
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
import { changesThatAdded, historyOf, recordChanges, type HistoryEntry } from './history.ts';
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

/** Is shown each commit, parents first. */
class Replay {
  readonly #git: GitObjects;
  readonly #audit: Audit;
  /** By the attempt's folder. */
  readonly #claims = new Map<string, Claimed>();
  /** A merge repeats whatever its branch did, and the commit to name is the first. */
  readonly #reported = new Set<string>();

  constructor(git: GitObjects, audit: Audit) {
    this.#git = git;
    this.#audit = audit;
  }

  async visit(moment: HistoryEntry): Promise<void> {
    const { changes, introduced } = await recordChanges(this.#git, moment);
    const placeOf = (record: string): Place => ({ record, commit: moment.commit, at: moment.at });
    const dropped = readTrailer((await this.#git.readCommit(moment.commit)).message, RESTORED);
    if (dropped !== undefined) {
      const message = `Pullcord put back records that went missing after ${dropped.slice(0, 12)}`;
      this.#audit.notes.push({ ...placeOf('incidents'), message });
    }
    // In the order of their names, so an execution comes before its outcome and its undo.
    for (const { path, before, after } of introduced.toSorted((a, b) => (a.path < b.path ? -1 : 1)))
      // An edited record is reported as that, and what it said first is what counts.
      if (after && !before) await this.#read(placeOf(path), after, moment);
    for (const change of changes) await this.#compare(placeOf(change.path), change);
    for (const { path, after } of introduced) {
      const claim = parseProposalPath(path) && this.#claims.get(posix.dirname(path));
      if (claim && !after) claim.reverted = true;
    }
  }

  #find(place: Place, kind: Finding['kind'], message: string): void {
    this.#audit.findings.push({ ...place, kind, message });
  }

  async #altersClaimedProposal(commit: Oid, { path, after }: FileChange): Promise<boolean> {
    const attempt = { path: posix.dirname(path) };
    const content = parseProposalPath(path) && this.#claims.get(attempt.path)?.content;
    if (content === undefined || !after || (after.oid === content && after.plain)) return false;
    // A branch that left before the claim may hold any version. Only its merge is held to the claim.
    return (await entryAtCommit(this.#git, commit, recordPath(attempt, 'execution'))) !== undefined;
  }

  async #compare(place: Place, change: FileChange): Promise<void> {
    const { path, after } = change;
    const altered = await this.#altersClaimedProposal(place.commit, change);
    const kind = altered ? 'edited' : tamperingIn(change);
    const key = JSON.stringify([path, after]);
    if (!kind || this.#reported.has(key)) return;
    this.#reported.add(key);
    this.#find(place, kind, altered ? 'It was edited after its claim' : `It was ${kind}`);
  }

  async #read(place: Place, file: FileVersion, { parents }: HistoryEntry): Promise<void> {
    const schema = schemaOf(place.record);
    if (!schema) return;
    const record = file.plain
      ? readRecord(schema, 'It', await readRecordText(this.#git, file.oid))
      : new RecordError('It is not a plain file');
    const folder = { path: posix.dirname(place.record) };
    if (record instanceof RecordError) this.#find(place, 'unreadable', record.message);
    else if (schema === Execution)
      await this.#claim(place, file.oid, record as Execution, parents[0]);
    else if (schema === Outcome) this.#end(place, folder, record as Outcome);
    else if (schema === Undo) await this.#undo(place, folder, record as Undo);
    else if (schema === RulesReview)
      await auditReview(this.#git, this.#audit, place, record as RulesReview, parents[0]);
    else if (schema === Opening) {
      const { service } = record as Opening;
      if (service && !this.#audit.services.has(folder.path))
        this.#audit.services.set(folder.path, service.name);
    }
  }

  async #claim(place: Place, claim: Oid, execution: Execution, parent?: Oid): Promise<void> {
    const attempt = { path: posix.dirname(place.record) };
    // Putting back a claim that was removed is not a second execution.
    if (this.#claims.get(attempt.path)?.claim === claim) return;
    const before = parent === undefined ? undefined : new Snapshot(this.#git, parent);
    const content = (await before?.entry(recordPath(attempt, 'proposal')))?.oid;
    const { flaws, unchecked } =
      before && content !== undefined
        ? await decideAgain(before, attempt, execution)
        : { flaws: ['It claims a proposal that had not been merged'] };
    if (unchecked) this.#audit.notes.push({ ...place, message: unchecked });
    for (const flaw of flaws) this.#find(place, 'ungoverned', flaw);
    const verdict = flaws.length > 0 ? 'failed' : 'consistent';
    const change: AuditedChange = { ...place, execution, verdict };
    this.#audit.changes.push(change);
    this.#claims.set(attempt.path, { change, claim, content, reverted: false });
  }

  #end(place: Place, attempt: { path: string }, outcome: Outcome): void {
    const change = this.#claims.get(attempt.path)?.change;
    if (change) change.outcome ??= outcome;
    if (outcome.written > 0 && change?.execution.proposal.mode !== 'live')
      this.#find(place, 'ungoverned', 'It says that steps were written, with no live execution');
    else if (outcome.result === 'blocked')
      this.#audit.blocked.push({ ...place, message: outcome.reason });
  }

  async #undo(place: Place, attempt: { path: string }, undo: Undo): Promise<void> {
    const claim = this.#claims.get(attempt.path);
    if (claim) claim.change.undo ??= undo;
    if (undo.steps.length === 0) return;
    if (!claim) {
      this.#find(place, 'ungoverned', 'It undoes steps that have no execution');
      return;
    }
    if (!(await entryAtCommit(this.#git, place.commit, recordPath(attempt, 'proposal')))) return;
    // A revert can itself be reverted between the undo and its record.
    if (claim.reverted)
      this.#audit.notes.push({ ...place, message: 'Its proposal was reverted, then put back' });
    else this.#find(place, 'ungoverned', 'It undoes steps whose proposal was never reverted');
  }
}

export async function replayHistory(
  git: GitObjects,
  head: Oid,
  progress: Progress,
): Promise<Audit> {
  const history = await historyOf(git, head);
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
  const replay = new Replay(git, audit);
  for (const [index, moment] of history.entries()) {
    progress('commits', index, history.length);
    await replay.visit(moment);
  }
  await auditHeldRules(new Snapshot(git, head), audit, history.at(-1)?.at ?? 0);
  return audit;
}
