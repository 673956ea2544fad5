import { branchOf, incidentPathOf } from '../../core/api/v1/paths.ts';
import type { Time } from '../../core/base/time.ts';
import { routesOf } from '../../core/notify/notices.ts';
import { undoMeans } from '../../core/verbs/steps.ts';
import { revertMessage } from '../../present/commit-messages.ts';
import { noticeOf } from '../../present/notice.ts';
import { restoreBody, restoreTitle } from '../../present/pull-request.ts';
import { markdown } from '../../present/style.ts';
import { openPull } from '../../runtime/forge/open-pull.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import type { View } from '../../store/store.ts';
import { revertFile } from '../../store/writes.ts';

/** When a temporary action is due, opens the pull request that reverts it, and tells of that. A person's close stands. */
export function proposeRestores(context: StageContext): Controller {
  const { store, forge, outbox, clock } = context;

  async function offer(view: View, attemptPath: string): Promise<Time> {
    const incident = await view.incident(incidentPathOf(attemptPath));
    const attempt = incident?.attempts.find(({ path }) => path === attemptPath);
    if (!incident || !attempt?.execution || !attempt.outcome) return Infinity;
    const { execution, outcome, merged, undo } = attempt;
    const isInPlace =
      execution.steps.slice(0, outcome.written).some((step) => undoMeans(step) === 'restores') &&
      outcome.result !== 'overridden';
    const branch = `${branchOf(attempt)}-restore`;
    const pull = await forge.pullFrom(branch);
    if (!merged || undo || !isInPlace) {
      if (pull?.state === 'open') await forge.update(pull.number, { state: 'closed' });
      return Infinity;
    }
    if (pull?.state === 'open') {
      const { config } = await view.rules();
      const due = { kind: 'restore', attempt, at: pull.openedAt, urgent: false } as const;
      await outbox.post(noticeOf(incident, due, pull), routesOf(incident, due, config));
    }
    if (pull) return Infinity;

    const retryAt = await openPull(context, forge, view, {
      branch,
      title: restoreTitle(execution),
      body: restoreBody(incident, execution, markdown),
      message: revertMessage(incident, attempt),
      files: revertFile(attempt),
    });
    return retryAt ?? Infinity;
  }

  return controller('restore', async () => {
    const view = store.latest;
    let next = Infinity;
    for (const { attempt, restoreAt = Infinity } of await view.claims())
      next = Math.min(next, restoreAt > clock.now() ? restoreAt : await offer(view, attempt));
    return waitUntil(next);
  });
}
