import { branchOf } from '../../core/api/v1/paths.ts';
import type { Time } from '../../core/base/time.ts';
import { refusalsOf } from '../../core/govern/policy.ts';
import { phaseOf, type Attempt } from '../../core/incident/fold.ts';
import { audienceOf, dueNotices, routesFor } from '../../core/notify/notices.ts';
import type { PullRequest } from '../../ports/forge.ts';
import { noticeOf } from '../../present/notice.ts';
import { controller, DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { offerFor } from '../../store/case.ts';
import { lateMergeOf } from '../../store/proposals.ts';

/** Derives notices from records that are already pushed, so none ever tells of something that was lost. */
export function postNotices({ store, forge, outbox, clock }: StageContext): Controller {
  return controller({ name: 'notices', concurrency: 4 }, async (path) => {
    const view = store.latest;
    const { snapshot } = view;
    const { config, policy } = await view.rules();
    const { routes } = config.settings.notifications;
    const incident = routes.length > 0 ? await view.incident(path) : undefined;
    if (!incident) return DONE;

    const mergedLate = new Map<number, Time>();
    const lookups = new Map<Attempt, Promise<PullRequest | undefined>>();
    for (const attempt of incident.attempts) {
      const late = await lateMergeOf(snapshot, attempt);
      if (late !== undefined) mergedLate.set(attempt.number, late);
    }
    // A notice goes out without its link, rather than wait for a forge that does not answer.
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
    for (const due of dueNotices(incident, config, { offeredAt, unopened, mergedLate })) {
      const { attempt, kind, at } = due;
      // The forge's clock may run a little ahead, and a pull request that is open is told of now.
      if (at > clock.now() && (kind === 'reminder' || kind === 'escalation')) {
        next = Math.min(next, at);
        continue;
      }
      const proposal = attempt === offered && pull && (await offerFor(snapshot, incident, attempt));
      // It is about to be replaced, and nobody should be woken for it.
      if (proposal && 'cannot' in proposal) continue;
      const [refusal] = proposal
        ? refusalsOf(proposal, config, policy, await snapshot.claims(), clock.now())
        : [];
      await outbox.post(
        noticeOf(incident, { ...due, refusal: refusal?.message }, await pullOf(attempt)),
        routesFor(routes, audienceOf(incident, due, config), due),
      );
    }
    // If that lookup failed, so does the step, and the proposal is told of at the next try.
    if (offered) await lookups.get(offered);
    return waitUntil(next);
  });
}
