import { branchOf } from '../core/api/v1/paths.ts';
import { UserError } from '../core/base/errors.ts';
import { MINUTE, SECOND, type Duration, type Time } from '../core/base/time.ts';
import { parseCommand } from '../core/detect/commands.ts';
import { aimedAt } from '../core/incident/cascade.ts';
import type { Incident } from '../core/incident/fold.ts';
import type { Board, PullFinder, PullRequest } from '../ports/forge.ts';
import { oneLine } from '../present/escape.ts';
import { dashboardMarker } from '../present/status.ts';
import type { CommandPorts, Given } from '../runtime/commands/given.ts';
import { incidentFor, NOT_DONE, obey, replyTo } from '../runtime/commands/obey.ts';
import { checkOpen } from '../store/command.ts';
import { View } from '../store/store.ts';
import type { CommandContext } from './shared/context.ts';
import { chooseEnvironment } from './shared/environment.ts';
import { rehearse } from './shared/rehearse.ts';

type Sender = CommandContext &
  Pick<CommandPorts, 'environment' | 'sourcesOf'> & {
    /** How long to wait for the reply to a comment that only the server can judge. */
    patience?: Duration;
  };

async function latestPull(
  forge: PullFinder,
  { attempts }: Incident,
): Promise<PullRequest | undefined> {
  for (const attempt of attempts.toReversed()) {
    const pull = await forge.pullFrom(branchOf(attempt));
    if (pull) return pull;
  }
  return undefined;
}

async function awaitReply(
  { clock, operator, patience = 0 }: Sender,
  board: Board,
  body: string,
  postedAt: Time,
): Promise<string | undefined> {
  while (clock.now() < postedAt + patience) {
    await new Promise<void>((wake) => clock.at(clock.now() + 2 * SECOND, wake));
    // The forge's clock may be behind.
    const comments = await board.commentsSince(postedAt - 5 * MINUTE);
    const mine = comments.findLast((each) => each.author.id === operator.id && each.body === body);
    const reply = mine && replyTo(mine, comments);
    if (reply !== undefined) return oneLine(reply);
  }
  return undefined;
}

/** Posts it as the person's own comment, so that the forge vouches for who sent it. */
async function post(context: Sender, board: Board, given: Given): Promise<string> {
  const { records, forge, clock, operator } = context;
  const { verb, name, words, at } = given;
  const snapshot = records.latest;
  const incident = await incidentFor({ ...context, snapshot }, given);
  const environment =
    incident?.opening.environment ??
    chooseEnvironment(
      await snapshot.rules(),
      /^environment\/(.+)/.exec(name)?.[1] ?? context.environment,
    );
  const isPlannedWork = verb === 'mute' && !incident;
  const rules = await new View(snapshot, environment).rules();
  const command = isPlannedWork ? undefined : parseCommand([verb, ...words], rules, at);
  if (incident && command) checkOpen(incident, command);
  if (operator.bot) throw new UserError(context.signInAdvice ?? 'Sign in to the forge first.');
  if (!(await forge.member(operator, [])).canWrite)
    throw new UserError(`${operator.login} has no write access to the repository.`);

  // On a pull request, a command cannot name a service, not even another one of its incident.
  const whole = incident && command && aimedAt(name, incident, command) === command && incident;
  const dashboard = await board.findIssue(dashboardMarker(environment));
  const place = dashboard ?? (whole ? await latestPull(forge, whole) : undefined);
  if (!place)
    throw new UserError(
      `There is no dashboard issue for ${environment} to comment on. ${(await board.hasIssues()) ? 'Is pullcord run running?' : "Turn Issues on in the repository's settings."}`,
    );
  const target = dashboard ? [whole ? whole.id : name] : [];
  const body = oneLine(['/pullcord', verb, ...target, ...words].join(' '));
  await forge.addComment(place.number, body);

  const mayFail = isPlannedWork || verb === 'propose';
  const reply = mayFail ? await awaitReply(context, board, body, clock.now()) : undefined;
  if (reply?.startsWith(NOT_DONE)) throw new UserError(reply);
  return (
    reply ??
    `Posted on ${dashboard ? 'issue' : 'pull request'} ${place.number}, where Pullcord records and answers it.`
  );
}

/** Sends `retry`, `propose`, `ack`, `resolve` or `mute` from a terminal. */
export async function sendCommand(
  context: Sender,
  board: Board | undefined,
  verb: string,
  name: string,
  typed: string[],
): Promise<string> {
  const { records, clock, operator } = context;
  const snapshot = records.latest;
  const words = (await snapshot.redact(typed.join(' '))).split(/\s+/).filter(Boolean);
  const given = { verb, name, words, by: operator, at: clock.now() };
  if (board) return post(context, board, given);
  return oneLine(await obey({ ...context, snapshot, writer: records, rehearse }, given));
}
