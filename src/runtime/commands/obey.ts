import type { CommandEvent } from '../../core/api/v1/incident.ts';
import { messageOf, UserError } from '../../core/base/errors.ts';
import type { Time } from '../../core/base/time.ts';
import { parseCommand } from '../../core/detect/commands.ts';
import { aimedAt } from '../../core/incident/cascade.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { isRequest } from '../../core/incident/request.ts';
import { backgroundOf } from '../../core/incident/problem.ts';
import { firing, firingOn } from '../../core/incident/status.ts';
import type { Comment } from '../../ports/forge.ts';
import { describeCommand } from '../../present/commit-messages.ts';
import { sentence } from '../../present/style.ts';
import { hasRecorded, newRequest, recordCommand, recordRequest } from '../../store/command.ts';
import { findIncident, findOpenIncident } from '../../store/find.ts';
import { View } from '../../store/store.ts';
import { markerOf } from '../forge/comment.ts';
import { findEnvironment, pickService } from '../services.ts';
import type { CommandPorts, Given } from './given.ts';
import { isPlannedWork, planWork } from './plan-work.ts';

/** How the reply to a comment begins, if its command was refused. */
export const NOT_DONE = 'Not done:';

/** Pullcord's reply to a comment, if it is among `comments`. */
export function replyTo({ id }: Comment, comments: Comment[]): string | undefined {
  const marker = markerOf(`reply:${id}`);
  const reply = comments.find(({ own, body }) => own && body.startsWith(marker));
  return reply?.body.slice(marker.length).trim();
}

type Finder = Pick<CommandPorts, 'snapshot' | 'forge' | 'environment'>;

const PULL_NUMBER = /^#?\d{1,9}$/;
/** A service may be named like this too. */
const LIKE_AN_ID = /-[0-9a-f]{6}$/;

/** A proposal would be withdrawn along with an incident that is over, or judged by its background. */
function isGoingOn(incident: Incident, at: Time): boolean {
  return firing(incident).length > backgroundOf(incident, at).length;
}

/** The incident that a command is for. Nothing, where `propose` or `mute` names a service that has none. */
export async function incidentFor(
  { snapshot, forge, environment }: Finder,
  given: Given,
): Promise<Incident | undefined> {
  const { verb, name, at } = given;
  const needsNone = ['propose', 'mute'].includes(verb) && !PULL_NUMBER.test(name);
  const open = await findOpenIncident(snapshot, name, environment);
  if (open) {
    if (!needsNone || open.id === name) return open;
    const isApart =
      verb === 'propose'
        ? !isGoingOn(open, at)
        : await isPlannedWork({ snapshot, environment }, given, open);
    return isApart ? undefined : open;
  }
  if (needsNone && !LIKE_AN_ID.test(name)) return undefined;
  const found = await findIncident(snapshot, forge, name).catch((error: unknown) => {
    if (!needsNone || !(error instanceof UserError)) throw error;
  });
  const its = found?.incident.opening.environment;
  if (its !== undefined && its !== (environment ?? its))
    throw new UserError(`${name} is in ${its}, and not in ${environment ?? ''}.`);
  return found?.incident;
}

async function eventOf(
  ports: CommandPorts,
  given: Given,
  incident: Incident,
): Promise<CommandEvent> {
  const { verb, name, words, by, at, comment } = given;
  const rules = await new View(ports.snapshot, incident.opening.environment).rules();
  const command = aimedAt(name, incident, parseCommand([verb, ...words], rules, at));
  if (command.name === 'retry' && isRequest(incident))
    throw new UserError(`${incident.id} is a request, with nothing to diagnose. Use propose.`);
  return { kind: 'command', at: ports.clock.now(), by, command, comment };
}

/**
 * Refuses what cannot be drafted, so that the person hears of it at once and an open pull request is
 * not lost for it. Gives a warning to add to the reply, if that could not be found out.
 */
async function checkDraft(
  ports: CommandPorts,
  incident: Incident,
  event: CommandEvent,
): Promise<string> {
  const { snapshot, rehearse } = ports;
  if (event.command.name !== 'propose' || incident.resolution || hasRecorded(incident, event))
    return '';
  const declined = await ports.sourcesOf(incident.opening.environment).then(
    (sources) => rehearse(sources, snapshot, incident, event),
    (error: unknown) => ({ code: 'source-failed', reason: messageOf(error) }),
  );
  if (!declined) return '';
  const why = sentence(await snapshot.redact(declined.reason));
  if (declined.code !== 'source-failed') throw new UserError(why);
  return ` It may yet be declined, which pullcord show will say, since a source failed: ${why}`;
}

/** For a service that has no incident under that name, though it may have one under another. */
async function proposeFor(ports: CommandPorts, given: Given): Promise<string> {
  const found = await findEnvironment(ports, { kind: 'service', name: given.name });
  const [{ environment }, service] = [found, pickService(found, given.name)];
  const open = await new View(ports.snapshot, environment).openIncidents();
  const incident = open.find(
    (each) => firingOn(each, service.workload).length > 0 && isGoingOn(each, given.at),
  );
  if (incident) return obey(ports, { ...given, name: service.name }, incident);

  const request = newRequest({ environment, service }, given.at);
  const event = await eventOf(ports, given, request);
  const warning = await checkDraft(ports, request, event);
  const id = await recordRequest(ports.writer, request, event);
  return `Recorded as the request ${id}, for ${service.name} in ${environment}: ${describeCommand(event)}.${warning || ' Its pull request follows.'}`;
}

/**
 * The one path of a command, from a terminal or a comment: finds what it is for, parses it, records
 * it and gives the reply. `on` is the incident whose pull request was commented on. A mistake is a
 * `UserError`, and records nothing.
 */
export async function obey(ports: CommandPorts, given: Given, on?: Incident): Promise<string> {
  const incident = on ?? (await incidentFor(ports, given));
  if (!incident && given.verb === 'mute') return planWork(ports, given);
  if (!incident) return proposeFor(ports, given);
  const event = await eventOf(ports, given, incident);
  const warning = await checkDraft(ports, incident, event);
  await recordCommand(ports.writer, incident.path, event);
  const mutes = event.command.name === 'mute' && event.command.until > event.at;
  const scope = mutes ? ' That is for its present cause, and not for a new one.' : '';
  return `Recorded on ${incident.id}: ${describeCommand(event)}.${scope}${warning}`;
}
