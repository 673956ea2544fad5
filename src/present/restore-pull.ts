import type { Execution } from '../core/api/v1/execution.ts';
import { formatDuration, formatTime } from '../core/base/time.ts';
import { reverse } from '../core/edit/edit.ts';
import type { Incident } from '../core/incident/fold.ts';
import { undoMeans } from '../core/verbs/steps.ts';
import { inert } from './escape.ts';
import { diffOf } from './steps.ts';
import { blocks, type Style } from './style.ts';

export function restoreTitle({ proposal: { action, service, environment } }: Execution): string {
  return inert(`Restore ${service.name} in ${environment}, after a temporary ${action}`);
}

export function restoreBody(
  incident: Incident,
  { at, steps, proposal, pullRequest }: Execution,
  style: Style,
): string {
  const undone = steps
    .filter((step) => undoMeans(step) === 'restores')
    .map(reverse)
    .reverse();
  return blocks([
    `${style.strong(proposal.action)} ran at ${formatTime(at)} for ${style.code(incident.id)}, and was meant to last ${formatDuration(proposal.lasts ?? 0)}. ${style.pull(pullRequest)}`,
    style.diff(diffOf(undone)),
    'Merge this to restore what was there. Close it to keep the change.',
  ]);
}
