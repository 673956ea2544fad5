import type { Oid } from '../../core/api/v1/fields.ts';
import { branchOf, incidentIdOf, recordPath, type AttemptRecord } from '../../core/api/v1/paths.ts';
import { digest, type Json } from '../../core/base/json.ts';
import { formatTime, MINUTE, toInstant, type Time } from '../../core/base/time.ts';
import type { Route } from '../../core/config/settings.ts';
import { refusalsOf } from '../../core/govern/policy.ts';
import { phaseOf, type Attempt } from '../../core/incident/fold.ts';
import { audienceOf, occasionsOf, routesFor } from '../../core/notify/notices.ts';
import type { PullFinder, PullRequest } from '../../ports/forge.ts';
import { oneLine } from '../../present/escape.ts';
import { noticeOf } from '../../present/notice.ts';
import { rulesFor, type Context } from '../../runtime/context.ts';
import type { Outbox } from '../../runtime/outbox.ts';
import { DONE, waitUntil, type Controller, type StalledWork } from '../../runtime/queue.ts';
import { offerFor } from '../../store/case.ts';
import { entryAtCommit } from '../../store/git/tree.ts';
import { redactUnder } from '../../store/redact.ts';
import type { Snapshot } from '../../store/snapshot.ts';

/** When an attempt's proposal reached the default branch, if its outcome was there first. */
async function lateMergeOf({ git, commit }: Snapshot, attempt: Attempt): Promise<Time | undefined> {
  if (!attempt.merged || !attempt.outcome) return undefined;
  const has = async (oid: Oid, record: AttemptRecord): Promise<boolean> =>
    (await entryAtCommit(git, oid, recordPath(attempt, record))) !== undefined;
  for (let child = await git.readCommit(commit); ;) {
    const [parent] = child.parents;
    if (parent === undefined || !(await has(parent, 'outcome'))) return undefined;
    if (!(await has(parent, 'proposal'))) return child.at;
    child = await git.readCommit(parent);
  }
}

/** Derives notices from records that are already pushed, so none ever tells of something that was lost. */
export function proposeNotices(
  { environment, records, clock }: Context,
  forge: PullFinder,
  outbox: Outbox,
): Controller {
  return {
    name: 'notices',
    concurrency: 4,
    async step(path) {
      const snapshot = records.latest;
      const { config, policy } = await rulesFor(snapshot, environment);
      const { routes } = config.settings.notifications;
      const incident = routes.length > 0 ? await snapshot.incident(path) : undefined;
      if (incident?.opening.environment !== environment) return DONE;

      const mergedLate = new Map<number, Time>();
      const lookups = new Map<Attempt, Promise<PullRequest | undefined>>();
      for (const attempt of incident.attempts) {
        const late = await lateMergeOf(snapshot, attempt);
        if (late !== undefined) mergedLate.set(attempt.number, late);
      }
      // Bad news goes out without its link, rather than wait for a forge that does not answer.
      const pullOf = (attempt: Attempt): Promise<PullRequest | undefined> => {
        if (attempt.diagnosis?.choice && !lookups.has(attempt))
          lookups.set(attempt, forge.pullFrom(branchOf(attempt)));
        return Promise.resolve(lookups.get(attempt)).catch(() => undefined);
      };
      const offered = incident.attempts.find((attempt) => phaseOf(attempt) === 'proposed');
      const pull = offered && (await pullOf(offered));
      const offeredAt = pull?.state === 'open' ? pull.openedAt : undefined;
      // A lookup that failed does not show that there is none.
      const unopened =
        offered &&
        (await lookups.get(offered)?.then(
          (found) => !found,
          () => false,
        ));

      let next = Infinity;
      for (const occasion of occasionsOf(incident, config, { offeredAt, unopened, mergedLate })) {
        const { attempt, kind, at } = occasion;
        // The forge's clock may run a little ahead, and a pull request that is open is news now.
        if (at > clock.now() && (kind === 'reminder' || kind === 'escalation')) {
          next = Math.min(next, at);
          continue;
        }
        const proposal =
          attempt === offered && pull && (await offerFor(snapshot, incident, attempt));
        // It is about to be replaced, and nobody should be woken for it.
        if (proposal && 'cannot' in proposal) continue;
        const [refusal] = proposal
          ? refusalsOf(proposal, config, policy, await snapshot.claims(), clock.now())
          : [];
        await outbox.post(
          noticeOf(incident, { ...occasion, refusal: refusal?.message }, await pullOf(attempt)),
          routesFor(routes, audienceOf(incident, occasion, config), occasion),
        );
      }
      // If that lookup failed, so does the step, and the proposal is told of at the next try.
      if (offered) await lookups.get(offered);
      return waitUntil(next);
    },
  };
}

/** Long enough for a restart or a brief outage to pass unremarked. */
const PATIENCE = 5 * MINUTE;

/** Tells of a change, an undo or a recovery that has been stuck for a while, which no record shows. */
export function proposeStuck(
  { clock }: Context,
  troubles: () => StalledWork[],
  announce: Announce,
): Controller {
  return {
    name: 'stuck',
    concurrency: 1,
    async step() {
      for (const { controller, key, reason, since } of troubles()) {
        if (!['reconcile', 'resolve'].includes(controller) || since + PATIENCE > clock.now())
          continue;
        const text = `${incidentIdOf(key)} has been stuck since ${formatTime(since)}: ${reason}`;
        await announce([text], [controller, key, since]);
      }
      return waitUntil(clock.now() + MINUTE);
    },
  };
}

/** Each reason is told once. With `about`, they are told once however their wording changes. */
type Announce = (reasons: string[], about?: Json) => Promise<void>;

/** Tells of what no incident records: rules that are not valid, or files in incidents/ that are not records. */
export function proposeTrouble({ environment, records, clock }: Context, outbox: Outbox): Announce {
  // Kept from the last valid config, since a broken one is among the things to tell of.
  let routes: Route[] = [];
  return async (reasons, about) => {
    const rules = await records.latest.rules();
    if (rules.ok) routes = rules.config.settings.notifications.routes;
    for (const reason of await redactUnder(records.latest, reasons.slice(0, 10))) {
      const notice = {
        id: `trouble/${digest(about ?? reason)}`,
        kind: 'trouble',
        at: toInstant(clock.now()),
        environment,
        text: oneLine(reason),
      } as const;
      await outbox.post(notice, routesFor(routes, [undefined], { kind: 'trouble', urgent: true }));
    }
  };
}
