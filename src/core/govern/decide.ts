import { isRecordPath, parseProposalPath } from '../api/v1/paths.ts';
import type { Step } from '../api/v1/step.ts';
import { present, unique } from '../base/lists.ts';
import { count, someOf } from '../base/text.ts';
import { isConfigPath } from '../config/files.ts';
import { reverse } from '../edit/edit.ts';
import { describeNotedField, whenOf, whoDidWhat } from '../evidence/changes/words.ts';
import { changesIn } from '../incident/changes.ts';
import { ownerOfProposal, type Attempt, type Incident } from '../incident/fold.ts';
import { isRequest } from '../incident/request.ts';
import { signalsSeenBy } from '../incident/status.ts';
import { describeStep, undoMeans } from '../verbs/steps.ts';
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

const MAX_FIELDS = 8;

/** What a fix had taken away, if it undid a change that its diagnosis blames. */
function blamedIn({ diagnosis }: Attempt, steps: Step[]): string[] {
  const [cause] = diagnosis?.hypotheses ?? [];
  if (!cause || !steps.some(({ verb }) => verb === 'rollback' || verb === 'restore')) return [];
  const change = changesIn(diagnosis?.observations ?? []).find(({ id }) => id === cause.change);
  if (!change)
    return cause.evidence
      .filter(({ item }) => item)
      .map(({ shows }) => `What was blamed: ${shows}`);
  const fields = change.action === 'edited' ? change.fields.slice(0, MAX_FIELDS) : [];
  const more = change.fields.length + (change.more ?? 0) - fields.length;
  return [
    `What was blamed: ${whoDidWhat(change)} ${whenOf(change)}`,
    ...fields.map((field) => `In that change, ${describeNotedField(field)}`),
    ...(fields.length > 0 && more > 0 ? [`It changed ${count(more, 'more field')}`] : []),
  ];
}

/** What the revert would do and bring back, the gravest first, and whether there is something that it cannot. */
export function effectOfRevert(
  path: string,
  { incident, attempt }: { incident?: Incident; attempt?: Attempt },
): { notes: string[]; futile?: boolean } {
  const { diagnosis, execution, outcome, undo } = attempt ?? {};
  if (!execution && !outcome) return { notes: [`${path} has not run, and is withdrawn`] };
  if (!incident || !attempt || !execution || undo || outcome?.written === 0)
    return { notes: [`${path} has nothing left in the cluster to undo`] };
  const name = `${execution.proposal.action} on ${execution.proposal.service.name}`;
  const written = execution.steps.slice(0, outcome?.written);
  const lasting = written.some((step) => undoMeans(step) === 'impossible');
  const restored = written.filter((step) => undoMeans(step) === 'restores');
  if (restored.length === 0)
    return lasting && outcome
      ? { notes: [`${name} ran a command that has no reverse`], futile: true }
      : { notes: [`${name} leaves nothing to undo`] };

  const signals = diagnosis && !isRequest(incident) ? signalsSeenBy(incident, diagnosis) : [];
  const alerts = someOf(unique(signals.map((signal) => signal.name)), 5);
  const blamed = blamedIn(attempt, restored);
  const notes = present(
    blamed.length > 0 && `This brings back the change that was blamed${alerts && ` for ${alerts}`}`,
    `${name} is undone${lasting ? ' but for a command that has no reverse' : ''}, unless someone has changed the same field since`,
    ...restored.toReversed().map((step) => describeStep(reverse(step))),
    ...blamed,
    blamed.length === 0 && alerts !== '' && `It was made for ${alerts}, which may fire again`,
  );
  return { notes };
}

/** A claim authorises its own undo, so a revert needs no approval and no freeze holds it. */
function decideRevert(removed: FileChange[], { changes, incidents, rules }: Case): Decision {
  const other = changes.find((change) => !removed.includes(change));
  const effects = removed.map(({ path }) => effectOfRevert(path, ownerOfProposal(incidents, path)));
  const notes = effects.flatMap((effect) => effect.notes);
  if (!rules.ok || rules.config.killSwitch.engaged)
    notes.push('The undo waits until the kill switch is readable and lifted');
  const separately =
    'A revert removes proposals and nothing else. Make the other change separately.';
  const futile = effects.filter(({ futile }) => futile).flatMap((effect) => effect.notes);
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
