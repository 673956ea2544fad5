import { dirname } from 'node:path/posix';
import { incidentPathOfBranch } from '../core/api/v1/paths.ts';
import { count } from '../core/base/text.ts';
import { formatTime, MINUTE, toInstant, type Time } from '../core/base/time.ts';
import { isStale, type HealthReport } from '../core/detect/health.ts';
import { servicesOf } from '../core/incident/cascade.ts';
import { serviceAtFault } from '../core/incident/cause.ts';
import { phaseOf, type Incident } from '../core/incident/fold.ts';
import { isRequest } from '../core/incident/request.ts';
import { beganAt, firing, leftFiring, worstFirst } from '../core/incident/status.ts';
import { recurrenceOf } from '../core/predict/track-record.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Spool } from '../ports/spool.ts';
import { incidentLine, standingOf } from '../present/standing.ts';
import { describeOverview, sortOf, type Overview } from '../present/status.ts';
import { blocks, list, sentence } from '../present/style.ts';
import { deviationNote } from '../present/verdict.ts';
import { readHealth } from '../runtime/health.ts';
import { readClusterSwitch } from '../runtime/kill-switch.ts';
import { STAGES } from '../stages/stages.ts';
import { incidentPaths } from '../store/find.ts';
import { readOverview } from '../store/overview.ts';
import type { Snapshot } from '../store/snapshot.ts';
import { isAbout, unknownService } from './report.ts';
import type { Answer, CommandContext } from './shared/context.ts';

/** What one `pullcord run` keeps on disk. */
export interface Run {
  spool: Spool;
  state: LocalState;
}

/** An old report says nothing about the present, so only its age is shown. */
function faultsIn(report: HealthReport, now: Time): string[] {
  if (!isStale(report, now)) return report.troubles;
  const when = formatTime(report.at);
  return [`pullcord run last reported on ${report.environment} at ${when}. Is it running?`];
}

/** A report is superseded by a later one from a process that runs any of the same stages. */
async function latestReports(runs: Run[]): Promise<HealthReport[]> {
  const reports = (await Promise.all(runs.map(({ state }) => readHealth(state, STAGES)))).flat();
  return reports.filter(
    ({ at, environment, stages }) =>
      !reports.some(
        (other) =>
          other.at > at &&
          other.environment === environment &&
          other.stages.some((stage) => stages.includes(stage)),
      ),
  );
}

async function spoolFaults(runs: Run[], now: Time): Promise<string[]> {
  const backlogs = await Promise.all(runs.map(({ spool }) => spool.backlog()));
  const waiting = backlogs.reduce((sum, { alerts }) => sum + alerts, 0);
  const late = backlogs.some(({ since = now }) => since < now - MINUTE);
  return late
    ? [`${count(waiting, 'alert')} on disk, not yet in git. Is pullcord run running?`]
    : [];
}

export interface StatusOptions {
  all?: boolean;
  service?: string;
  /** How many closed incidents `all` lists. */
  limit?: number;
}

/** The newest that are closed, and whether there are older ones. */
async function closedIncidents(
  snapshot: Snapshot,
  { service, limit = Infinity }: StatusOptions,
): Promise<{ closed: Incident[]; more: boolean }> {
  const found: Incident[] = [];
  for await (const path of incidentPaths(snapshot)) {
    // A day's folders are in no order of time, so the day is finished first.
    if (found.length > limit && dirname(path) !== dirname(found.at(-1)?.path ?? '')) break;
    const read = await snapshot.readableIncidents([path]);
    found.push(...read.filter((each) => each.resolution && isAbout(each, service)));
  }
  found.sort((a, b) => b.opening.at - a.opening.at);
  return { closed: found.slice(0, limit), more: found.length > limit };
}

function dataOf(incident: Incident, { pulls, now }: Overview): object {
  const { id, opening, attempts, resolution } = incident;
  const pull = pulls.get(incident.path);
  const signals = resolution ? leftFiring(incident) : firing(incident);
  return {
    id,
    environment: opening.environment,
    service: serviceAtFault(incident)?.name,
    about: opening.about,
    services: opening.affects ?? servicesOf(incident.signals).map(({ name }) => name),
    recurs: recurrenceOf(incident),
    request: isRequest(incident) || undefined,
    since: toInstant(beganAt(incident)),
    closed: resolution && toInstant(resolution.at),
    firing: signals.map(({ name }) => name),
    silenced: signals.flatMap(({ name, silenced }) => (silenced ? name : [])),
    phase: attempts.map(phaseOf).at(-1) ?? 'undiagnosed',
    standing: standingOf(incident, now, pull),
    deviation: deviationNote(incident),
    pullRequest: pull?.number,
    refusal: pull?.refusal,
  };
}

export async function status(
  { records, forge, clock, style, cluster, ...options }: CommandContext & StatusOptions,
  ...runs: Run[]
): Promise<Answer> {
  const { service } = options;
  const now = clock.now();
  const open = await forge.openPulls();
  const everything = await readOverview(records.latest, open, now);
  const narrowed = (some: Incident[]): Incident[] =>
    some.filter((incident) => isAbout(incident, service));
  const overview = {
    ...everything,
    incidents: narrowed(everything.incidents),
    background: narrowed(everything.background),
  };
  const { rules, incidents, background, mutes, troubles } = overview;
  const config = rules.ok ? rules.config : undefined;
  const environments = Object.entries(config?.settings.environments ?? {});
  const found = await Promise.all(environments.map((each) => readClusterSwitch(cluster, ...each)));
  const switches = await records.latest.redact(found);
  const { closed = [], more } = options.all ? await closedIncidents(records.latest, options) : {};
  // Suggestions, and restores of incidents that have closed.
  const others = open.filter(
    ({ own, branch }) =>
      own && !everything.incidents.some(({ path }) => path === incidentPathOfBranch(branch)),
  );
  const reports = await latestReports(runs);
  const faults = [
    ...troubles,
    ...(await spoolFaults(runs, now)),
    ...reports.flatMap((report) => faultsIn(report, now)),
  ];
  const sources = reports
    .filter((report) => !isStale(report, now))
    .flatMap(({ environment, sources }) =>
      sources.map((source) =>
        reports.some((other) => other.environment !== environment)
          ? { ...source, name: `${environment}: ${source.name}` }
          : source,
      ),
    );
  const listed = [...worstFirst(incidents), ...closed];
  const data = (incident: Incident): object => dataOf(incident, overview);
  return {
    text: blocks([
      describeOverview({ ...overview, switches, troubles: faults, sources }, style),
      others.length > 0 && style.heading('Other pull requests'),
      list(
        others.map(({ title, number }) => `${style.text(sentence(title))} ${style.pull(number)}`),
      ),
      options.all && style.heading('Closed incidents'),
      options.all && (list(closed.map((each) => incidentLine(each, now, style))) || 'None.'),
      more && 'There are older ones. Raise --limit, or name a service with --service.',
    ]),
    warning: service && unknownService(service, [...closed, ...everything.incidents], config),
    data: {
      problems: rules.ok ? [] : rules.problems,
      unreviewed: rules.ok ? rules.waiting : undefined,
      killSwitch: config && {
        ...config.killSwitch,
        engaged: config.killSwitch.engaged || switches.some(({ state }) => state === 'engaged'),
        clusters: switches,
      },
      live: Object.fromEntries(
        [...(config?.policies ?? [])].map(([name, { live }]) => [name, live[name] ?? []]),
      ),
      troubles: faults,
      otherPullRequests: others.map(({ number, title }) => ({ number, title })),
      sources: reports.flatMap((report) =>
        report.sources.map(({ lastSuccess, lastError, ...source }) => ({
          environment: report.environment,
          ...source,
          lastSuccess: lastSuccess === undefined ? undefined : toInstant(lastSuccess),
          lastError: lastError && { ...lastError, at: toInstant(lastError.at) },
          reportedAt: toInstant(report.at),
        })),
      ),
      incidents: listed.filter((each) => sortOf(each) !== 'quiet').map(data),
      quiet: listed.filter((each) => sortOf(each) === 'quiet').map(data),
      background: background.map(data),
      mutes: mutes.map(({ environment, scope, by, reason, from, until }) => ({
        ...{ environment, scope, by: by.login, reason },
        ...{ from: toInstant(from), until: toInstant(until) },
      })),
    },
    failed: !rules.ok,
  };
}
