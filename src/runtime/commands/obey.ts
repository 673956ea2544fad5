import type { CommandEvent } from '../../core/api/v1/incident.ts';
import { UserError } from '../../core/base/errors.ts';
import { parseCommand } from '../../core/detect/commands.ts';
import { aimedAt } from '../../core/incident/cascade.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { isRequest } from '../../core/incident/request.ts';
import { firing } from '../../core/incident/status.ts';
import type { Comment } from '../../ports/forge.ts';
import { describeCommand } from '../../present/commit-messages.ts';
import { hasRecorded, newRequest, recordCommand, recordRequest } from '../../store/command.ts';
import { findIncident, findOpenIncident } from '../../store/find.ts';
import { View } from '../../store/store.ts';
import { markerOf } from '../forge/comment.ts';
import { locateService } from '../services.ts';
import type { CommandPorts, Given } from './given.ts';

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

/** The incident that a command is for. Nothing, where `propose` or `mute` names a service that has none. */
export async function incidentFor(
  { snapshot, forge, environment }: Finder,
  { verb, name }: Pick<Given, 'verb' | 'name'>,
): Promise<Incident | undefined> {
  const needsNone = ['propose', 'mute'].includes(verb) && !PULL_NUMBER.test(name);
  const open = await findOpenIncident(snapshot, name, environment);
  if (open) {
    // A proposal would be withdrawn along with an incident that has recovered.
    const isOver = verb === 'propose' ? firing(open).length === 0 : isRequest(open);
    return needsNone && isOver && open.id !== name ? undefined : open;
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

/** The person hears at once of what cannot be drafted, and a pull request that is open is not lost for it. */
async function checkDraft(
  ports: CommandPorts,
  incident: Incident,
  event: CommandEvent,
): Promise<void> {
  if (event.command.name !== 'propose' || incident.resolution || hasRecorded(incident, event))
    return;
  // Without a way to the cluster from here, the diagnosis has the last word.
  const sources = await ports.sourcesOf(incident.opening.environment).catch(() => undefined);
  const why = sources && (await ports.rehearse(sources, ports.snapshot, incident, event));
  if (why !== undefined) throw new UserError(await ports.snapshot.redact(why));
}

async function openRequest(ports: CommandPorts, given: Given): Promise<string> {
  const request = newRequest(await locateService(ports, given.name), given.at);
  const event = await eventOf(ports, given, request);
  await checkDraft(ports, request, event);
  const id = await recordRequest(ports.writer, request, event);
  const { service, environment } = request.opening;
  return `Recorded as the request ${id}: ${describeCommand(event)}. It is for ${service?.name ?? ''} in ${environment}, and its pull request follows.`;
}

/**
 * The one path of a command, from a terminal or a comment: finds what it is for, parses it, records
 * it and gives the reply. `on` is the incident whose pull request was commented on. A mistake is a
 * `UserError`, and records nothing.
 */
export async function obey(ports: CommandPorts, given: Given, on?: Incident): Promise<string> {
  const incident = on ?? (await incidentFor(ports, given));
  if (!incident && given.verb === 'mute')
    throw new UserError(`${given.name} has no open incident.`); // mute
  if (!incident) return openRequest(ports, given);
  const event = await eventOf(ports, given, incident);
  await checkDraft(ports, incident, event);
  await recordCommand(ports.writer, incident.path, event);
  const scope =
    given.verb === 'mute' ? ' That is for its present cause, and not for a new one.' : '';
  return `Recorded on ${incident.id}: ${describeCommand(event)}.${scope}`;
}
