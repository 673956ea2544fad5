import { present } from '../core/base/lists.ts';
import type { Severity } from '../core/base/severity.ts';
import { truncate } from '../core/base/text.ts';
import { formatDuration, toInstant, type Time } from '../core/base/time.ts';
import { serviceAtFault } from '../core/incident/cause.ts';
import type { Incident } from '../core/incident/fold.ts';
import { isRequest } from '../core/incident/request.ts';
import { leadSignal, recoveredAt, wentUnwatched } from '../core/incident/status.ts';
import { askerOfStale, type DueNotice, type NoticeKind } from '../core/notify/notices.ts';
import { adviceOf } from './by-hand.ts';
import { causeSentence, describeDecline } from './cause.ts';
import { describeLinked } from './commit-messages.ts';
import { isLeftToPeople } from './decline.ts';
import { inert, oneLine } from './escape.ts';
import { addressesOf, linkLines } from './links.ts';
import { creditOf, describeEnd, describeResult, stillFiring } from './progress.ts';
import { placeOf } from './pull-request.ts';
import { sentence } from './style.ts';
import { verdictReason } from './verdict.ts';

/** What a plain webhook receives. `id` is the same if it is ever sent twice. */
export interface Notice {
  id: string;
  kind: NoticeKind;
  at: string;
  environment: string;
  incident?: string;
  /** Where the cause is, once that is known. */
  service?: string;
  /** The service that alerted first, if it is another. */
  alerted?: string;
  forced?: boolean;
  severity?: Severity;
  text: string;
  url?: string;
  /** The addresses that the incident's alerts gave, by kind. */
  links?: ReturnType<typeof addressesOf>;
}

function howItEnded(incident: Incident): string | undefined {
  if (wentUnwatched(incident))
    return 'The source of its alerts was switched off, so nobody knows whether it recovered.';
  if (recoveredAt(incident) === undefined) return undefined;
  const { execution, outcome, undo } = incident.attempts.at(-1) ?? {};
  const fix = outcome?.result === 'fixed' && !undo && execution?.proposal.action;
  return creditOf(incident) ?? (fix ? `${fix} fixed it.` : 'Its alerts have cleared.');
}

/** For those who were called. */
function standDown(incident: Incident): string {
  const { recovery, resolution } = incident;
  return present(
    recoveredAt(incident) === undefined ? 'Closed.' : 'Resolved.',
    resolution?.by && `${resolution.by.login} called it resolved.`,
    howItEnded(incident),
    recovery &&
      !resolution &&
      'Its fix deviated from the prediction, so it stays open until a person resolves it.',
    stillFiring(incident),
  ).join(' ');
}

function news(incident: Incident, due: DueNotice, offeredAt: Time): string {
  const { kind, at, link, unopened, refusal } = due;
  const { diagnosis, execution, outcome, undo } = due.attempt;
  const action = `${diagnosis?.request?.force === undefined ? '' : 'FORCED '}${diagnosis?.choice?.action ?? 'a proposal'}`;
  const ended = kind === 'undo' ? undo : outcome;
  if (kind === 'resolved') return standDown(incident);
  if (kind === 'restore')
    return `${action} was meant to last ${formatDuration(execution?.proposal.lasts ?? 0)}. A pull request that restores what was there is ready for review`;
  if (kind === 'declined')
    return `Pullcord has no fix to offer: ${diagnosis ? describeDecline(diagnosis) : ''}${isLeftToPeople(diagnosis) ? `. To get it after all, run pullcord retry ${incident.id}` : ''}`;
  const refused = refusal === undefined ? '' : `, but policy refuses it: ${refusal}`;
  const cause = diagnosis && causeSentence(diagnosis);
  if (kind === 'proposed')
    return `${cause === undefined ? '' : `${cause} `}${action} is ${refused ? `proposed${refused}` : 'ready for review'}`;
  if (link)
    return `${action}: ${describeLinked(link)}, for that repository's own reviews and checks`;
  if (kind === 'ignored')
    return `${action} was merged after that attempt had ended, so it does not run. ${outcome ? describeEnd(outcome) : ''}`;
  if (kind === 'outcome' && execution && outcome?.verdict === 'deviation')
    return `${action}. ${describeResult(outcome.result)}: ${sentence(outcome.reason)} That deviates from the prediction, since ${verdictReason(execution, outcome)}. The incident stays open until a person resolves it`;
  const asker = kind === 'outcome' && askerOfStale(due.attempt);
  const again = asker ? `. ${asker.login} asked for it, and can ask again` : '';
  if (ended) return `${action}. ${describeEnd(ended)}${again}`;
  if (unopened)
    return `Escalating: ${action} has waited ${formatDuration(at - (diagnosis?.at ?? at))} for a place among the open pull requests`;
  return `${kind === 'escalation' ? 'Escalating: ' : ''}${action} has waited ${formatDuration(at - offeredAt)} for review${refused}`;
}

export function noticeOf(
  incident: Incident,
  occasion: DueNotice,
  pull?: { url: string; openedAt: Time },
): Notice {
  const { environment, service: alerted } = incident.opening;
  const { kind, attempt, at, link, unopened } = occasion;
  const [lead, service] = [leadSignal(incident), serviceAtFault(incident, attempt)];
  const about = isRequest(incident)
    ? `${attempt.diagnosis?.request?.by.login ?? 'Someone'} asked for a change to ${service?.name ?? ''}`
    : `${truncate(lead.name, 120)} on ${placeOf(incident, lead, attempt)}`;
  const subject = `${about} in ${environment} (${incident.id}).`;
  const detail = unopened ? '/unopened' : link ? `/${incident.events.indexOf(link) + 1}` : '';
  const advice = kind === 'declined' && attempt.diagnosis && adviceOf(attempt.diagnosis);
  // It comes last and is never cut, so that it can be pasted.
  const byHand = advice ? ` ${advice.lead}: ${advice.commands.join(' && ')}` : '';
  return {
    id: `${incident.id}/${kind === 'resolved' ? kind : `${attempt.number}/${kind}${detail}`}`,
    kind,
    at: toInstant(at),
    environment,
    incident: incident.id,
    service: service?.name,
    alerted: alerted?.name === service?.name ? undefined : alerted?.name,
    forced: attempt.diagnosis?.request?.force === undefined ? undefined : true,
    severity: lead.severity,
    text: oneLine(
      `${subject} ${sentence(truncate(news(incident, occasion, pull?.openedAt ?? at), 1500))}${byHand}`,
    ),
    url: (link ?? pull)?.url,
    links: addressesOf(incident.signals),
  };
}

/** Slack acts on whatever is between angle brackets, such as `<!channel>`, and links any address. */
export function slackMessage({ text, url, links }: Notice): object {
  const escaped = [inert(text), url, ...linkLines(links)]
    .filter(Boolean)
    .join('\n')
    .replaceAll('&', '&amp;')
    .replaceAll('<', '&lt;')
    .replaceAll('>', '&gt;');
  return { text: escaped, mrkdwn: false, unfurl_links: false, unfurl_media: false };
}
