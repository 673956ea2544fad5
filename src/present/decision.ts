import { truncate } from '../core/base/text.ts';
import type { Check, Decision } from '../core/govern/decision.ts';
import { oneLine } from './escape.ts';
import { blocks, list, sentence, within, type Style } from './style.ts';

export const CONTEXTS = {
  governance: 'pullcord/governance',
  approval: 'pullcord/approval',
} as const;

/** GitHub takes 140 characters, and none outside the Basic Multilingual Plane. */
export function statusDescription(text: string): string {
  return truncate(oneLine(text).replace(/[\u{10000}-\u{10ffff}]/gu, '?'), 140);
}

export function statusesOf(
  decision: Decision,
): { context: string; state: Check['state']; description: string }[] {
  return (['governance', 'approval'] as const).map((name) => ({
    context: CONTEXTS[name],
    state: decision[name].state,
    description: statusDescription(decision[name].summary),
  }));
}

const MARKS = { success: '✓', pending: '…', failure: '✗' };

/** Three lists of this size stay under GitHub's 65,536 characters. */
const LIST_ROOM = 20_000;

function listed(lines: string[]): string {
  return list(within(LIST_ROOM, lines));
}

function describeCheck(context: string, { state, summary, reasons }: Check, style: Style): string {
  const title = `${MARKS[state]} ${style.strong(context)}`;
  if (reasons.length === 0) return `${title}: ${style.text(sentence(truncate(summary, 400)))}`;
  const lines = reasons.map(
    ({ rule, message, clear }) =>
      `${style.code(rule)} ${style.text(`${sentence(truncate(message, 400))} ${truncate(clear, 400)}`)}`,
  );
  return `${title}\n${listed(lines)}`;
}

function furtherNotes({ governance, notes, unchecked }: Decision): string[] {
  return notes.filter((note) => note !== governance.summary).concat(unchecked ?? []);
}

export function describeNotes(notes: string[], style: Style): string {
  return listed(notes.map((note) => style.text(sentence(truncate(note, 400)))));
}

/** Every reason, each with what would clear it. */
export function describeDecision(decision: Decision, style: Style): string {
  return blocks([
    describeCheck(CONTEXTS.governance, decision.governance, style),
    describeCheck(CONTEXTS.approval, decision.approval, style),
    describeNotes(furtherNotes(decision), style),
  ]);
}

/** Whether someone who reads only the two statuses would miss something. */
export function outgrowsStatuses(decision: Decision): boolean {
  const { governance, approval } = decision;
  return (
    governance.reasons.length > 0 ||
    approval.reasons.length > 1 ||
    furtherNotes(decision).length > 0 ||
    [governance, approval].some(({ summary }) => statusDescription(summary) !== summary)
  );
}

export function waitingNote(waiting: string[]): string {
  const more = waiting.length > 5 ? `; and ${waiting.length - 5} more` : '';
  return `This is not in force until a pull request that changes the rules passes the checks: ${waiting.slice(0, 5).join('; ')}${more}.`;
}
