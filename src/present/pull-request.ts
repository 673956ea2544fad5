import type { Diagnosis } from '../core/api/v1/diagnosis.ts';
import type { Execution } from '../core/api/v1/execution.ts';
import type { ServiceRef, Signal } from '../core/api/v1/incident.ts';
import type { Proposal } from '../core/api/v1/proposal.ts';
import { present, unique } from '../core/base/lists.ts';
import { count, someOf, truncate } from '../core/base/text.ts';
import { formatDuration, formatTime } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import type { Policy } from '../core/config/policy.ts';
import { reverse } from '../core/edit/edit.ts';
import { whenOf } from '../core/evidence/changes/words.ts';
import { findData, resultsOf } from '../core/evidence/results.ts';
import type { Series } from '../core/evidence/series.ts';
import { describeRequirement, requiredApprovals } from '../core/govern/approval.ts';
import { expiryOf, targetsOf } from '../core/govern/policy.ts';
import { sameService } from '../core/incident/cascade.ts';
import { serviceAtFault } from '../core/incident/cause.ts';
import type { Attempt, Incident } from '../core/incident/fold.ts';
import { quietOf } from '../core/incident/mute.ts';
import { foregroundOf, problemSince } from '../core/incident/problem.ts';
import { isRequest, namesCause } from '../core/incident/request.ts';
import { isHeard, leadSignal, signalsSeenBy, worseSince } from '../core/incident/status.ts';
import { describeRef, sameRef } from '../core/kinds/objects.ts';
import { firingsOfCause } from '../core/predict/symptoms.ts';
import { undoMeans } from '../core/verbs/steps.ts';
import { blamed, causeSentence, mostTellingSign } from './cause.ts';
import { inert } from './escape.ts';
import { chart, evidenceBlocks } from './evidence.ts';
import { describeLinks } from './links.ts';
import { describePrediction } from './prediction.ts';
import { describeQuiet } from './quiet.ts';
import { changesRolledBack } from './rollback.ts';
import { diffOf, reversibility } from './steps.ts';
import { blocks, list, sentence, within, type Style } from './style.ts';
import { describeMiss } from './verdict.ts';

/** What a fix's pull request is written from. */
interface PullContent {
  incident: Incident;
  diagnosis: Diagnosis;
  proposal: Proposal;
  config: Config;
  policy: Policy;
}

function nameOf({ opening: { about } }: Incident, service: ServiceRef | undefined): string {
  return service?.name ?? (about ? describeRef(about) : 'no known service');
}

export function nameOfSubject(incident: Incident): string {
  return nameOf(incident, serviceAtFault(incident));
}

/** Where an alert fired and, if that is another service, where its cause is: `web, traced to cart`. */
export function placeOf(
  incident: Incident,
  { service = incident.opening.service }: Signal,
  upTo?: Pick<Attempt, 'number'>,
): string {
  const cause = serviceAtFault(incident, upTo);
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
  const { action, service, environment, mode, forced, requestedBy } = content.proposal;
  const marks = `${forced === undefined ? '' : 'FORCED: '}${mode === 'dry-run' ? 'Dry run: ' : ''}`;
  const why =
    requestedBy && isRequest(content.incident)
      ? `asked for by ${requestedBy.login}`
      : `for ${leadWhenDiagnosed(content).name}`;
  return truncate(inert(`${marks}${action} on ${service.name} in ${environment}, ${why}`), 200);
}

/** Whether its last value is half as much again as its first, or the other way round. */
function hasMoved({ values }: Series): boolean {
  const ends = [values.find((value) => value !== null), values.at(-1)].map((end) =>
    Math.abs(end ?? NaN),
  );
  return Math.max(...ends) > 1.5 * Math.min(...ends);
}

/** A flat line that nothing cites would only suggest that all is well. */
function tellingChart({ diagnosis, proposal }: PullContent, style: Style): string | undefined {
  const { observations, hypotheses } = diagnosis;
  const { success, service } = proposal;
  const isCited = (handle: string): boolean =>
    hypotheses[0]?.evidence.some((each) => each.handle === handle) ?? false;
  const telling = resultsOf(observations, 'query').filter(
    ({ handle, data, arguments: about }) =>
      sameRef(about, service.workload) && (isCited(handle) || hasMoved(data)),
  );
  const seen = telling.find((each) => each.arguments.query === success.query?.name) ?? telling[0];
  return seen && chart(seen.arguments.query, seen.data, style);
}

function describeSymptom(content: PullContent, style: Style): string {
  const { incident, diagnosis, proposal } = content;
  const lead = leadWhenDiagnosed(content);
  const named = ({ name, service = incident.opening.service }: Signal): string =>
    `${truncate(name, 120)} on ${nameOf(incident, service)}`;
  const first = foregroundOf(signalsSeenBy(incident, diagnosis)).reduce((earliest, signal) =>
    signal.startedAt < earliest.startedAt ? signal : earliest,
  );
  const opener = named(first) === named(lead) ? '' : `, when ${style.text(named(first))} began`;
  const worse = worseSince(incident, diagnosis)?.signal;
  return present(
    `${style.strong(named(lead))} in ${style.text(proposal.environment)}`,
    `Since ${formatTime(problemSince(incident) ?? first.startedAt)}${opener}`,
    lead.summary && `The alert said: ${style.code(truncate(lead.summary, 240))}`,
    worse &&
      `Since this was proposed, ${style.strong(`${named(worse)} (${worse.severity})`)} has joined.`,
  ).join('\n');
}

/** A person's proposal rests on their word, so it is given no confidence. */
function describeGrounds({ diagnosis, proposal }: PullContent, style: Style): string {
  const { failureClass, service, confidence, requestedBy } = proposal;
  const sign = mostTellingSign(diagnosis);
  const cause = `Likely cause: ${style.strong(failureClass)} in ${style.text(service.name)}`;
  return present(
    requestedBy && `${style.code(requestedBy.login)} asked for this change.`,
    namesCause(proposal) && (requestedBy ? cause : `${cause}, confidence ${confidence}`),
    sign && `Why: ${style.text(sentence(truncate(sign.shows, 240)))}`,
  ).join('\n');
}

function describeProblem(content: PullContent, style: Style): string {
  const { incident, diagnosis } = content;
  const cause = causeSentence(diagnosis);
  const quiet = quietOf(incident).map(describeQuiet);
  return blocks([
    cause !== undefined && style.strong(cause),
    !isRequest(incident) && describeSymptom(content, style),
    quiet.length > 0 &&
      `${style.strong('Quiet:')} ${style.text(someOf(quiet, 3))}. No reminder is sent, and it does not merge by itself. Merging it still runs it.`,
    describeLinks(signalsSeenBy(incident, diagnosis), style),
    tellingChart(content, style),
    describeGrounds(content, style),
  ]);
}

/** References that a recent change has left broken, in an object that the fix does not touch. */
function leftBroken({ diagnosis: { observations }, proposal }: PullContent): string[] {
  const { workload } = proposal.service;
  const touched = targetsOf(proposal);
  const changed = (findData(observations, 'changes', workload)?.changes ?? [])
    .filter(({ undoneAt }) => undoneAt === undefined)
    .map(({ target }) => describeRef(target))
    .filter((name) => !touched.includes(name));
  return (findData(observations, 'references', workload)?.broken ?? [])
    .filter(({ from, to }) => present(from, to).some((end) => changed.includes(describeRef(end))))
    .filter(
      ({ from, to }) =>
        !present(from, to).some((end) => touched.slice(1).includes(describeRef(end))),
    )
    .map(({ says }) => truncate(says, 200));
}

/** Whose work it takes back beside the blamed change, and what could bring that back. */
function changeNotes(content: PullContent, style: Style): string {
  const { diagnosis, proposal } = content;
  const broken = leftBroken(content);
  const { observations } = diagnosis;
  const { change: guilty } = blamed(diagnosis);
  const edits = proposal.steps.filter((step) => 'path' in step);
  const others = edits
    .flatMap((edit) => changesRolledBack(edit, observations))
    .filter(({ id }) => id !== guilty?.id)
    .map(
      ({ by, ...when }) => `${by === undefined ? '' : `by ${truncate(by, 60)} `}${whenOf(when)}`,
    );
  const { helmRelease } = findData(observations, 'workload', proposal.service.workload) ?? {};
  const isLasting = proposal.steps.some(
    (step) => !('files' in step) && undoMeans(step) === 'restores',
  );
  return list([
    others.length > 0 &&
      `It ${guilty ? 'also ' : ''}takes back ${count(others.length, 'change')}, made ${style.text(someOf(others, 4))}.`,
    broken.length > 0 &&
      `${style.strong('It may not be enough:')} ${style.text(sentence(someOf(broken, 3)))}`,
    helmRelease !== undefined &&
      isLasting &&
      `Helm release ${style.code(truncate(helmRelease, 80))} manages ${style.text(proposal.service.name)}. Make the same change in its chart or values, or the next upgrade may undo this one.`,
  ]);
}

function alertsElsewhere({ incident, diagnosis, proposal }: PullContent): string[] {
  const alerts = firingsOfCause(incident, diagnosis).filter(isHeard);
  return unique(
    alerts.flatMap(({ name, service = incident.opening.service }) =>
      sameService(service, proposal.service) ? [] : `${name} on ${nameOf(incident, service)}`,
    ),
  );
}

function describeTerms(content: PullContent, style: Style): string {
  const { incident, diagnosis, proposal, config, policy } = content;
  const { mode, environment, blast, steps, lasts } = proposal;
  const restores = steps.some((step) => undoMeans(step) === 'restores');
  const miss = style.text(describeMiss(proposal, firingsOfCause(incident, diagnosis)));
  return list([
    mode === 'live'
      ? `${style.strong('Live:')} merging changes ${style.text(environment)}.`
      : `${style.strong('Dry run:')} merging checks the change and writes nothing.`,
    `Risk: ${blast} blast radius, ${reversibility(steps)}.`,
    style.text(truncate(describeRequirement(requiredApprovals(proposal, config, policy)), 400)),
    lasts !== undefined &&
      `Temporary: after ${formatDuration(lasts)}, a pull request offers to restore it.`,
    `Expires ${formatTime(expiryOf(proposal, policy))}.`,
    restores && mode === 'live' && `To undo, revert this pull request. ${miss}`,
    `To say no, close it. For another fix: ${style.command('propose', incident.id, 'ACTION')}`,
  ]);
}

/** What is wrong, the change, what should follow, and the terms: all that a decision needs. */
export function pullSummary(content: PullContent, style: Style): string {
  const { action, parameters, steps, forced } = content.proposal;
  const settings = Object.entries(parameters).map(([name, value]) => ` ${name}=${value}`);
  const { description } = content.config.actions.find(({ name }) => name === action) ?? {};
  return blocks([
    forced !== undefined &&
      `${style.strong('FORCED')} past freezes and the usual approvals: ${style.code(truncate(forced, 240))}`,
    describeProblem(content, style),
    style.heading(`The change: ${action}${settings.join('')}`),
    description && style.text(sentence(description)),
    style.diff(diffOf(steps, content.diagnosis.observations)),
    changeNotes(content, style),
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
