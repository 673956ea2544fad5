import type { ClusterEdit, DiffLine, Exec, GitEdit, Step } from '../core/api/v1/step.ts';
import { formatDuration } from '../core/base/time.ts';
import { describeEdit, describeField, describeValue } from '../core/edit/describe.ts';
import { isTemplateSwap, undoMeans } from '../core/edit/edit.ts';
import { describeRef } from '../core/kinds/objects.ts';
import { truncate } from './escape.ts';

const MAX_DIFF_LINES = 40;

/** Quoted only for reading. No shell ever sees it. */
function commandLine(argv: string[]): string {
  return truncate(
    argv
      .map((argument) => (/^[\w@%+=:,./-]+$/.test(argument) ? argument : JSON.stringify(argument)))
      .join(' '),
    600,
  );
}

function repositoryOf({ manifests: { repository = 'this repository', branch } }: GitEdit): string {
  return branch === undefined ? repository : `${repository}, branch ${branch}`;
}

export function describeStep(step: Step): string {
  if ('argv' in step) return `${describeRef(step.target)}: run ${commandLine(step.argv)}`;
  return 'files' in step
    ? `${step.shows.map(describeEdit).join('; ')}, through git in ${repositoryOf(step)}`
    : describeEdit(step);
}

function editDiff(edit: ClusterEdit): DiffLine[] {
  const label = isTemplateSwap(edit) ? '' : `${describeField(edit)}: `;
  return [
    { sign: ' ', text: describeRef(edit.target) },
    { sign: '-', text: label + describeValue(edit, edit.before) },
    { sign: '+', text: label + describeValue(edit, edit.after) },
  ];
}

function execDiff({ target, container, argv, timeout, reverse }: Exec): DiffLine[] {
  return [
    {
      sign: ' ',
      text: `In one pod of ${describeRef(target)}, container ${container}, for up to ${formatDuration(timeout)}`,
    },
    { sign: '+', text: commandLine(argv) },
    { sign: ' ', text: reverse ? `Its reverse: ${commandLine(reverse)}` : 'It has no reverse.' },
  ];
}

export function diffOf(steps: Step[]): DiffLine[] {
  const lines = steps.flatMap((step): DiffLine[] => {
    if ('argv' in step) return execDiff(step);
    return 'files' in step
      ? [{ sign: ' ', text: `A commit to ${repositoryOf(step)}` }, ...step.diff]
      : editDiff(step);
  });
  const shown = lines
    .slice(0, MAX_DIFF_LINES)
    .map(({ sign, text }) => ({ sign, text: truncate(text, 300) }));
  return lines.length > shown.length
    ? [
        ...shown,
        { sign: ' ', text: `${lines.length - shown.length} more lines are in proposal.yaml` },
      ]
    : shown;
}

export function reversibility(steps: Step[]): string {
  const means = steps.map(undoMeans);
  if (means.includes('impossible'))
    return means.includes('restores')
      ? 'and its command cannot be undone'
      : 'and it cannot be undone';
  return means.includes('restores') ? 'reversible' : 'leaves nothing to undo';
}
