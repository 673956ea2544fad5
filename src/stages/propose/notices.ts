import { branchOf } from '../../core/api/v1/paths.ts';
import type { Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import type { Route } from '../../core/config/settings.ts';
import { refusalsOf } from '../../core/govern/policy.ts';
import { phaseOf, type Attempt, type Incident } from '../../core/incident/fold.ts';
import { mutedUntil } from '../../core/incident/mute.ts';
import { callsFor, dueNotices, isCall, routesOf, standDownOf } from '../../core/notify/notices.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { noticeOf } from '../../present/notice.ts';
import { controller, DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { offerFor } from '../../store/case.ts';
import { memo } from '../../store/git/cache.ts';
import { lateMergeOf } from '../../store/proposals.ts';

/**
 * The routes that were called to an incident, and must hear that it is over. The outbox knows, unless
 * another replica made the calls, its disk was lost, or they are old. Then the records say which were due.
 */
async function routesCalled(
  { forge, outbox }: StageContext,
  incident: Incident,
  config: Config,
): Promise<Route[]> {
  const { routes } = config.settings.notifications;
  const { deliveries: posted, since } = await outbox.posted(incident.id);
  const calls = posted.filter(({ notice }) => isCall(notice));
  const called = calls.map(({ route }) => route);
  for (const attempt of incident.attempts) {
    const isKnown = calls.some(({ notice }) =>
      notice.id.startsWith(`${incident.id}/${attempt.number}/`),
    );
    if (isKnown || (attempt.diagnosis?.at ?? 0) > since) continue;
    const pull = attempt.diagnosis?.choice && (await forge.pullFrom(branchOf(attempt)));
    for (const call of callsFor(incident, attempt, config, pull?.openedAt))
      called.push(...routesOf(incident, call, config));
  }
  // People who have just read that the fix worked need no second message. A program goes by the kind.
  const last = incident.attempts.at(-1);
  const isFixed = last?.outcome?.result === 'fixed' && !last.undo;
  const told = posted.filter(
    ({ route, notice }) =>
      isFixed && route.type === 'slack' && notice.id === `${incident.id}/${last.number}/outcome`,
  );
  return routes.filter(
    ({ name }) =>
      called.some((route) => route.name === name) && !told.some(({ route }) => route.name === name),
  );
}

/** Derives notices from records that are already pushed, so none ever tells of something that was lost. */
export function postNotices(context: StageContext): Controller {
  const { store, forge, outbox, clock } = context;
  return controller({ name: 'notices', concurrency: 4 }, async (path) => {
    const view = store.latest;
    const { snapshot } = view;
    const { config, policy } = await view.rules();
    const { routes } = config.settings.notifications;
    const incident = routes.length > 0 ? await view.incident(path) : undefined;
    if (!incident) return DONE;

    const mergedLate = new Map<number, Time>();
    for (const attempt of incident.attempts) {
      const late = await lateMergeOf(snapshot, attempt);
      if (late !== undefined) mergedLate.set(attempt.number, late);
    }
    const pulls = memo<PullRequest | undefined>(incident.attempts.length + 1);
    const failures = new Map<Attempt | undefined, unknown>();
    // A notice goes out without its link, rather than wait for a forge that does not answer.
    const pullOf = async (attempt?: Attempt): Promise<PullRequest | undefined> =>
      attempt?.diagnosis?.choice &&
      pulls(attempt.path, () =>
        forge
          .pullFrom(branchOf(attempt))
          .catch((error: unknown) => void failures.set(attempt, error)),
      );
    const offered = incident.attempts.find((attempt) => phaseOf(attempt) === 'proposed');
    const pull = await pullOf(offered);
    const offeredAt = pull?.state === 'open' ? pull.openedAt : undefined;
    // A lookup that failed does not show that there is none.
    const unopened = offered && !pull && !failures.has(offered);

    const now = clock.now();
    const mutes = incident.attempts.map(({ diagnosis }) => mutedUntil(incident, diagnosis));
    let next = Math.min(...mutes.filter((until) => until > now));
    for (const due of dueNotices(incident, config, { now, offeredAt, unopened, mergedLate })) {
      const { attempt, kind, at } = due;
      // The forge's clock may run a little ahead, and a pull request that is open is told of now.
      if (at > now && (kind === 'reminder' || kind === 'escalation')) {
        next = Math.min(next, at);
        continue;
      }
      if (isCall(due) && !(await context.quietSettled(incident))) return DONE;
      const proposal = attempt === offered && pull && (await offerFor(snapshot, incident, attempt));
      // It is about to be replaced, and nobody should be woken for it.
      if (proposal && 'cannot' in proposal) continue;
      const [refusal] = proposal
        ? refusalsOf(proposal, config, policy, await snapshot.claims(), clock.now())
        : [];
      await outbox.post(
        noticeOf(incident, { ...due, refusal: refusal?.message }, await pullOf(attempt)),
        routesOf(incident, due, config),
      );
    }
    const over = standDownOf(incident);
    if (over) {
      const last = incident.attempts.findLast(({ diagnosis }) => diagnosis?.choice);
      const notice = noticeOf(incident, over, await pullOf(last));
      await outbox.post(notice, await routesCalled(context, incident, config));
    }
    // If that lookup failed, so does the step, and the proposal is told of at the next try.
    if (failures.has(offered)) throw failures.get(offered);
    return waitUntil(next);
  });
}
