import type { ClusterEdit, DiffLine, Exec, Step } from '../core/api/v1/step.ts';
import { truncate } from '../core/base/text.ts';
import { formatDuration } from '../core/base/time.ts';
import { effectsOf, fieldOf, wholeChange } from '../core/edit/edit.ts';
import { describeRef } from '../core/kinds/objects.ts';
import {
  commandLine,
  describeField,
  describeRepository,
  describeStep,
  describeValue,
  undoMeans,
} from '../core/verbs/steps.ts';

const MAX_DIFF_LINES = 40;

function editDiff(edit: ClusterEdit): DiffLine[] {
  const label = fieldOf(edit) === 'template' ? '' : `${describeField(edit)}: `;
  return [
    { sign: ' ', text: describeRef(edit.target) },
    { sign: '-', text: label + describeValue(edit, edit.before) },
    { sign: '+', text: label + describeValue(edit, edit.after) },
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

export function diffOf(steps: Step[]): DiffLine[] {
  const lines = steps.flatMap((step): DiffLine[] => {
    if ('argv' in step) return execDiff(step);
    if ('pods' in step || ('edits' in step && wholeChange(step)))
      return [{ sign: ' ', text: describeStep(step) }];
    return 'files' in step
      ? [{ sign: ' ', text: `A commit to ${describeRepository(step)}` }, ...step.diff]
      : effectsOf(step).flatMap(editDiff);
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
