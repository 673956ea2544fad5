import type { Diagnosis } from '../core/api/v1/diagnosis.ts';
import type { DiffLine } from '../core/api/v1/step.ts';
import { groupBy, present } from '../core/base/lists.ts';
import { truncate } from '../core/base/text.ts';
import { formatDuration, formatTime } from '../core/base/time.ts';
import { logins } from '../core/govern/approval.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { namesCause } from '../core/incident/request.ts';
import { beganAt, leadSignal, recoveredAt } from '../core/incident/status.ts';
import { blamed, causeSentence } from './cause.ts';
import { describeProposal } from './commit-messages.ts';
import { evidenceBlocks } from './evidence.ts';
import { describeTimeline } from './incident.ts';
import { creditOf, describeEnd, stillFiring } from './progress.ts';
import { placeOf } from './pull-request.ts';
import { diffOf } from './steps.ts';
import { blocks, list, markdown, sentence } from './style.ts';
import { describeVerdict } from './verdict.ts';

// What both forms of a postmortem say, in plain text. Each form escapes it in its own way.

const MAX_MOMENTS = 200;
const MAX_CAUSES = 5;

export function postmortemTitle(incident: Incident): string {
  const lead = leadSignal(incident);
  return `${truncate(lead.name, 120)} on ${placeOf(incident, lead)}, in ${incident.opening.environment}`;
}

function namesACause({ diagnosis }: Attempt): boolean {
  const best = diagnosis && blamed(diagnosis).best;
  return best !== undefined && namesCause(best);
}

/** The diagnosis behind the fix that worked, or else the last that named a cause, or gathered anything. */
export function tellingDiagnosis({ attempts }: Incident): Diagnosis | undefined {
  const naming = attempts.filter(namesACause);
  return (
    naming.findLast(({ outcome }) => outcome?.result === 'fixed') ??
    naming.at(-1) ??
    attempts.findLast(({ diagnosis }) => diagnosis?.observations.length)
  )?.diagnosis;
}

/** Each change that was blamed, the first first, in the latest words on it. */
function causesOf({ attempts }: Incident): string[] {
  const diagnoses = attempts.flatMap(({ diagnosis }) => diagnosis ?? []);
  const byChange = groupBy(diagnoses, (diagnosis) => blamed(diagnosis).change?.id);
  const latest = [...byChange.values()].map((alike) =>
    alike.flatMap((each) => causeSentence(each) ?? []).at(-1),
  );
  return present(...latest).slice(0, MAX_CAUSES);
}

export function summaryOf(incident: Incident): string[] {
  const { resolution } = incident;
  const [began, recovered] = [beganAt(incident), recoveredAt(incident)];
  const diagnosis = tellingDiagnosis(incident);
  const [declined, cause] = [diagnosis?.declined, diagnosis && blamed(diagnosis).best];
  const changed = resolution?.changed ?? [];
  return present(
    ...causesOf(incident),
    `Began ${formatTime(began)}${recovered === undefined ? '' : `, and its alerts cleared ${formatDuration(Math.max(0, recovered - began))} later`}.`,
    !cause || !namesCause(cause)
      ? `No cause was established${declined ? `: ${truncate(declined.reason, 500)}` : ''}.`
      : `Cause: ${cause.failureClass} in ${cause.service.name}, with confidence ${cause.confidence}.`,
    creditOf(incident),
    changed.length > (resolution?.credited?.length ?? 0) &&
      `Changed before it closed: ${changed.join('; ')}.`,
    resolution
      ? `Closed ${formatTime(resolution.at)}${resolution.by ? `, on the word of ${resolution.by.login}` : ''}.`
      : 'It is still open.',
    stillFiring(incident),
  );
}

export function momentsOf(incident: Incident): [string, string][] {
  const all = describeTimeline(incident).map(([at, text]): [string, string] => [
    formatTime(at),
    sentence(truncate(text, 600)),
  ]);
  const left = all.length - MAX_MOMENTS;
  if (left <= 0) return all;
  return all.toSpliced(MAX_MOMENTS / 2, left, ['…', `${left} more are in its records.`]);
}

export function changesOf({
  attempts,
}: Incident): { attempt: Attempt; title: string; diff: DiffLine[]; lines: string[] }[] {
  return attempts.flatMap((attempt) => {
    const { execution, outcome, undo } = attempt;
    if (!execution) return [];
    const { proposal, approvers, pullRequest, consent } = execution;
    const by =
      approvers.length > 0
        ? `approved by ${logins(approvers)}`
        : 'allowed by policy to merge by itself';
    const lines = present(
      `Pull request ${pullRequest}, ${by}, and merged by ${consent.merge?.by.login ?? 'nobody'}.`,
      proposal.forced !== undefined && `Forced: ${proposal.forced}`,
      outcome && describeEnd(outcome),
      undo && describeEnd(undo),
    ).map(sentence);
    return { attempt, title: describeProposal(proposal), diff: diffOf(execution.steps), lines };
  });
}

/** `postmortem.md`, written with the resolution. */
export function postmortemMarkdown(incident: Incident): string {
  const text = (outside: string): string => markdown.text(outside);
  const diagnosis = tellingDiagnosis(incident);
  const document = blocks([
    `# ${text(postmortemTitle(incident))}`,
    list(summaryOf(incident).map(text)),
    '## Timeline',
    list(momentsOf(incident).map(([at, what]) => `${at}: ${text(what)}`)),
    ...(diagnosis ? ['## Evidence', ...evidenceBlocks(diagnosis, markdown)] : []),
    ...changesOf(incident).flatMap(({ attempt, title, diff, lines }) => [
      `## ${text(title)}`,
      markdown.diff(diff),
      list(lines.map(text)),
      describeVerdict(attempt, markdown),
    ]),
  ]);
  return `${document}\n`;
}
