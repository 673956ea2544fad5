import type { Diagnosis } from '../core/api/v1/diagnosis.ts';
import type { Outcome, Undo } from '../core/api/v1/execution.ts';
import type { IncidentEvent, Opening, ServiceRef, Signal } from '../core/api/v1/incident.ts';
import { incidentIdOf } from '../core/api/v1/paths.ts';
import { present, unique } from '../core/base/lists.ts';
import { capitalised, someOf, truncate } from '../core/base/text.ts';
import { formatTime, type Time } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { logins } from '../core/govern/approval.ts';
import { servicesOf } from '../core/incident/cascade.ts';
import { serviceAtFault } from '../core/incident/cause.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { isRequest, namesCause } from '../core/incident/request.ts';
import { recurrenceOf } from '../core/predict/track-record.ts';
import { describeStep } from '../core/verbs/steps.ts';
import { describeByHand } from './by-hand.ts';
import { causeSentence, describeDecline } from './cause.ts';
import { describeCommand, describeLinked, describeProposal } from './commit-messages.ts';
import { describeNextSteps } from './decline.ts';
import { evidenceBlocks } from './evidence.ts';
import { describeLinks } from './links.ts';
import { creditOf, describeEnd, stillFiring } from './progress.ts';
import { nameOfSubject } from './pull-request.ts';
import { describeQuietEvent } from './quiet.ts';
import { blocks, list, sentence, type Style } from './style.ts';
import { describeVerdict } from './verdict.ts';

type Moment = [Time, string];

function describeChoice(diagnosis: Diagnosis, action: string): string {
  const [best] = diagnosis.hypotheses;
  const found =
    best && namesCause(best) && `Diagnosed ${best.failureClass} in ${best.service.name}`;
  // The command that asked for it has a line of its own.
  const drafted = found ? `${found}, and drafted ${action}` : `Drafted ${action}`;
  const chosen = diagnosis.request
    ? drafted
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

function describeSignal(signal: Signal, cause: ServiceRef | undefined): string {
  const { name, summary, endedAt, silenced, unwatched, service } = signal;
  const what = service && service.name !== cause?.name ? `${name} on ${service.name}` : name;
  if (unwatched) return `${what} is not watched any more, since its source was switched off`;
  if (endedAt !== undefined) return `${what} cleared`;
  // Only a released version recorded a silence in this way.
  if (silenced) return `${what} was silenced`;
  return `${what} fired${summary ? `: ${truncate(summary, 200)}` : ''}`;
}

function describeEvent(report: Opening | IncidentEvent, cause: ServiceRef | undefined): string[] {
  if ('url' in report) return [`${describeLinked(report)}: ${report.url}`];
  if ('command' in report) return [describeCommand(report)];
  if ('held' in report) return [capitalised(describeQuietEvent(report))];
  if (!('signals' in report)) return ['An event that only a later version knows'];
  const lines = unique(report.signals.map((signal) => describeSignal(signal, cause)));
  return present(...lines.slice(0, 5), lines.length > 5 && `And ${lines.length - 5} more`);
}

export function describeTimeline(incident: Incident): Moment[] {
  const { opening, events, attempts, recovery, resolution } = incident;
  const cause = serviceAtFault(incident);
  const reports = (isRequest(incident) ? events : [opening, ...events]).flatMap((report) =>
    describeEvent(report, cause).map((line): Moment => [report.at, line]),
  );
  const ending = present('Closed.', creditOf(incident), stillFiring(incident));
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
  return present(
    others.length > 0 && `It also takes in alerts on: ${someOf(others, 10)}.`,
    affects.length > 0 && `Services that use it: ${someOf(affects, 10)}.`,
    recurs !== undefined &&
      (recurrenceOf(incident)
        ? `It is a recurrence of ${incidentIdOf(recurs)}.`
        : `It follows ${incidentIdOf(recurs)}, which closed within the day before.`),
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
    ...incident.attempts.map((attempt) => {
      const [verdict, { execution }] = [describeVerdict(attempt, style, incident), attempt];
      return (
        verdict &&
        execution &&
        blocks([style.heading(describeProposal(execution.proposal)), verdict])
      );
    }),
    diagnosis &&
      style.fold('Evidence', [
        ...evidenceBlocks(diagnosis, style),
        `Records: ${style.code(incident.path)}`,
      ]),
  ]);
}
