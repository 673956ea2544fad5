import type { Outcome, Undo } from '../core/api/v1/execution.ts';
import { incidentIdOf } from '../core/api/v1/paths.ts';
import { present, unique } from '../core/base/lists.ts';
import { someOf, truncate } from '../core/base/text.ts';
import { formatTime, type Time } from '../core/base/time.ts';
import { logins } from '../core/govern/approval.ts';
import { servicesOf } from '../core/incident/cascade.ts';
import { causeOf } from '../core/incident/cause.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { firing, isHeard } from '../core/incident/status.ts';
import { describeStep } from '../core/verbs/steps.ts';
import { describeByHand } from './by-hand.ts';
import { causeSentence, describeDecline } from './cause.ts';
import { describeCommand, describeLinked, describeProposal } from './commit-messages.ts';
import { evidenceBlocks } from './evidence.ts';
import { describeLinks } from './links.ts';
import { describeEnd } from './progress.ts';
import { subjectOf } from './pull-request.ts';
import { blocks, list, sentence, type Style } from './style.ts';
import { describeVerdict } from './verdict.ts';

type Moment = [Time, string];

function attemptMoments({ diagnosis, execution, outcome, undo }: Attempt): Moment[] {
  const [best] = diagnosis?.hypotheses ?? [];
  const cause = diagnosis && causeSentence(diagnosis);
  const ends = present<Outcome | Undo>(outcome, undo);
  return present<Moment>(
    diagnosis?.declined && [diagnosis.at, `Declined: ${describeDecline(diagnosis)}`],
    diagnosis?.choice &&
      best && [
        diagnosis.at,
        `Diagnosed ${best.failureClass} in ${best.service.name} (${best.confidence}), and chose ${diagnosis.choice.action}${cause === undefined ? '' : `. ${cause}`}`,
      ],
    execution && [
      execution.at,
      `Claimed ${describeProposal(execution.proposal)}, approved by ${logins(execution.approvers, 'policy')}: ${execution.steps.map(describeStep).join('; ')}`,
    ],
    ...ends.map((end): Moment => [end.at, describeEnd(end)]),
  );
}

export function timelineOf(incident: Incident): Moment[] {
  const { opening, events, attempts, recovery, resolution } = incident;
  const cause = causeOf(incident);
  const reports = [opening, ...events].flatMap((report): Moment[] => {
    if ('url' in report) return [[report.at, `${describeLinked(report)}: ${report.url}`]];
    if ('command' in report) return [[report.at, describeCommand(report)]];
    if (!('signals' in report)) return [[report.at, 'An event that only a later version knows']];
    const lines = report.signals.map(({ name, summary, endedAt, silenced, unwatched, service }) => {
      const what = service && service.name !== cause?.name ? `${name} on ${service.name}` : name;
      if (unwatched) return `${what} is not watched any more, since its source was switched off`;
      if (endedAt !== undefined) return `${what} cleared`;
      return silenced
        ? `${what} was silenced`
        : `${what} fired${summary ? `: ${truncate(summary, 200)}` : ''}`;
    });
    const distinct = unique(lines);
    const more = distinct.length > 5 && `And ${distinct.length - 5} more`;
    return present(...distinct.slice(0, 5), more).map((line) => [report.at, line]);
  });
  const closed: Moment[] = resolution ? [[resolution.at, 'Closed']] : [];
  if (recovery) closed.unshift([recovery.at, 'Recovered, and left open for its deviation']);
  return [...reports, ...attempts.flatMap(attemptMoments), ...closed].sort(([a], [b]) => a - b);
}

/** Sentences on what else an incident takes in, and what it repeats. They are not yet escaped. */
export function scopeOf(incident: Incident): string[] {
  const { affects = [], recurs } = incident.opening;
  const others = servicesOf(incident.signals)
    .map(({ name }) => name)
    .filter((name) => name !== causeOf(incident)?.name);
  const silenced = firing(incident).length > 0 && !incident.signals.some(isHeard);
  return present(
    others.length > 0 && `It also takes in alerts on: ${someOf(others, 10)}.`,
    affects.length > 0 && `Services that use it: ${someOf(affects, 10)}.`,
    recurs !== undefined && `It is a recurrence of ${incidentIdOf(recurs)}.`,
    silenced && 'Its alerts are silenced or inhibited, so nothing new is proposed.',
  );
}

export function describeIncident(incident: Incident, style: Style): string {
  const diagnosis = incident.attempts.findLast(
    (attempt) => attempt.diagnosis?.observations.length,
  )?.diagnosis;
  return blocks([
    `${style.strong(incident.id)} ${style.text(`${subjectOf(incident)} in ${incident.opening.environment}, ${incident.resolution ? 'closed' : 'open'}`)}`,
    style.text(scopeOf(incident).join(' ')),
    describeLinks(incident.signals, style),
    list(
      timelineOf(incident).map(([at, text]) => `${formatTime(at)}  ${style.text(sentence(text))}`),
    ),
    diagnosis && !incident.resolution && describeByHand(diagnosis, style),
    ...incident.attempts.map((attempt) => describeVerdict(attempt, style, incident)),
    diagnosis &&
      style.fold('Evidence', [
        ...evidenceBlocks(diagnosis, style),
        `Records: ${style.code(incident.path)}`,
      ]),
  ]);
}
