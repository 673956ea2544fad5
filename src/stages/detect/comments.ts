import { incidentPathOfBranch } from '../../core/api/v1/paths.ts';
import { UserError } from '../../core/base/errors.ts';
import { DAY, HOUR, type Time } from '../../core/base/time.ts';
import { wordsOf } from '../../core/detect/commands.ts';
import type { Incident } from '../../core/incident/fold.ts';
import type { Board, Comment, Forge } from '../../ports/forge.ts';
import { dashboardMarker } from '../../present/status.ts';
import { markdown, sentence } from '../../present/style.ts';
import type { CommandPorts } from '../../runtime/commands/given.ts';
import { NOT_DONE, obey, replyTo } from '../../runtime/commands/obey.ts';
import { ensureComment } from '../../runtime/forge/comment.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import type { Sources } from '../../runtime/toolbox.ts';
import { memo } from '../../store/git/cache.ts';

/** A command that Pullcord was down for is still answered. */
const ANSWERED_FOR = DAY;
/** Limit: A command in an older comment is answered, but not obeyed. */
const OBEYED_FOR = HOUR;

/** Records the commands that people with write access give in comments, and answers each once. */
export function obeyComments(context: StageContext, forge: Forge & Board): Controller {
  const { environment, store, clock, log, pollInterval } = context;
  const sourcesOf = (): Promise<Sources> => Promise.resolve(context.sources);
  const writer: CommandPorts['writer'] = {
    write: (priority, plan) => store.write(priority, ({ snapshot }) => plan(snapshot)),
  };
  const handled = memo<string | undefined>(5000);
  const once = memo<unknown>(5000);
  let since: Time | undefined;

  /** The incident of the pull request that was commented on, or the dashboard, or neither. */
  async function placeOf({ on }: Comment): Promise<Incident | 'dashboard' | undefined> {
    if ((await forge.findIssue(dashboardMarker(environment)))?.number === on) return 'dashboard';
    const pull = await forge.pull(on);
    return pull?.own ? store.latest.incident(incidentPathOfBranch(pull.branch)) : undefined;
  }

  async function obeyComment(
    comment: Comment,
    [first = '', ...rest]: string[],
    place: Incident | 'dashboard',
  ): Promise<string> {
    // Any writer can edit anyone's comment, so an edited one does not show who asked.
    if (await forge.wasEdited(comment))
      throw new UserError('An edited comment is not obeyed. Post it again.');
    if (comment.at < clock.now() - OBEYED_FOR)
      throw new UserError('This is over an hour old. Post it again if it still holds.');
    const on = place === 'dashboard' ? undefined : place;
    const said = (await store.redact(rest.join(' '))).split(' ').filter(Boolean);
    const [name, ...words] = on ? [on.id, ...said] : said;
    if (name === undefined)
      throw new UserError(
        'Name an open incident or its service after the first word, as in /pullcord retry cart.',
      );
    const { id, author: by, at } = comment;
    const ports = { ...context, snapshot: store.latest.snapshot, writer, sourcesOf };
    return obey(ports, { verb: first.toLowerCase(), name, words, by, at, comment: id }, on);
  }

  /** Gives the reply, if the comment is owed one. */
  async function handle(comment: Comment, words: string[]): Promise<string | undefined> {
    const place = await placeOf(comment);
    if (!place) return undefined;
    // Answering strangers would let anyone spend the budget for writes.
    if (!(await forge.member(comment.author, [])).canWrite) {
      log.warn(
        { login: comment.author.login, on: comment.on },
        'ignored a command from someone without write access',
      );
      return undefined;
    }
    // While the rules are not valid this stalls, so that the command is not refused for it.
    await store.latest.rules();
    return obeyComment(comment, words, place).catch(async (error: unknown) => {
      if (!(error instanceof UserError)) throw error;
      return `${NOT_DONE} ${await store.redact(error.message)}`;
    });
  }

  function reply({ id, on }: Comment, text: string): Promise<unknown> {
    return once(String(id), () =>
      ensureComment(forge, on, `reply:${id}`, markdown.text(sentence(text))),
    );
  }

  return controller('comments', async () => {
    const horizon = clock.now() - ANSWERED_FOR;
    const comments = await forge.commentsSince((since ??= horizon));
    // Moved only when that shortens the answer, since a request that repeats costs no quota.
    if (comments.some(({ at }) => at >= (since ?? 0) && at < horizon - HOUR)) since = horizon;

    const replies: [Comment, string][] = [];
    for (const comment of comments) {
      const words = comment.author.bot ? undefined : wordsOf(comment.body);
      if (!words || replyTo(comment, comments) !== undefined) continue;
      const text = await handled(String(comment.id), () => handle(comment, words));
      if (text !== undefined) replies.push([comment, text]);
    }
    // Last, so that a reply which cannot be posted holds up no command and no other reply.
    const posted = replies.map(([comment, text]) => reply(comment, text));
    await Promise.allSettled(posted);
    await Promise.all(posted);
    return waitUntil(clock.now() + pollInterval);
  });
}
