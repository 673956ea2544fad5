import { truncate } from '../core/base/text.ts';
import { formatTime, type Time } from '../core/base/time.ts';
import type { Config, LoadedConfig } from '../core/config/config.ts';
import { COMMAND_WORDS } from '../core/detect/commands.ts';
import type { Drop } from '../core/detect/drops.ts';
import type { SourceHealth } from '../core/detect/health.ts';
import { phaseOf, type Incident } from '../core/incident/fold.ts';
import { mutedUntil } from '../core/incident/mute.ts';
import { beganAt, firing, lastCommand, leadSignal, worstFirst } from '../core/incident/status.ts';
import { describeByHand } from './by-hand.ts';
import { describeDecline } from './cause.ts';
import { describeProposal } from './commit-messages.ts';
import { waitingNote } from './decision.ts';
import { scopeOf } from './incident.ts';
import { describeResult } from './progress.ts';
import { placeOf } from './pull-request.ts';
import { blocks, list, markdown, sentence, within, type Style } from './style.ts';
import { deviationNote } from './verdict.ts';

/** Where an incident stands, in a sentence. `pull` is the number of its open pull request. */
export function statusOf(incident: Incident, pull: number | undefined): string {
  const attempt = incident.attempts.at(-1);
  if (!attempt)
    return firing(incident).length > 0 ? 'Not yet diagnosed' : 'Cleared before it was diagnosed';
  const { diagnosis, execution, outcome, undo } = attempt;
  const action = execution
    ? describeProposal(execution.proposal)
    : `${diagnosis?.choice?.action ?? 'a proposal'}${diagnosis?.request?.force === undefined ? '' : ' (forced)'}`;
  switch (phaseOf(attempt)) {
    case 'declined':
      return `Declined: ${diagnosis ? describeDecline(diagnosis) : ''}`;
    case 'proposed':
      return pull === undefined
        ? `${action} is waiting for a place among the open pull requests`
        : `${action} is waiting for review`;
    case 'to-run':
      return `${action} is merged, and about to run`;
    case 'running':
      return `${action} is being verified`;
    case 'to-undo':
      return `${action} is reverted, and about to be undone`;
    case 'finished': {
      const ended = [outcome, undo].flatMap((record) =>
        record ? `${describeResult(record.result)}: ${sentence(record.reason)}` : [],
      );
      return `${action}. ${ended.join(' ')}`;
    }
  }
}

export interface Overview {
  rules: LoadedConfig;
  incidents: Incident[];
  /** By incident path. */
  pulls: Map<string, number>;
  /** What is failing or stalled. */
  troubles: string[];
  sources?: SourceHealth[];
  /** Leaves out what changes at every look at a source. */
  steady?: boolean;
  now: Time;
}

const WHY_DROPPED: Record<Drop['reason'], string> = {
  heartbeat: 'as heartbeats',
  datasource: 'since Grafana could not evaluate their rules',
  match: 'by the matcher',
  namespace: 'for a namespace that is not watched',
};

/** `steady` leaves out what changes at every look, for a page that is rewritten when its text changes. */
function describeSource(source: SourceHealth, style: Style, steady = false): string {
  const { name, cursor, lastSuccess, lastError, failing, counts, dropped = [] } = source;
  const moving = !steady || failing;
  const when = lastError && !(steady && failing) ? ` at ${formatTime(lastError.at)}` : '';
  const parts = [
    failing ? 'Failing' : 'Working',
    moving && lastSuccess !== undefined && `Last success at ${formatTime(lastSuccess)}`,
    !steady && cursor !== undefined && `Cursor: ${truncate(cursor, 200)}`,
    lastError && `Last error${when}: ${truncate(lastError.reason, 300)}`,
    ...Object.entries(counts).map(([noun, total]) => `${noun}: ${total}`),
    ...dropped.map(({ reason, matcher = '', total }) =>
      `Dropped ${steady ? 'some' : total} ${WHY_DROPPED[reason]} ${truncate(matcher, 200)}`.trim(),
    ),
  ];
  const text = parts.flatMap((part) => (part ? sentence(part) : [])).join(' ');
  return `${style.code(name)} ${style.text(text)}`;
}

function modes({ policies }: Config, style: Style): string[] {
  return [...policies].map(([environment, { live }]) => {
    const granted = live[environment] ?? [];
    if (granted === 'all') return `${style.strong(environment)}: live.`;
    const partly = `live for ${granted.join(', ')}, and a dry run for the rest`;
    const mode = granted.length > 0 ? partly : 'dry run';
    return `${style.strong(environment)}: ${style.text(truncate(mode, 500))}.`;
  });
}

function rulesBlock(rules: LoadedConfig, style: Style): string {
  if (!rules.ok) {
    const problems = rules.problems
      .slice(0, 10)
      .map(({ file, line, message, fix }) =>
        style.text(truncate(`${file}:${line}: ${sentence(message)} ${fix}`, 400)),
      );
    return `${style.strong('The config is not valid, so nothing new is started or written. Alerts are kept.')}\n${list(problems)}`;
  }
  const { engaged, reason } = rules.config.killSwitch;
  const killSwitch = engaged
    ? `${style.strong('The kill switch is engaged')}${reason ? `: ${style.text(reason)}` : ''}. Nothing is written or undone.`
    : 'Kill switch: off.';
  const shown = within(10_000, modes(rules.config, style));
  const held =
    rules.waiting &&
    `${style.strong('A change of rules skipped review.')} ${style.text(truncate(waitingNote(rules.waiting), 1000))}`;
  return list([...shown, killSwitch, held]);
}

function incidentLine(incident: Incident, { pulls, now }: Overview, style: Style): string {
  const pull = pulls.get(incident.path);
  const acknowledged = lastCommand(incident, 'ack');
  const notes = [
    ...scopeOf(incident),
    firing(incident).length === 0 && 'Its alerts have cleared.',
    deviationNote(incident),
    acknowledged && `Acknowledged by ${acknowledged.by.login}.`,
    mutedUntil(incident) > now && `Muted until ${formatTime(mutedUntil(incident))}.`,
  ].filter(Boolean);
  const lead = leadSignal(incident);
  const what = `${truncate(lead.name, 80)} (${lead.severity}) on ${placeOf(incident, lead)} in ${incident.opening.environment}, since ${formatTime(beganAt(incident))}.`;
  const summary = [sentence(truncate(statusOf(incident, pull), 600)), ...notes].join(' ');
  const { diagnosis } = incident.attempts.at(-1) ?? {};
  const byHand = diagnosis && describeByHand(diagnosis, style);
  return `${style.code(incident.id)} ${style.text(what)}\n  ${style.text(summary)}${pull === undefined ? '' : ` ${style.pull(pull)}`}${byHand ? `\n  ${byHand}` : ''}`;
}

/** The newest failure of each tool that an open incident's last diagnosis could not use. */
function failedSources(incidents: Incident[]): string[] {
  const failures = incidents
    .flatMap(({ attempts }) => attempts.at(-1)?.diagnosis?.observations ?? [])
    .sort((a, b) => a.at - b.at)
    .flatMap(({ tool, at, result }) =>
      result.status === 'failed'
        ? [[tool, `The ${tool} source failed at ${formatTime(at)}: ${result.error}`] as const]
        : [],
    );
  return [...new Map(failures).values()];
}

/** The mode, the kill switch, what is failing, and the open incidents, worst first. `room` is in characters. */
export function describeOverview(overview: Overview, style: Style, room = Infinity): string {
  const { rules, incidents, troubles, sources = [], steady } = overview;
  const described = (failing: boolean): string[] =>
    sources
      .filter((source) => source.failing === failing)
      .map((source) => describeSource(source, style, steady));
  const faults = [...failedSources(incidents), ...troubles].map((fault) =>
    style.text(truncate(fault, 300)),
  );
  faults.push(...described(true));
  const working = within(room / 10, described(false));
  const foot = blocks([working.length > 0 && style.heading('Sources'), list(working)]);
  const head = blocks([
    rulesBlock(rules, style),
    faults.length > 0 && style.heading('Needs attention'),
    list(within(room / 10, faults)),
    style.heading('Open incidents'),
  ]);
  const lines = within(
    room - head.length - foot.length,
    worstFirst(incidents).map((incident) => incidentLine(incident, overview, style)),
    (left) => `And ${left} more, which pullcord status lists.`,
  );
  return blocks([head, incidents.length === 0 ? 'None.' : list(lines), foot]);
}

/** Leaves room under GitHub's 65,536 characters for everything around the overview. */
const ROOM = 60_000;

export function dashboardMarker(environment: string): string {
  return `<!-- pullcord:dashboard:${environment} -->`;
}

export function dashboardTitle(environment: string): string {
  return `Pullcord: ${environment}`;
}

export function dashboardBody(environment: string, overview: Overview): string {
  const help = [
    'With write access, comment on a pull request:',
    list(COMMAND_WORDS.split(', ').map((words) => markdown.code(`/pullcord ${words}`))),
    `Here, name the incident or its service after the first word, as in ${markdown.code('/pullcord mute cart 2h')}.`,
  ];
  return blocks([
    dashboardMarker(environment),
    describeOverview(overview, markdown, ROOM),
    markdown.fold('Commands', help),
  ]);
}
