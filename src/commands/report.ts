import { dayFolder } from '../core/api/v1/paths.ts';
import { toInstant, type Duration } from '../core/base/time.ts';
import { beganAt } from '../core/incident/status.ts';
import { reportOn } from '../core/learn/report.ts';
import { reportPage } from '../present/html/report.ts';
import { describeReport } from '../present/report.ts';
import { incidentPaths } from '../store/find.ts';
import type { Answer, CommandContext } from './shared/context.ts';
import { chooseEnvironment } from './shared/environment.ts';

export interface ReportOptions {
  last: Duration;
  environment?: string;
  html?: boolean;
}

export async function report(
  { records, clock, style }: CommandContext,
  { last, environment, html }: ReportOptions,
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
  const incidents = read.filter(
    (incident) =>
      beganAt(incident) >= span.from &&
      (environment ?? incident.opening.environment) === incident.opening.environment,
  );
  const found = reportOn(incidents, rules.ok ? rules.config : undefined, span);
  const unreadable = paths.length - read.length;
  const warning =
    unreadable > 0
      ? `\n\nLeft out, since they cannot be read: ${unreadable}. pullcord audit names them.`
      : '';
  return {
    text: html ? reportPage(found) : describeReport(found, style) + warning,
    data: { ...found, from: toInstant(span.from), to: toInstant(span.to), unreadable },
  };
}
