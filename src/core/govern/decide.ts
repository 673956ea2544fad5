import { isRecordPath, parseProposalPath } from '../api/v1/paths.ts';
import { isConfigPath } from '../config/files.ts';
import { ownerOfProposal, type Attempt } from '../incident/fold.ts';
import { undoMeans } from '../verbs/steps.ts';
import { check, reasonsFor, type Case, type Decision, type FileChange } from './decision.ts';
import { decideFix, refuse } from './fix.ts';
import { decideRules } from './rules.ts';

export function addedProposal(changes: FileChange[]): FileChange | undefined {
  return changes.find(({ path, before }) => !before && parseProposalPath(path));
}

/** A folder of rules that turns into a symlink or a submodule changes the rules too. */
export function changesRules({ path }: Pick<FileChange, 'path'>): boolean {
  return isConfigPath(path);
}

/** What the revert would do, and whether there is something that it cannot. */
function effectOf(path: string, attempt: Attempt | undefined): { note: string; futile?: boolean } {
  const { execution, outcome, undo } = attempt ?? {};
  if (!execution && !outcome) return { note: `${path} has not run, and is withdrawn` };
  if (!execution || undo || outcome?.written === 0)
    return { note: `${path} has nothing left in the cluster to undo` };
  const name = `${execution.proposal.action} on ${execution.proposal.service.name}`;
  const means = execution.steps.slice(0, outcome?.written).map(undoMeans);
  const lasting = means.includes('impossible');
  if (means.includes('restores')) {
    return {
      note: `${name} is undone${lasting ? ' but for a command that has no reverse' : ''}, unless someone has changed the same field since`,
    };
  }
  return lasting && outcome
    ? { note: `${name} ran a command that has no reverse`, futile: true }
    : { note: `${name} leaves nothing to undo` };
}

/** A claim authorises its own undo, so a revert needs no approval and no freeze holds it. */
function decideRevert(removed: FileChange[], { changes, incidents, rules }: Case): Decision {
  const other = changes.find((change) => !removed.includes(change));
  const effects = removed.map(({ path }) =>
    effectOf(path, ownerOfProposal(incidents, path).attempt),
  );
  const notes = effects.map(({ note }) => note);
  if (!rules.ok || rules.config.killSwitch.engaged)
    notes.push('The undo waits until the kill switch is readable and lifted');
  const separately =
    'A revert removes proposals and nothing else. Make the other change separately.';
  const futile = effects.filter(({ futile }) => futile).map(({ note }) => note);
  const reasons = [
    ...reasonsFor('scope', separately, other && `It also changes ${other.path}`),
    ...reasonsFor('undo', 'A revert cannot take it back. Put it right by hand.', ...futile),
  ];
  return {
    kind: 'revert',
    governance: check(reasons, notes[0] ?? ''),
    approval: check([], 'An undo needs no approval'),
    approvers: [],
    notes,
  };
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
  const clear = 'Records are written once, by Pullcord. Leave incidents/ out of this pull request.';
  if (record)
    return refuse('records', reasonsFor('scope', clear, `It changes the record ${record.path}`));

  if (changes.some(changesRules)) return decideRules(facts);

  const passed = check([], 'It changes nothing that Pullcord governs');
  return { kind: 'unrelated', governance: passed, approval: passed, approvers: [], notes: [] };
}
