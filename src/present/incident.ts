import { truncate } from '../core/base/text.ts';
import { formatTime, type Time } from '../core/base/time.ts';
import { causeOf } from '../core/incident/cause.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { describeStep } from '../core/verbs/steps.ts';
import { describeCommand, describeLinked, describeProposal } from './commit-messages.ts';
import { evidenceBlocks } from './evidence.ts';
import { describeLinks } from './links.ts';
import { describeResult } from './progress.ts';
import { subjectOf } from './pull-request.ts';
import { scopeOf } from './scope.ts';
import { blocks, list, sentence, type Style } from './style.ts';
import { describeVerdict } from './verdict.ts';

type Moment = [Time, string];

function attemptMoments({ diagnosis, execution, outcome, undo }: Attempt): Moment[] {
  const [best] = diagnosis?.hypotheses ?? [];
  const moments: Moment[] = [];
  if (diagnosis?.declined) moments.push([diagnosis.at, `Declined: ${diagnosis.declined.reason}`]);
  if (diagnosis?.choice && best) {
    moments.push([
      diagnosis.at,
      `Diagnosed ${best.failureClass} in ${best.service.name} (${best.confidence}), and chose ${diagnosis.choice.action}`,
    ]);
  }
  if (execution) {
    const by = execution.approvers.map(({ login }) => login).join(', ') || 'policy';
    moments.push([
      execution.at,
      `Claimed ${describeProposal(execution.proposal)}, approved by ${by}: ${execution.steps.map(describeStep).join('; ')}`,
    ]);
  }
  for (const end of [outcome, undo])
    if (end) moments.push([end.at, `${describeResult(end.result)}: ${end.reason}`]);
  return moments;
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
    const distinct = [...new Set(lines)];
    return [
      ...distinct.slice(0, 5),
      ...(distinct.length > 5 ? [`And ${distinct.length - 5} more`] : []),
    ].map((line) => [report.at, line]);
  });
  const closed: Moment[] = resolution ? [[resolution.at, 'Closed']] : [];
  if (recovery) closed.unshift([recovery.at, 'Recovered, and left open for its deviation']);
  return [...reports, ...attempts.flatMap(attemptMoments), ...closed].sort(([a], [b]) => a - b);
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
    ...incident.attempts.map((attempt) => describeVerdict(attempt, style, incident)),
    diagnosis &&
      style.fold('Evidence', [
        ...evidenceBlocks(diagnosis, style),
        `Records: ${style.code(incident.path)}`,
      ]),
  ]);
}
