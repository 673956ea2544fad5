import { dayFolder } from '../core/api/v1/paths.ts';
import { unique } from '../core/base/lists.ts';
import { toInstant, type Duration } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { quote, suggest } from '../core/config/mistake.ts';
import { serviceNamesOf } from '../core/incident/about.ts';
import type { Incident } from '../core/incident/fold.ts';
import { beganAt, countsAsIncident } from '../core/incident/status.ts';
import { reportOn } from '../core/learn/report.ts';
import { reportPage } from '../present/html/report.ts';
import { describeReport } from '../present/report.ts';
import { incidentPaths } from '../store/find.ts';
import type { Answer, CommandContext } from './shared/context.ts';
import { chooseEnvironment } from './shared/environment.ts';

export interface ReportOptions {
  last: Duration;
  environment?: string;
  service?: string;
  html?: boolean;
}

export function isAbout(incident: Incident, service: string | undefined): boolean {
  return service === undefined || serviceNamesOf(incident).includes(service);
}

/** An empty answer for a misspelt name would read as good news. */
export function unknownService(
  name: string,
  seen: Incident[],
  config?: Config,
): string | undefined {
  const declared = (config?.services ?? []).map((service) => service.name);
  const known = unique([...seen.flatMap(serviceNamesOf), ...declared]);
  return known.includes(name)
    ? undefined
    : `No service ${quote(name)} is declared, or has an incident to show. ${suggest(name, known, 'Check its name')}`;
}

export async function report(
  { records, clock, style }: CommandContext,
  { last, environment, service, html }: ReportOptions,
): Promise<Answer> {
  const snapshot = records.latest;
  const span = { from: Math.max(0, clock.now() - last), to: clock.now() };
  const rules = await snapshot.rules();
  if (rules.ok && environment !== undefined) chooseEnvironment(rules, environment);
  const paths: string[] = [];
  for await (const path of incidentPaths(snapshot)) {
    if (path < dayFolder(span.from)) break;
    paths.push(path);
  }
  const read = await snapshot.readableIncidents(paths);
  const here = read.filter(
    (incident) =>
      countsAsIncident(incident) &&
      beganAt(incident) >= span.from &&
      (environment ?? incident.opening.environment) === incident.opening.environment,
  );
  const incidents = here.filter((incident) => isAbout(incident, service));
  const config = rules.ok ? rules.config : undefined;
  const found = reportOn(incidents, config, { ...span, service });
  const unreadable = paths.length - read.length;
  const warning =
    unreadable > 0
      ? `\n\nLeft out, since they cannot be read: ${unreadable}. pullcord audit names them.`
      : '';
  return {
    text: html ? reportPage(found) : describeReport(found, style) + warning,
    warning: service && unknownService(service, here, config),
    data: { ...found, from: toInstant(span.from), to: toInstant(span.to), unreadable },
  };
}
