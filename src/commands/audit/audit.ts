import type { Oid } from '../../core/api/v1/fields.ts';
import { UserError } from '../../core/base/errors.ts';
import { unique } from '../../core/base/lists.ts';
import { quote, suggest } from '../../core/config/mistake.ts';
import {
  filterAudit,
  type Audit,
  type Filter,
  type FilteredAudit,
} from '../../core/govern/audit.ts';
import { compareWithForge } from '../../core/govern/claim.ts';
import type { PullReader } from '../../ports/forge.ts';
import type { GitObjects } from '../../ports/repository.ts';
import { gatherPull } from '../../store/case.ts';
import { Snapshot } from '../../store/snapshot.ts';
import { replayHistory, type Progress } from './replay.ts';
import { confirmReviews } from './rules.ts';

export interface Online {
  forge: PullReader;
  /** The forge's name, for messages. */
  title: string;
  /** The forge's own objects. A clone lacks the head of a pull request that was squashed. */
  git: GitObjects;
}

interface AuditOptions extends Filter {
  online?: Online;
  progress?: Progress;
}

/** Reads the clone first, so that a claim which was never pushed can still be checked. */
function either(clone: GitObjects, forge: GitObjects): GitObjects {
  return {
    readBlob: (...asked) => clone.readBlob(...asked).catch(() => forge.readBlob(...asked)),
    readTree: (oid) => clone.readTree(oid).catch(() => forge.readTree(oid)),
    readCommit: (oid) => clone.readCommit(oid).catch(() => forge.readCommit(oid)),
  };
}

/** Asks the forge about each claim that the records bear out, and adds what it says to the report. */
async function confirmChanges(
  { forge, title, git }: Online,
  report: Audit,
  progress: Progress,
): Promise<void> {
  const consistent = report.changes.filter(({ verdict }) => verdict === 'consistent');
  for (const [index, change] of consistent.entries()) {
    progress('pull requests', index, consistent.length);
    const { execution, record, commit, at } = change;
    const before = new Snapshot(git, execution.decision.rules);
    const pull = await forge.pull(execution.pullRequest);
    const content = (await before.entry(execution.proposal.path))?.oid;
    const shown = pull?.merge && (await gatherPull(forge, before, pull));
    const { flaws, notes } = compareWithForge(title, execution, content, shown);
    const place = { record, commit, at };
    for (const message of flaws) report.findings.push({ ...place, kind: 'unconfirmed', message });
    for (const message of notes) report.notes.push({ ...place, message });
    change.verdict = flaws.length > 0 ? 'failed' : 'confirmed';
  }
}

/** A misspelt name would filter every finding out, and so pass. */
async function checkService(snapshot: Snapshot, whole: Audit, service: string): Promise<void> {
  const rules = await snapshot.rules();
  const names = unique([
    ...whole.changes.map(({ execution }) => execution.proposal.service.name),
    ...whole.services.values(),
    ...(rules.ok ? rules.config.services.map(({ name }) => name) : []),
  ]);
  if (names.includes(service)) return;
  throw new UserError(
    `No record or catalog has a service ${quote(service)}. ${suggest(service, names, 'Leave out --service')}`,
  );
}

/** Always replays the whole history. The filter chooses what is reported, and what the forge is asked. */
export async function audit(
  git: GitObjects,
  head: Oid,
  { online, progress = () => undefined, ...filter }: AuditOptions = {},
): Promise<FilteredAudit> {
  const whole = await replayHistory(git, head, progress);
  const isEmpty = whole.findings.length + whole.changes.length + whole.services.size === 0;
  const names = (await git.readTree((await git.readCommit(head)).tree)).map(({ name }) => name);
  if (isEmpty && !names.some((name) => /^(incidents|pullcord\.ya?ml)$/.test(name)))
    throw new UserError(
      'This is not an operations repository: it has no pullcord.yaml and no incidents/.',
    );

  if (filter.service !== undefined)
    await checkService(new Snapshot(git, head), whole, filter.service);
  const report = filterAudit(whole, filter);
  if (!online) return report;
  const both = either(git, online.git);
  await confirmChanges({ ...online, git: both }, report, progress);
  await confirmReviews(online, new Snapshot(both, head), report);
  return { ...report, confirmedBy: online.title };
}
