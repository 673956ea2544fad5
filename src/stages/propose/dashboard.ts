import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import type { Board, PullFinder } from '../../ports/forge.ts';
import { dashboardBody, dashboardMarker, dashboardTitle } from '../../present/status.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { pullsByIncident } from '../../store/find.ts';

/** In a storm the dashboard changes with every commit, and must not use up the budget for writes. */
const LEAST_GAP = 30 * SECOND;

/** Keeps one issue true to the environment's open incidents. */
export function updateDashboard(context: StageContext, forge: Board & PullFinder): Controller {
  const { environment, store, clock, log, health, problems } = context;
  let writtenAt: Time = -Infinity;
  let hadIssues = true;
  return controller('dashboard', async () => {
    const now = clock.now();
    if (now < writtenAt + LEAST_GAP) return waitUntil(writtenAt + LEAST_GAP);
    const hasIssues = await forge.hasIssues();
    if (hadIssues && !hasIssues)
      log.warn({}, 'the repository has Issues turned off, so there is no dashboard');
    hadIssues = hasIssues;
    if (!hasIssues) return waitUntil(now + MINUTE);

    const view = store.latest;
    const { damaged } = await view.snapshot.open();
    const body = dashboardBody(environment, {
      rules: await view.snapshot.rules(),
      incidents: await view.openIncidents(),
      pulls: pullsByIncident(await forge.openPulls()),
      troubles: await store.redact([...damaged.map(({ error }) => error), ...problems()]),
      sources: health.sources,
      steady: true,
      now,
    });

    const issue = await forge.findIssue(dashboardMarker(environment));
    if (issue?.body !== body || !issue.open) {
      await (issue
        ? forge.editIssue(issue.number, body)
        : forge.openIssue(dashboardTitle(environment), body));
      writtenAt = now;
    }
    return waitUntil(now + MINUTE);
  });
}
