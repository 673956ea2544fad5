import type { Diagnosis } from '../core/api/v1/diagnosis.ts';
import type { Execution } from '../core/api/v1/execution.ts';
import type { ServiceRef, Signal } from '../core/api/v1/incident.ts';
import type { Proposal } from '../core/api/v1/proposal.ts';
import { present, unique } from '../core/base/lists.ts';
import { count, truncate } from '../core/base/text.ts';
import { formatDuration, formatTime } from '../core/base/time.ts';
import type { Policy } from '../core/config/policy.ts';
import { reverse } from '../core/edit/edit.ts';
import { findData, resultsOf } from '../core/evidence/results.ts';
import { namesOf, requirementOf } from '../core/govern/approval.ts';
import { expiryOf } from '../core/govern/policy.ts';
import { sameService } from '../core/incident/cascade.ts';
import { causeOf } from '../core/incident/cause.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { beganAt, isHeard, leadSignal, signalsSeenBy } from '../core/incident/status.ts';
import { describeRef } from '../core/kinds/objects.ts';
import { undoMeans } from '../core/verbs/steps.ts';
import { blamed, causeSentence, mostTellingSign } from './cause.ts';
import { inert } from './escape.ts';
import { chart, evidenceBlocks } from './evidence.ts';
import { describeLinks } from './links.ts';
import { describePrediction } from './prediction.ts';
import { diffOf, reversibility } from './steps.ts';
import { blocks, list, sentence, within, type Style } from './style.ts';

/** What a fix's pull request is written from. */
interface PullContent {
  incident: Incident;
  diagnosis: Diagnosis;
  proposal: Proposal;
  policy: Policy;
}

function nameOf({ opening: { about } }: Incident, service: ServiceRef | undefined): string {
  return service?.name ?? (about ? describeRef(about) : 'no known service');
}

export function subjectOf(incident: Incident): string {
  return nameOf(incident, causeOf(incident));
}

/** Where an alert fired and, if that is another service, where its cause is: `web, traced to cart`. */
export function placeOf(
  incident: Incident,
  { service = incident.opening.service }: Signal,
  upTo?: Pick<Attempt, 'number'>,
): string {
  const cause = causeOf(incident, upTo);
  const isNamed = cause !== incident.opening.service;
  return isNamed && !sameService(cause, service)
    ? `${nameOf(incident, service)}, traced to ${nameOf(incident, cause)}`
    : nameOf(incident, service);
}

/** As the diagnosis saw it, so that later alerts do not reword what is under review. */
function leadWhenDiagnosed({ incident, diagnosis }: PullContent): Signal {
  return leadSignal({ signals: signalsSeenBy(incident, diagnosis) });
}

export function pullTitle(content: PullContent): string {
  const { action, service, environment, mode, forced } = content.proposal;
  const marks = `${forced === undefined ? '' : 'FORCED: '}${mode === 'dry-run' ? 'Dry run: ' : ''}`;
  const title = `${marks}${action} on ${service.name} in ${environment}, for ${leadWhenDiagnosed(content).name}`;
  return truncate(inert(title), 200);
}

function describeProblem(content: PullContent, style: Style): string {
  const { incident, diagnosis, proposal } = content;
  const lead = leadWhenDiagnosed(content);
  const { name, summary } = lead;
  const { observations } = diagnosis;
  const asked = resultsOf(observations, 'query').map(({ arguments: { query } }) => query);
  const charted = present(proposal.success.query?.name, ...asked).flatMap((query) => {
    const data = findData(observations, 'query', { ...proposal.service.workload, query });
    return data ? chart(query, data, style) : [];
  });
  const cause = causeSentence(diagnosis);
  const sign = mostTellingSign(diagnosis);
  return blocks([
    cause !== undefined && style.strong(cause),
    `${style.strong(`${truncate(name, 120)} on ${nameOf(incident, lead.service ?? incident.opening.service)}`)} in ${style.text(proposal.environment)}\nSince ${formatTime(beganAt(incident))}${summary ? `\nThe alert said: ${style.code(truncate(summary, 240))}` : ''}`,
    describeLinks(signalsSeenBy(incident, diagnosis), style),
    charted[0],
    `Likely cause: ${style.strong(proposal.failureClass)} in ${style.text(proposal.service.name)}, confidence ${proposal.confidence}${sign ? `\nWhy: ${style.text(sentence(truncate(sign.shows, 240)))}` : ''}`,
  ]);
}

function alertsElsewhere({ incident, diagnosis, proposal }: PullContent): string[] {
  const alerts = signalsSeenBy(incident, diagnosis).filter(isHeard);
  return unique(
    alerts.flatMap(({ name, service = incident.opening.service }) =>
      sameService(service, proposal.service) ? [] : `${name} on ${nameOf(incident, service)}`,
    ),
  );
}

function approvalsNeeded({ proposal, policy }: PullContent, style: Style): string {
  const { count: needed, singleOperator, only, breakGlass } = requirementOf(proposal, policy);
  const people = namesOf(breakGlass ? [breakGlass] : only);
  const from = people.length > 0 ? `, from ${style.text(truncate(people.join(', '), 240))}` : '';
  if (breakGlass) return `Needs a break-glass approval${from}.`;
  if (needed === 0) return 'Policy lets it merge by itself once its checks pass.';
  if (!singleOperator) return `Needs ${count(needed, 'approval')}${from}.`;
  return from ? `The merge is the approval${from}.` : 'Your merge is the approval.';
}

function describeTerms(content: PullContent, style: Style): string {
  const { mode, environment, blast, steps, onMiss, requestedBy } = content.proposal;
  const restores = steps.some((step) => undoMeans(step) === 'restores');
  const miss = `If it does not help, it ${onMiss === 'undo' ? 'is undone by itself' : 'stays'}.`;
  return list([
    requestedBy && `Asked for by ${style.code(requestedBy.login)}.`,
    mode === 'live'
      ? `${style.strong('Live:')} merging changes ${style.text(environment)}.`
      : `${style.strong('Dry run:')} merging checks the change and writes nothing.`,
    `Risk: ${blast} blast radius, ${reversibility(steps)}.`,
    approvalsNeeded(content, style),
    content.proposal.lasts !== undefined &&
      `Temporary: after ${formatDuration(content.proposal.lasts)}, a pull request offers to restore it.`,
    `Expires ${formatTime(expiryOf(content.proposal, content.policy))}.`,
    restores && mode === 'live' && `To undo, revert this pull request. ${miss}`,
    `To say no, close it. For another fix: ${style.command('propose', content.incident.id, 'ACTION')}`,
  ]);
}

/** What is wrong, the change, what should follow, and the terms: all that a decision needs. */
export function pullSummary(content: PullContent, style: Style): string {
  const { action, parameters, steps, forced } = content.proposal;
  const settings = Object.entries(parameters).map(([name, value]) => ` ${name}=${value}`);
  return blocks([
    forced !== undefined &&
      `${style.strong('FORCED')} past floors, freezes and the approval count: ${style.code(truncate(forced, 240))}`,
    describeProblem(content, style),
    style.heading(`The change: ${action}${settings.join('')}`),
    style.diff(diffOf(steps, blamed(content.diagnosis).change)),
    style.heading('What should happen'),
    describePrediction(content.proposal, style, alertsElsewhere(content)),
    style.heading('Before you merge'),
    describeTerms(content, style),
  ]);
}

/** Under GitHub's 65,536 characters, with room for the fold itself. */
const ROOM = 60_000;

/** The summary is capped piece by piece, and the evidence takes what room is left. */
export function pullBody(content: PullContent, style: Style): string {
  const summary = pullSummary(content, style);
  const evidence = within(
    ROOM - summary.length,
    evidenceBlocks(content.diagnosis, style),
    () => 'The rest is in the records.',
  );
  const records = `Records: ${style.code(content.incident.path)}`;
  return blocks([summary, style.fold('Evidence', [...evidence, records])]);
}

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
