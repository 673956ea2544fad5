import type { Diagnosis } from '../core/api/v1/diagnosis.ts';
import type { Outcome, Undo } from '../core/api/v1/execution.ts';
import { incidentIdOf } from '../core/api/v1/paths.ts';
import { present, unique } from '../core/base/lists.ts';
import { capitalised, someOf, truncate } from '../core/base/text.ts';
import { formatTime, type Time } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { logins } from '../core/govern/approval.ts';
import { servicesOf } from '../core/incident/cascade.ts';
import { serviceAtFault } from '../core/incident/cause.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { quietOf } from '../core/incident/mute.ts';
import { isRequest, namesCause } from '../core/incident/request.ts';
import { firing, isHeard, leftFiring } from '../core/incident/status.ts';
import { recurrenceOf } from '../core/predict/track-record.ts';
import { describeStep } from '../core/verbs/steps.ts';
import { describeByHand } from './by-hand.ts';
import { causeSentence, describeDecline } from './cause.ts';
import { describeCommand, describeLinked, describeProposal } from './commit-messages.ts';
import { describeNextSteps } from './decline.ts';
import { evidenceBlocks } from './evidence.ts';
import { describeLinks } from './links.ts';
import { creditOf, describeEnd } from './progress.ts';
import { nameOfSubject } from './pull-request.ts';
import { describeQuietEvent } from './quiet.ts';
import { blocks, list, sentence, type Style } from './style.ts';
import { describeVerdict } from './verdict.ts';

type Moment = [Time, string];

function describeChoice(diagnosis: Diagnosis, action: string): string {
  const {
    hypotheses: [best],
    request,
  } = diagnosis;
  const found =
    best && namesCause(best) && `Diagnosed ${best.failureClass} in ${best.service.name}`;
  const chosen = request
    ? present(found, `${request.by.login} asked for ${action}`).join(', and ')
    : `${found || 'Diagnosed'} (${best?.confidence ?? 0}), and chose ${action}`;
  return present(chosen, causeSentence(diagnosis)).join('. ');
}

function attemptMoments({ diagnosis, execution, outcome, undo }: Attempt): Moment[] {
  const ends = present<Outcome | Undo>(outcome, undo);
  return present<Moment>(
    diagnosis?.declined && [diagnosis.at, `Declined: ${describeDecline(diagnosis)}`],
    diagnosis?.choice && [diagnosis.at, describeChoice(diagnosis, diagnosis.choice.action)],
    execution && [
      execution.at,
      `Claimed ${describeProposal(execution.proposal)}, approved by ${logins(execution.approvers, 'policy')}: ${execution.steps.map(describeStep).join('; ')}`,
    ],
    ...ends.map((end): Moment => [end.at, describeEnd(end)]),
  );
}

export function describeTimeline(incident: Incident): Moment[] {
  const { opening, events, attempts, recovery, resolution } = incident;
  const cause = serviceAtFault(incident);
  const reports = (isRequest(incident) ? events : [opening, ...events]).flatMap(
    (report): Moment[] => {
      if ('url' in report) return [[report.at, `${describeLinked(report)}: ${report.url}`]];
      if ('command' in report) return [[report.at, describeCommand(report)]];
      if ('held' in report) return [[report.at, capitalised(describeQuietEvent(report))]];
      if (!('signals' in report)) return [[report.at, 'An event that only a later version knows']];
      const lines = report.signals.map(
        ({ name, summary, endedAt, silenced, unwatched, service }) => {
          const what =
            service && service.name !== cause?.name ? `${name} on ${service.name}` : name;
          if (unwatched)
            return `${what} is not watched any more, since its source was switched off`;
          if (endedAt !== undefined) return `${what} cleared`;
          return silenced
            ? `${what} was silenced`
            : `${what} fired${summary ? `: ${truncate(summary, 200)}` : ''}`;
        },
      );
      const distinct = unique(lines);
      const more = distinct.length > 5 && `And ${distinct.length - 5} more`;
      return present(...distinct.slice(0, 5), more).map((line) => [report.at, line]);
    },
  );
  const left = unique(leftFiring(incident).map(({ name }) => truncate(name, 80)));
  const ending = present(
    'Closed.',
    creditOf(incident),
    left.length > 0 && `Still firing, as background: ${someOf(left, 5)}.`,
  );
  const closed: Moment[] = resolution ? [[resolution.at, ending.join(' ')]] : [];
  if (recovery) closed.unshift([recovery.at, 'Recovered, and left open for its deviation']);
  return [...reports, ...attempts.flatMap(attemptMoments), ...closed].sort(([a], [b]) => a - b);
}

/** Sentences on what else an incident takes in, and what it repeats. They are not yet escaped. */
export function describeExtent(incident: Incident): string[] {
  const { affects = [], recurs } = incident.opening;
  const others = servicesOf(incident.signals)
    .map(({ name }) => name)
    .filter((name) => name !== serviceAtFault(incident)?.name);
  // Planned work and silences that are on record are described with their reasons.
  const isSilenced =
    firing(incident).length > 0 &&
    !incident.signals.some(isHeard) &&
    quietOf(incident).length === 0;
  return present(
    others.length > 0 && `It also takes in alerts on: ${someOf(others, 10)}.`,
    affects.length > 0 && `Services that use it: ${someOf(affects, 10)}.`,
    recurs !== undefined &&
      (recurrenceOf(incident)
        ? `It is a recurrence of ${incidentIdOf(recurs)}.`
        : `It follows ${incidentIdOf(recurs)}, which closed within the day before.`),
    isSilenced && 'Its alerts are silenced or inhibited, so nothing new is proposed.',
  );
}

/** `config` lets a decline name the actions that a person could ask for. */
export function describeIncident(incident: Incident, style: Style, config?: Config): string {
  const diagnosis = incident.attempts.findLast(
    (attempt) => attempt.diagnosis?.observations.length,
  )?.diagnosis;
  const last = incident.resolution ? undefined : incident.attempts.at(-1)?.diagnosis;
  return blocks([
    `${style.strong(incident.id)} ${style.text(`${nameOfSubject(incident)} in ${incident.opening.environment}, ${incident.resolution ? 'closed' : 'open'}`)}`,
    style.text(describeExtent(incident).join(' ')),
    describeLinks(incident.signals, style),
    list(
      describeTimeline(incident).map(
        ([at, text]) => `${formatTime(at)}  ${style.text(sentence(text))}`,
      ),
    ),
    diagnosis && !incident.resolution && describeByHand(diagnosis, style),
    last && describeNextSteps(incident, last, style, config),
    ...incident.attempts.map((attempt) => describeVerdict(attempt, style, incident)),
    diagnosis &&
      style.fold('Evidence', [
        ...evidenceBlocks(diagnosis, style),
        `Records: ${style.code(incident.path)}`,
      ]),
  ]);
}
