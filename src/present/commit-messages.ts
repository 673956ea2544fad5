import type { Diagnosis } from '../core/api/v1/diagnosis.ts';
import type { Execution, Outcome, Undo } from '../core/api/v1/execution.ts';
import { wordsFor } from '../core/api/v1/fields.ts';
import type { CommandEvent, LinkedEvent, Signal } from '../core/api/v1/incident.ts';
import type { Resolution } from '../core/api/v1/resolution.ts';
import type { Proposal } from '../core/api/v1/proposal.ts';
import type { RulesVerdict } from '../core/api/v1/rules-review.ts';
import { unique } from '../core/base/lists.ts';
import { count, truncate } from '../core/base/text.ts';
import { formatTime } from '../core/base/time.ts';
import { logins } from '../core/govern/approval.ts';
import { describeMade } from '../core/incident/changes.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { isRequest, namesCause } from '../core/incident/request.ts';
import { recoveredAt, wentUnwatched } from '../core/incident/status.ts';
import { describeStep } from '../core/verbs/steps.ts';
import type { Message } from './commit.ts';

// Commit messages, worded so that `git log --oneline` reads as the story of each incident.

export function about(
  { id }: Pick<Incident, 'id'>,
  subject: string,
  body: string[] = [],
  trailers: Message['trailers'] = {},
): Message {
  return { subject: `${id}: ${subject}`, body, trailers: { Incident: id, ...trailers } };
}

/** One commit can be about many incidents. */
export function asOne(messages: Message[], lead: string): Message {
  if (messages[0] && messages.length === 1) return messages[0];
  const subject = `${lead} ${count(messages.length, 'incident')}`;
  return { subject, body: messages.map((each) => each.subject) };
}

function names(signals: Signal[]): string {
  return unique(signals.map(({ name }) => name)).join(', ');
}

export interface Arrival {
  id: string;
  opens: boolean;
  signals: Signal[];
}

function describeSignals(signals: Signal[]): string {
  const fired = signals.filter(({ endedAt }) => endedAt === undefined);
  if (fired.length > 0) return `${names(fired)} fired`;
  return `${names(signals)} ${signals.every(({ unwatched }) => unwatched) ? 'no longer watched' : 'cleared'}`;
}

export function signalsMessage(arrivals: Arrival[]): Message {
  const messages = arrivals.map(({ id, opens, signals }) =>
    about({ id }, `${opens ? 'open, ' : ''}${describeSignals(signals)}`),
  );
  return asOne(messages, 'Record alerts for');
}

export function diagnosisMessage(incident: Incident, diagnosis: Diagnosis): Message {
  const { declined, choice } = diagnosis;
  const [best] = diagnosis.hypotheses;
  const subject =
    declined || !best
      ? `decline, ${declined?.code ?? ''}`
      : namesCause(best)
        ? `diagnose ${best.failureClass} in ${best.service.name}`
        : `draft ${choice?.action ?? ''} for ${best.service.name}, as ${diagnosis.request?.by.login ?? 'someone'} asked`;
  const body = declined ? [declined.reason] : best?.evidence.map(({ shows }) => shows);
  return about(incident, subject, body, { Action: choice?.action, Result: declined && 'declined' });
}

export function describeProposal({ action, service, mode, forced }: Proposal): string {
  const marks = [mode === 'dry-run' && 'dry run', forced !== undefined && 'forced'].filter(Boolean);
  return `${action} on ${service.name}${marks.length > 0 ? ` (${marks.join(', ')})` : ''}`;
}

export function proposalMessage(incident: Incident, proposal: Proposal): Message {
  const subject = `propose ${describeProposal(proposal)}`;
  return about(incident, subject, proposal.steps.map(describeStep), { Action: proposal.action });
}

function claimTrailers({ proposal, approvers }: Execution): Message['trailers'] {
  return { Action: proposal.action, Approvers: logins(approvers, ''), Forced: proposal.forced };
}

export function claimMessage(incident: Incident, claim: Execution): Message {
  const subject = `claim ${describeProposal(claim.proposal)}`;
  return about(incident, subject, claim.steps.map(describeStep), claimTrailers(claim));
}

function actionOf({ execution, diagnosis }: Attempt): string | undefined {
  return execution?.proposal.action ?? diagnosis?.choice?.action;
}

export function outcomeMessage(incident: Incident, attempt: Attempt, outcome: Outcome): Message {
  const action = actionOf(attempt);
  const subject = `outcome of ${action ?? 'an unknown proposal'} is ${outcome.result}`;
  const claim = attempt.execution ? claimTrailers(attempt.execution) : { Action: action };
  return about(incident, subject, [outcome.reason], { ...claim, Result: outcome.result });
}

export function revertMessage(incident: Incident, attempt: Attempt): Message {
  const action = actionOf(attempt);
  return about(incident, `revert ${action ?? 'the proposal'}`, [], { Action: action });
}

export function undoMessage(incident: Incident, attempt: Attempt, undo: Undo): Message {
  const action = actionOf(attempt);
  const verb = wordsFor(undo.result, {
    undone: 'undo',
    'partly-undone': 'partly undo',
    'nothing-to-undo': 'nothing to undo for',
    refused: 'refuse to undo',
  });
  const body = undo.steps.length > 0 ? undo.steps.map(describeStep) : [undo.reason];
  const trailers = { Action: action, Result: undo.result };
  return about(incident, `${verb} ${action ?? 'the proposal'}`, body, trailers);
}

/** A person's reason, to follow what they did. */
export function because(reason: string | undefined): string {
  return reason ? ` (${truncate(reason, 200)})` : '';
}

export function describeCommand({ at, by, command }: CommandEvent): string {
  switch (command.name) {
    case 'ack':
      return `${by.login} acknowledged`;
    case 'retry':
      return `${by.login} asked for another diagnosis`;
    case 'resolve':
      return `${by.login} called it resolved`;
    case 'mute':
      return command.until <= at
        ? `${by.login} unmuted it`
        : `${by.login} muted it until ${formatTime(command.until)}${because(command.reason)}`;
    case 'propose':
      return `${by.login} asked for ${command.action}${command.force === undefined ? '' : ', forced'}`;
    case 'unknown':
      return `${by.login} gave a command that only a later version knows`;
  }
}

export function commandMessage(incident: Incident, event: CommandEvent): Message {
  return about(incident, describeCommand(event));
}

export function describeLinked({ direction }: LinkedEvent): string {
  return `the ${direction === 'do' ? 'edit' : 'undo'} waits in a linked pull request`;
}

export function linkedMessage(incident: Incident, event: LinkedEvent): Message {
  return about(incident, describeLinked(event), [event.url]);
}

export function recoveryMessage(incident: Incident): Message {
  return about(incident, 'recovered, and left open for its deviation', [], { Result: 'recovered' });
}

export function resolutionMessage(
  incident: Incident,
  { by, credited = [], background = [] }: Resolution,
): Message {
  const why = wentUnwatched(incident)
    ? 'no longer watched'
    : recoveredAt(incident) === undefined
      ? 'with only background left'
      : 'recovered';
  const subject = isRequest(incident)
    ? 'close the request'
    : `close, ${by ? `on the word of ${by.login}` : why}`;
  const body = [
    ...credited.map((change) => `After ${describeMade(change)}`),
    ...background.map((name) => `Still firing: ${name}`),
  ];
  return about(incident, subject, body, { Result: 'resolved' });
}

export function returnMessage(incident: Incident, { proposal }: Execution): Message {
  return about(incident, `the trouble returned within a day of ${proposal.action}`);
}

export function rulesReviewMessage({ commit, reviewed, skipped }: RulesVerdict): Message {
  const rules = `the rules of ${commit.slice(0, 12)}`;
  return {
    subject: reviewed === commit ? `Put ${rules} in force` : `Hold back what ${rules} loosen`,
    body: skipped,
  };
}
