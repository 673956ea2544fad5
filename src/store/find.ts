import { incidentIdOf, incidentPathOfBranch, slug } from '../core/api/v1/paths.ts';
import { UserError } from '../core/base/errors.ts';
import { groupBy } from '../core/base/lists.ts';
import { formatTime } from '../core/base/time.ts';
import { spelt, subjectIn } from '../core/detect/intake.ts';
import { servicesOf } from '../core/incident/cascade.ts';
import { serviceAtFault } from '../core/incident/cause.ts';
import { isInFlight, type Incident } from '../core/incident/fold.ts';
import { isRequest } from '../core/incident/request.ts';
import { beganAt, countsAsIncident, recoveredAt } from '../core/incident/status.ts';
import { describeRef } from '../core/kinds/objects.ts';
import type { PullReader, PullRequest } from '../ports/forge.ts';
import type { Snapshot } from './snapshot.ts';

const SUGGESTIONS = 5;

async function* pathsBelow(
  snapshot: Snapshot,
  folder: string,
  depth: number,
): AsyncGenerator<string> {
  const names = (await snapshot.list(folder)).map(({ name }) => name);
  for (const name of names.sort().reverse()) {
    if (depth === 0) yield `${folder}/${name}`;
    else if (/^\d+$/.test(name)) yield* pathsBelow(snapshot, `${folder}/${name}`, depth - 1);
  }
}

/** Every incident's folder, newest day first. It reads history, so only a person's request calls it. */
export function incidentPaths(snapshot: Snapshot): AsyncGenerator<string> {
  return pathsBelow(snapshot, 'incidents', 3);
}

/** An incident's id without its hash: what it is named after. */
export function stemOf(id: string): string {
  return id.slice(0, id.lastIndexOf('-'));
}

/** For one with no service: by how its id starts, or by its alert's name in any script. */
function isCalled({ id, opening }: Incident, name: string): boolean {
  const folded = (text: string): string => text.normalize('NFKC').toLowerCase();
  const names = [stemOf(id), ...opening.signals.map((signal) => signal.name)];
  return !opening.service && names.some((other) => folded(other) === folded(name));
}

function isAbout({ opening }: Incident, name: string): boolean {
  return (opening.service ?? opening.about)?.name === name;
}

/** The object of this name that the incident is about, blames, or has an alert on. */
function objectCalled(incident: Incident, name: string): string | undefined {
  const { service, about } = incident.opening;
  const named = [service, serviceAtFault(incident), ...servicesOf(incident.signals)].find(
    (each) => each?.name === name,
  );
  if (named) return describeRef(named.workload);
  return about?.name === name ? `${about.kind} ${about.namespace}` : undefined;
}

/** A person's request, and one that only waits to be looked at, give way to one that has signals. */
function isLive(incident: Incident): boolean {
  return !incident.recovery && !isRequest(incident);
}

/** Narrows the list by each test in turn, unless that would leave nothing. */
function preferring<T>(items: T[], tests: ((item: T) => boolean)[]): T[] {
  return tests.reduce((left, test) => (left.some(test) ? left.filter(test) : left), items);
}

/** Of one service's problems: the one whose fix of it is waiting, or else the latest that still fires. */
function foremost(incidents: Incident[], name: string): Incident | undefined {
  const isFixing = (incident: Incident): boolean =>
    incident.attempts.some(isInFlight) && serviceAtFault(incident)?.name === name;
  const fires = (incident: Incident): boolean => recoveredAt(incident) === undefined;
  return preferring(incidents, [isLive, isFixing, fires, countsAsIncident])
    .toSorted((a, b) => beganAt(a) - beganAt(b))
    .at(-1);
}

/** The open incident with this id, on this service, or for this alert. */
export async function findOpenIncident(
  snapshot: Snapshot,
  name: string,
  environment?: string,
): Promise<Incident | undefined> {
  const open = (await snapshot.open()).incidents.filter(
    ({ opening }) => environment === undefined || opening.environment === environment,
  );
  const byId = open.find(({ id }) => id === name);
  if (byId) return byId;
  const found = open.filter((each) => isCalled(each, name) || objectCalled(each, name));
  // Namesakes in other environments or namespaces are never chosen between.
  const places = groupBy(
    found,
    (each) =>
      `${each.opening.environment} ${objectCalled(each, name) ?? subjectIn(each.opening.key)}`,
  );
  const chosen = [...places.values()].flatMap((some) => foremost(some, name) ?? []);
  const matches = preferring(chosen, [isLive, (each) => isAbout(each, name)]);
  if (matches.length > 1)
    throw new UserError(
      `${name} could be ${matches.map(({ id }) => id).join(' or ')}. Name one of them.`,
    );
  return matches[0];
}

/** Takes whatever a person may know it by: an incident's id, a pull request's number, or a service's name. */
export async function findIncident(
  snapshot: Snapshot,
  forge: Pick<PullReader, 'pull'>,
  name: string,
): Promise<{ incident: Incident; pull?: PullRequest }> {
  if (/^#?\d{1,9}$/.test(name)) {
    const pull = await forge.pull(Number(name.replace('#', '')));
    const path = pull && incidentPathOfBranch(pull.branch);
    const incident = path === undefined ? undefined : await snapshot.incident(path);
    if (!incident)
      throw new UserError(
        `Pullcord has no pull request ${name}. pullcord status lists those that are open.`,
      );
    return { incident, pull };
  }
  const open = await findOpenIncident(snapshot, name);
  if (open) return { incident: open };
  const [closed, stems] = [[] as Incident[], [spelt(name), slug(name)]];
  for await (const path of incidentPaths(snapshot)) {
    const id = incidentIdOf(path);
    const namesake = closed.length < SUGGESTIONS && [name, ...stems].includes(stemOf(id));
    const incident = id === name || namesake ? await snapshot.incident(path) : undefined;
    if (incident?.id === name) return { incident };
    if (incident && (stemOf(id) === name || isCalled(incident, name))) closed.push(incident);
  }
  // Never picked for the person, since the name could be about to revert last month's fix.
  const recent = closed
    .sort((a, b) => b.opening.at - a.opening.at)
    .map(({ id, opening }) => `${id} (${formatTime(opening.at)})`);
  throw new UserError(
    recent.length > 0
      ? `${name} has no open incident. Name an earlier one: ${recent.join(', ')}.`
      : `There is no incident ${name}, and no open one on a service of that name. pullcord status lists them.`,
  );
}

/** Bounded, since the Action pays a request for each folder and record that it reads. */
const BACKTEST = { looks: 80, reads: 20 };

/** The newest incidents whose first attempt was a proposal that has ended. */
export async function recentlyProposed(snapshot: Snapshot): Promise<Incident[]> {
  const paths: string[] = [];
  let looks = 0;
  for await (const path of incidentPaths(snapshot)) {
    if (await snapshot.entry(`${path}/1/outcome.yaml`)) paths.push(path);
    if (++looks === BACKTEST.looks || paths.length === BACKTEST.reads) break;
  }
  return snapshot.readableIncidents(paths);
}

/** Pullcord's own that belong to no incident: its suggestions. */
export function otherPulls(open: PullRequest[]): PullRequest[] {
  return open.filter(({ own, branch }) => own && incidentPathOfBranch(branch) === undefined);
}
