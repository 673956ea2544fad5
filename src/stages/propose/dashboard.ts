import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import type { Board, PullFinder } from '../../ports/forge.ts';
import { dashboardBody, dashboardMarker, dashboardTitle } from '../../present/status.ts';
import { readClusterSwitch } from '../../runtime/kill-switch.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { readOverview } from '../../store/overview.ts';

/** In a storm the dashboard changes with every commit, and must not use up the budget for writes. */
const LEAST_GAP = 30 * SECOND;

/** Keeps one issue true to the environment's open incidents. */
export function updateDashboard(context: StageContext, forge: Board & PullFinder): Controller {
  const { environment, store, clock, log, health, problems, sources } = context;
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

    const { snapshot } = store.latest;
    const overview = await readOverview(snapshot, await forge.openPulls(), now, environment);
    const settings = overview.rules.ok && overview.rules.config.settings.environments[environment];
    const found =
      settings && (await readClusterSwitch(() => sources.cluster, environment, settings));
    const body = dashboardBody(environment, {
      ...overview,
      switches: await store.redact(found ? [found] : []),
      troubles: await store.redact([...overview.troubles, ...problems()]),
      sources: health.sources,
      steady: true,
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
