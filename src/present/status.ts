import type { Mute } from '../core/api/v1/mute.ts';
import { groupBy, uniqueBy } from '../core/base/lists.ts';
import { truncate } from '../core/base/text.ts';
import { formatTime, type Time } from '../core/base/time.ts';
import type { Config, LoadedConfig } from '../core/config/config.ts';
import { COMMAND_WORDS } from '../core/detect/commands.ts';
import type { Drop } from '../core/detect/drops.ts';
import type { SourceHealth } from '../core/detect/health.ts';
import {
  describeClusterSwitch,
  howToLift,
  type ClusterSwitch,
} from '../core/govern/kill-switch.ts';
import type { Incident } from '../core/incident/fold.ts';
import { wasNeverHeard } from '../core/incident/mute.ts';
import { isRequest } from '../core/incident/request.ts';
import { leftFiring, worstFirst } from '../core/incident/status.ts';
import { waitingNote } from './decision.ts';
import { placeOf } from './pull-request.ts';
import { describeMute } from './quiet.ts';
import { incidentLine, type OpenPull } from './standing.ts';
import { blocks, list, markdown, sentence, within, type Style } from './style.ts';

export interface Overview {
  rules: LoadedConfig;
  incidents: Incident[];
  /** By incident path. */
  pulls: Map<string, OpenPull>;
  /** Closed incidents that have left background firing. */
  background: Incident[];
  /** Planned work that is in force or to come. */
  mutes: Mute[];
  switches?: ClusterSwitch[];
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

/** A switch that could not be read is never called off. */
function killSwitchLines(config: Config, switches: ClusterSwitch[], style: Style): string[] {
  const inCluster = switches.flatMap((found) => {
    const where = config.policies.size > 1 ? `${style.strong(found.environment)}: ` : '';
    const what = describeClusterSwitch(found);
    if (what === undefined) return [];
    return found.state === 'engaged'
      ? `${where}${style.strong(what)}. Nothing is written or undone, and a fix that is merged is blocked. To lift it: ${style.code(howToLift(found))}`
      : `${where}${style.text(truncate(what, 300))} from here, so it may be engaged.`;
  });
  const { engaged, reason } = config.killSwitch;
  const off =
    inCluster.length === 0 ? 'Kill switch: off.' : 'The kill switch in git is not engaged.';
  const inGit = `${style.strong('The kill switch is engaged')}${reason ? `: ${style.text(reason)}` : ''}. Nothing is written or undone.`;
  return [...inCluster, engaged ? inGit : off];
}

function rulesBlock({ rules, switches = [] }: Overview, style: Style): string {
  if (!rules.ok) {
    const problems = rules.problems
      .slice(0, 10)
      .map(({ file, line, message, fix }) =>
        style.text(truncate(`${file}:${line}: ${sentence(message)} ${fix}`, 400)),
      );
    return `${style.strong('The config is not valid, so nothing new is started or written. Alerts are kept.')}\n${list(problems)}`;
  }
  const shown = within(10_000, modes(rules.config, style));
  const held =
    rules.waiting &&
    `${style.strong('A change of rules skipped review.')} ${style.text(truncate(waitingNote(rules.waiting), 1000))}`;
  return list([...shown, ...killSwitchLines(rules.config, switches, style), held]);
}

function backgroundLines(incident: Incident, style: Style): string[] {
  return uniqueBy(leftFiring(incident), ({ name }) => name).map((signal) => {
    const what = `${truncate(signal.name, 80)} (${signal.severity}) on ${placeOf(incident, signal, { number: 0 })}`;
    return `${style.code(incident.id)} ${style.text(`${what}, since ${formatTime(signal.startedAt)}.`)}`;
  });
}

/** A request, and what has been quiet from its start, have an incident's records but are none. */
export function sortOf(incident: Incident): 'incident' | 'request' | 'quiet' {
  if (isRequest(incident)) return 'request';
  return wasNeverHeard(incident) ? 'quiet' : 'incident';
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
  const { incidents, pulls, background, mutes, troubles, sources = [], steady, now } = overview;
  const described = (failing: boolean): string[] =>
    sources
      .filter((source) => source.failing === failing)
      .map((source) => describeSource(source, style, steady));
  const faults = [...failedSources(incidents), ...troubles].map((fault) =>
    style.text(truncate(fault, 300)),
  );
  faults.push(...described(true));
  const sorted = groupBy(worstFirst(incidents), sortOf);
  const linesOf = (sort: ReturnType<typeof sortOf>): string[] =>
    (sorted.get(sort) ?? []).map((each) => incidentLine(each, now, style, pulls.get(each.path)));
  const section = (title: string, items: string[]): string | false =>
    items.length > 0 && blocks([style.heading(title), list(within(room / 10, items))]);
  const head = blocks([
    rulesBlock(overview, style),
    section('Needs attention', faults),
    style.heading('Open incidents'),
  ]);
  const foot = blocks([
    section('Asked for by a person', linesOf('request')),
    section(
      'Planned work',
      mutes.map((mute) => style.text(sentence(describeMute(mute)))),
    ),
    section('Firing, and kept quiet', linesOf('quiet')),
    section(
      'Still firing, as background',
      background.flatMap((each) => backgroundLines(each, style)),
    ),
    section('Sources', described(false)),
  ]);
  const lines = within(
    room - head.length - foot.length,
    linesOf('incident'),
    (left) => `And ${left} more, which pullcord status lists.`,
  );
  return blocks([head, lines.length === 0 ? 'None.' : list(lines), foot]);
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
    `For planned work: ${markdown.code('/pullcord mute namespace/shop 2h --from 3h --reason Moving the database')}.`,
  ];
  return blocks([
    dashboardMarker(environment),
    describeOverview(overview, markdown, ROOM),
    markdown.fold('Commands', help),
  ]);
}
