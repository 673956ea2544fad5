import { INCIDENT_PATH } from '../core/api/v1/paths.ts';
import type { GitEdit } from '../core/api/v1/step.ts';
import { capitalised, truncate } from '../core/base/text.ts';
import { reverse } from '../core/edit/edit.ts';
import { NOTE_TRAILER, STAMP_TRAILER, type Direction } from '../core/edit/stamp.ts';
import type { Incident } from '../core/incident/fold.ts';
import { describeEdit } from '../core/verbs/steps.ts';
import type { Message } from './commit.ts';
import { inert } from './escape.ts';
import { diffOf } from './steps.ts';
import { blocks, markdown } from './style.ts';

// What Pullcord writes in a manifest repository.

export interface Linked {
  incident: Incident;
  attempt: number;
  step: GitEdit;
  direction: Direction;
  stamp: string;
  note?: string;
}

function shown({ step, direction }: Linked): GitEdit {
  return direction === 'do' ? step : reverse(step);
}

function titleOf({ step: { verb, shows }, direction, incident }: Linked): string {
  const change = `${verb} ${shows[0]?.target.name ?? ''} for ${incident.id}`;
  return direction === 'do' ? capitalised(change) : `Undo ${change}`;
}

export function manifestMessage(linked: Linked): Message {
  const { incident, stamp, note } = linked;
  return {
    subject: titleOf(linked),
    body: shown(linked).shows.map(describeEdit),
    trailers: { Incident: incident.id, [STAMP_TRAILER]: stamp, [NOTE_TRAILER]: note },
  };
}

export function cancelMessage({ incident, stamp, note }: Linked): Message {
  return {
    subject: `Call off a change for ${incident.id}`,
    body: ['This changes no file. It keeps a claim that has ended from being written late.'],
    trailers: { [STAMP_TRAILER]: stamp, [NOTE_TRAILER]: note },
  };
}

/** `approved` is the address of the pull request that approved the change. */
export function linkedPull(
  linked: Linked,
  approved: string | undefined,
): { title: string; body: string } {
  const change = linked.direction === 'do' ? 'This change' : 'This undoes a change that';
  return {
    title: truncate(inert(titleOf(linked)), 200),
    body: blocks([
      `${change} was approved${approved === undefined ? '' : ` in ${approved}`}, for the incident ${markdown.code(linked.incident.id)}.`,
      markdown.diff(diffOf([shown(linked)]).slice(1)),
      "Pullcord merges this as soon as this repository's rules allow. Close it to stop that.",
      `<!-- pullcord:incident ${linked.incident.path} -->`,
    ]),
  };
}

/** Only a hint at where to look for its claim, since people can edit a description. */
export function incidentPathOfLinked(body: string): string | undefined {
  const path = /^<!-- pullcord:incident (\S+) -->$/m.exec(body)?.[1];
  return path !== undefined && INCIDENT_PATH.test(path) ? path : undefined;
}

/** Marks a pull request that Pullcord closed itself, and may open again. */
export const PAUSED =
  '<!-- pullcord:paused -->\nClosed by Pullcord, since its claim has ended or the kill switch is engaged.';
