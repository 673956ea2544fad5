import type { Observation } from '../core/api/v1/observation.ts';
import type {
  ClusterEdit,
  DiffLine,
  Exec,
  ObjectEdit,
  PodReplacement,
  Step,
} from '../core/api/v1/step.ts';
import { present, unique } from '../core/base/lists.ts';
import { count, someOf, truncate } from '../core/base/text.ts';
import { formatDuration } from '../core/base/time.ts';
import { fieldOf, wholeChange } from '../core/edit/edit.ts';
import { fieldsOfSealed, MAX_FIELDS } from '../core/evidence/changes/fields.ts';
import { findKind } from '../core/kinds/kinds.ts';
import { describeRef, sameRef } from '../core/kinds/objects.ts';
import {
  commandLine,
  describeField,
  describeRepository,
  describeValue,
  undoMeans,
} from '../core/verbs/steps.ts';
import { fieldDiff } from './changes.ts';
import { fieldsRolledBack } from './rollback.ts';

const MAX_DIFF_LINES = 40;
const MAX_ROLLED_BACK = 8;

function editDiff(edit: ClusterEdit): DiffLine[] {
  const label = fieldOf(edit) === 'template' ? '' : `${describeField(edit)}: `;
  return [
    { sign: ' ', text: describeRef(edit.target) },
    { sign: '-', text: label + describeValue(edit, edit.before) },
    { sign: '+', text: label + describeValue(edit, edit.after) },
  ];
}

function rolledBackDiff(edit: ClusterEdit, observations: Observation[]): DiffLine[] {
  const fields = fieldsRolledBack(edit, observations);
  const lines = fields
    .slice(0, MAX_ROLLED_BACK)
    .flatMap((each): DiffLine[] =>
      each.from === undefined || each.to === undefined
        ? [{ sign: ' ', text: `${each.field} goes back too` }]
        : fieldDiff(each),
    );
  const left = fields.length - MAX_ROLLED_BACK;
  return left > 0 ? [...lines, { sign: ' ', text: `And ${count(left, 'more field')}.` }] : lines;
}

function objectDiff(step: ObjectEdit, room: number): DiffLine[] {
  const { target, edits, fields } = step;
  const whole = wholeChange(step);
  const head = whole
    ? `${whole === 'create' ? 'CREATE' : 'DELETE'} ${describeRef(target)}`
    : describeRef(target);
  const lines = (fields?.length ? fields : fieldsOfSealed(edits)).flatMap(fieldDiff);
  const isCut = lines.length > room || (fields?.length ?? 0) >= MAX_FIELDS;
  const notes = present(
    isCut && 'The rest is in proposal.yaml.',
    JSON.stringify(edits).includes('"$sealed"') &&
      'What could be a secret is sealed: git has only its hash. See pullcord changes --reveal.',
  );
  return [
    { sign: ' ', text: head },
    ...lines.slice(0, room),
    ...notes.map((text): DiffLine => ({ sign: ' ', text })),
  ];
}

/** Why the edits before it are not enough. */
function podsDiff({ target, pods }: PodReplacement, steps: Step[]): DiffLine[] {
  const edited = steps.flatMap((step) =>
    'edits' in step && !sameRef(step.target, target) ? step.target : [],
  );
  const read = edited.filter(({ kind }) => kind === 'ConfigMap').map(({ name }) => name);
  const admits = edited.some(({ kind }) => findKind(kind)?.restore?.admitsPods);
  const why = present(
    pods === 'stuck' && 'a StatefulSet does not replace those by itself',
    read.length > 0 && `they read ConfigMap ${someOf(unique(read), 3)} only when they start`,
    admits && 'Kubernetes would wait before it tried to create them again',
    'the change reaches only new pods',
  )[0];
  const what = pods === 'all' ? 'RESTART the pods' : 'REPLACE the unready, outdated pods';
  return [
    { sign: ' ', text: `${what} of ${describeRef(target)},` },
    { sign: ' ', text: `since ${why}.` },
  ];
}

function execDiff({ target, container, argv, timeout, reverse }: Exec): DiffLine[] {
  const where = `In one pod of ${describeRef(target)}, container ${container}`;
  return [
    { sign: ' ', text: `${where}, for up to ${formatDuration(timeout)}` },
    { sign: '+', text: commandLine(argv) },
    { sign: ' ', text: reverse ? `Its reverse: ${commandLine(reverse)}` : 'It has no reverse.' },
  ];
}

/** With the diagnosis's `observations`, a rollback shows its fields too. */
export function diffOf(steps: Step[], observations: Observation[] = []): DiffLine[] {
  // One long step must not hide those after it.
  const room = Math.max(2, Math.floor(MAX_DIFF_LINES / steps.length) - 3);
  const lines = steps.flatMap((step): DiffLine[] => {
    if ('argv' in step) return execDiff(step);
    if ('pods' in step) return podsDiff(step, steps);
    if ('edits' in step) return objectDiff(step, room);
    return 'files' in step
      ? [{ sign: ' ', text: `A commit to ${describeRepository(step)}` }, ...step.diff]
      : [...editDiff(step), ...rolledBackDiff(step, observations)];
  });
  const shown = lines
    .slice(0, MAX_DIFF_LINES)
    .map(({ sign, text }) => ({ sign, text: truncate(text, 300) }));
  const left = lines.length - shown.length;
  if (left > 0) shown.push({ sign: ' ', text: `${left} more lines are in proposal.yaml` });
  return shown;
}

export function reversibility(steps: Step[]): string {
  const means = steps.map(undoMeans);
  if (means.includes('impossible'))
    return means.includes('restores')
      ? 'and its command cannot be undone'
      : 'and it cannot be undone';
  return means.includes('restores') ? 'reversible' : 'leaves nothing to undo';
}
