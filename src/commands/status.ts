import { incidentIdOf, incidentPathOfBranch } from '../core/api/v1/paths.ts';
import { count } from '../core/base/text.ts';
import { formatTime, MINUTE, toInstant, type Time } from '../core/base/time.ts';
import { isStale, type HealthReport } from '../core/detect/health.ts';
import { servicesOf } from '../core/incident/cascade.ts';
import { causeOf } from '../core/incident/cause.ts';
import { phaseOf } from '../core/incident/fold.ts';
import { beganAt, firing, worstFirst } from '../core/incident/status.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Spool } from '../ports/spool.ts';
import { describeOverview, statusOf } from '../present/status.ts';
import { blocks, list, sentence } from '../present/style.ts';
import { deviationNote } from '../present/verdict.ts';
import { readHealth } from '../runtime/health.ts';
import { STAGES } from '../stages/stages.ts';
import { pullsByIncident } from '../store/find.ts';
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

export async function status(
  { records, forge, clock, style }: CommandContext,
  ...runs: Run[]
): Promise<Answer> {
  const now = clock.now();
  const rules = await records.latest.rules();
  const config = rules.ok ? rules.config : undefined;
  const { incidents, damaged } = await records.latest.open();
  const open = await forge.openPulls();
  const pulls = pullsByIncident(open);
  // Suggestions, and restores of incidents that have closed.
  const others = open.filter(
    ({ own, branch }) =>
      own && !incidents.some(({ path }) => path === incidentPathOfBranch(branch)),
  );
  const reports = await latestReports(runs);
  const faults = [
    ...damaged.map(({ error }) => error),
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
  return {
    text: blocks([
      describeOverview({ rules, incidents, pulls, troubles: faults, sources, now }, style),
      others.length > 0 && style.heading('Other pull requests'),
      list(
        others.map(({ title, number }) => `${style.text(sentence(title))} ${style.pull(number)}`),
      ),
    ]),
    data: {
      problems: rules.ok ? [] : rules.problems,
      unreviewed: rules.ok ? rules.waiting : undefined,
      killSwitch: config?.killSwitch,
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
      incidents: worstFirst(incidents).map((incident) => ({
        id: incident.id,
        environment: incident.opening.environment,
        service: causeOf(incident)?.name,
        about: incident.opening.about,
        services: incident.opening.affects ?? servicesOf(incident.signals).map(({ name }) => name),
        recurs: incident.opening.recurs && incidentIdOf(incident.opening.recurs),
        since: toInstant(beganAt(incident)),
        firing: firing(incident).map(({ name }) => name),
        silenced: firing(incident).flatMap(({ name, silenced }) => (silenced ? name : [])),
        phase: incident.attempts.map(phaseOf).at(-1) ?? 'undiagnosed',
        standing: statusOf(incident, pulls.get(incident.path)),
        deviation: deviationNote(incident),
        pullRequest: pulls.get(incident.path),
      })),
    },
    failed: !rules.ok,
  };
}
