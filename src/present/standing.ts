import { present } from '../core/base/lists.ts';
import { someOf, truncate } from '../core/base/text.ts';
import { formatTime, type Time } from '../core/base/time.ts';
import { phaseOf, type Attempt, type Incident } from '../core/incident/fold.ts';
import { isHeldBack, mutedUntil, quietOf } from '../core/incident/mute.ts';
import { backgroundOf, problemSince } from '../core/incident/problem.ts';
import { isRequest } from '../core/incident/request.ts';
import { firing, heard, lastCommand, leadSignal, recoveredAt } from '../core/incident/status.ts';
import { describeByHand } from './by-hand.ts';
import { describeDecline } from './cause.ts';
import { describeProposal } from './commit-messages.ts';
import { describeExtent } from './incident.ts';
import { creditOf, describeEnd } from './progress.ts';
import { nameOfSubject, placeOf } from './pull-request.ts';
import { describeQuiet } from './quiet.ts';
import { sentence, type Style } from './style.ts';
import { deviationNote } from './verdict.ts';

// Where one incident stands, as a list of many shows it.

/** An incident's open pull request. */
export interface OpenPull {
  number: number;
  /** Why no review could get it past the policy, if none could. */
  refusal?: string;
}

function waitingFor(incident: Incident, attempt: Attempt, now: Time, pull?: OpenPull): string {
  if (pull?.refusal !== undefined) return `cannot be merged as it is. ${pull.refusal}`;
  if (pull) return 'is waiting for review';
  return isHeldBack(incident, attempt, now)
    ? 'is held back'
    : 'is waiting for a place among the open pull requests';
}

/** In a sentence or two, which are not yet escaped. */
export function standingOf(incident: Incident, now: Time, pull?: OpenPull): string {
  const attempt = incident.attempts.at(-1);
  if (!attempt) {
    if (incident.resolution?.by) return 'Resolved by a person before it was diagnosed';
    if (isRequest(incident)) return 'It is being drafted';
    if (firing(incident).length === 0) return 'Cleared before it was diagnosed';
    return quietOf(incident).length > 0 ? 'Not diagnosed while it is quiet' : 'Not yet diagnosed';
  }
  const { diagnosis, execution, outcome, undo } = attempt;
  const action = execution
    ? describeProposal(execution.proposal)
    : `${diagnosis?.choice?.action ?? 'a proposal'}${diagnosis?.request?.force === undefined ? '' : ' (forced)'}`;
  switch (phaseOf(attempt)) {
    case 'declined':
      return `Declined: ${diagnosis ? describeDecline(diagnosis) : ''}`;
    case 'proposed':
      return `${action} ${waitingFor(incident, attempt, now, pull)}`;
    case 'to-run':
      return `${action} is merged, and about to run`;
    case 'running':
      return `${action} is being verified`;
    case 'to-undo':
      return `${action} is reverted, and about to be undone`;
    case 'finished':
      return [action, ...present(outcome && describeEnd(outcome), undo && describeEnd(undo))]
        .map(sentence)
        .join(' ');
  }
}

function notesOn(incident: Incident, now: Time): string[] {
  const { resolution } = incident;
  if (resolution) return present(`Closed ${formatTime(resolution.at)}.`, creditOf(incident));
  if (isRequest(incident)) return [];
  const isAwaiting =
    incident.attempts.at(-1)?.outcome?.result === 'stale' && heard(incident).length > 0;
  const acknowledged = lastCommand(incident, 'ack');
  const background = backgroundOf(incident, now).map(({ name }) => truncate(name, 80));
  const quiet = quietOf(incident).map(describeQuiet);
  const until = mutedUntil(incident, incident.attempts.at(-1)?.diagnosis);
  return present(
    ...describeExtent(incident),
    isAwaiting &&
      'Pullcord diagnoses again once what changed has had time to take effect. retry does not wait.',
    recoveredAt(incident) !== undefined && 'Its alerts have cleared.',
    background.length > 0 && `Firing as background: ${someOf(background, 3)}.`,
    deviationNote(incident),
    acknowledged && `Acknowledged by ${acknowledged.by.login}.`,
    quiet.length > 0 && `Quiet, since ${someOf(quiet, 3)}.`,
    until > now && `Muted until ${formatTime(until)}.`,
  );
}

function headline(incident: Incident): string {
  const { environment, at } = incident.opening;
  if (isRequest(incident))
    return `A change to ${nameOfSubject(incident)} in ${environment}, which ${lastCommand(incident, 'propose')?.by.login ?? 'someone'} asked for at ${formatTime(at)}.`;
  const lead = leadSignal(incident);
  const since = formatTime(problemSince(incident) ?? lead.startedAt);
  return `${truncate(lead.name, 80)} (${lead.severity}) on ${placeOf(incident, lead)} in ${environment}, ${incident.resolution ? 'from' : 'since'} ${since}.`;
}

export function incidentLine(incident: Incident, now: Time, style: Style, pull?: OpenPull): string {
  const standing = sentence(truncate(standingOf(incident, now, pull), 600));
  const { diagnosis } = incident.attempts.at(-1) ?? {};
  return present(
    `${style.code(incident.id)} ${style.text(headline(incident))}`,
    `${style.text([standing, ...notesOn(incident, now)].join(' '))}${pull ? ` ${style.pull(pull.number)}` : ''}`,
    diagnosis && !incident.resolution && describeByHand(diagnosis, style),
  ).join('\n  ');
}
