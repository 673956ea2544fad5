import { isRecordPath, parseProposalPath } from '../api/v1/paths.ts';
import { isConfigPath } from '../config/files.ts';
import { check, type Case, type Decision, type FileChange } from './decision.ts';
import { decideFix, refuse } from './fix.ts';
import { decideRevert } from './revert.ts';
import { decideRules } from './rules.ts';

export function addedProposal(changes: FileChange[]): FileChange | undefined {
  return changes.find(({ path, before }) => !before && parseProposalPath(path));
}

/** A folder of rules that turns into a symlink or a submodule changes the rules too. */
export function changesRules({ path }: Pick<FileChange, 'path'>): boolean {
  return isConfigPath(path);
}

/**
 * The one governance function. The Action, the App, the reconciler and the audit all call it.
 * It is a conjunction: it lists every reason, and any one of them is enough to refuse.
 */
export function decide(facts: Case): Decision {
  const { changes } = facts;
  const added = addedProposal(changes);
  if (added) return decideFix(added, facts);

  const removed = changes.filter(({ path, after }) => !after && parseProposalPath(path));
  if (removed.length > 0) return decideRevert(removed, facts);

  const record = changes.find(({ path }) => isRecordPath(path));
  if (record) {
    const clear =
      'Records are written once, by Pullcord. Leave incidents/ out of this pull request.';
    return refuse('records', [
      { rule: 'scope', message: `It changes the record ${record.path}`, clear },
    ]);
  }

  if (changes.some(changesRules)) return decideRules(facts);

  const unrelated = check([], 'It changes nothing that Pullcord governs');
  return {
    kind: 'unrelated',
    governance: unrelated,
    approval: unrelated,
    approvers: [],
    notes: [],
  };
}
