import type { RecentClaim } from '../../core/api/v1/execution.ts';
import { branchOf, incidentPathOf, recordPath } from '../../core/api/v1/paths.ts';
import type { Budget } from '../../core/base/budget.ts';
import type { Time } from '../../core/base/time.ts';
import { undoMeans } from '../../core/edit/edit.ts';
import type { Forge } from '../../ports/forge.ts';
import { restoreBody, restoreTitle } from '../../present/restore.ts';
import { revertMessage } from '../../present/story.ts';
import { markdown } from '../../present/style.ts';
import type { Context } from '../../runtime/context.ts';
import { openPull } from '../../runtime/open-pull.ts';
import { waitUntil, type Controller } from '../../runtime/queue.ts';
import type { Snapshot } from '../../store/snapshot.ts';

/** When a temporary action is due, opens the pull request that reverts it. A person's close stands. */
export function proposeRestores(context: Context, forge: Forge, pushes: Budget): Controller {
  const { environment, records, clock } = context;

  async function offer(snapshot: Snapshot, claim: RecentClaim): Promise<Time> {
    const incident = await snapshot.incident(incidentPathOf(claim.attempt) ?? '');
    const attempt = incident?.attempts.find(({ path }) => path === claim.attempt);
    if (!incident || !attempt?.execution || !attempt.outcome) return Infinity;
    const { execution, outcome, merged, undo } = attempt;
    const stands =
      execution.steps.slice(0, outcome.written).some((step) => undoMeans(step) === 'restores') &&
      outcome.result !== 'overridden';
    const branch = `${branchOf(attempt)}-restore`;
    const pull = await forge.pullFrom(branch);
    if (!merged || undo || !stands) {
      if (pull?.state === 'open') await forge.update(pull.number, { state: 'closed' });
      return Infinity;
    }
    if (pull) return Infinity;

    const opened = await openPull(context, forge, pushes, snapshot, {
      branch,
      title: restoreTitle(execution),
      body: restoreBody(incident, execution, markdown),
      message: revertMessage(incident, attempt),
      files: { [recordPath(attempt, 'proposal')]: null },
    });
    return opened === 'opened' ? Infinity : opened;
  }

  return {
    name: 'restore',
    concurrency: 1,
    async step() {
      const snapshot = records.latest;
      let next = Infinity;
      for (const claim of await snapshot.claims()) {
        if (claim.environment !== environment || claim.restoreAt === undefined) continue;
        next = Math.min(
          next,
          claim.restoreAt > clock.now() ? claim.restoreAt : await offer(snapshot, claim),
        );
      }
      return waitUntil(next);
    },
  };
}
