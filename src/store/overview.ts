import { incidentPathOfBranch } from '../core/api/v1/paths.ts';
import type { Time } from '../core/base/time.ts';
import { refusalsOf } from '../core/govern/policy.ts';
import { phaseOf, type Incident } from '../core/incident/fold.ts';
import type { PullRequest } from '../ports/forge.ts';
import type { OpenPull } from '../present/standing.ts';
import type { Overview } from '../present/status.ts';
import { withBackground } from './background.ts';
import { offerFor } from './case.ts';
import type { Snapshot } from './snapshot.ts';

async function refusalOf(
  snapshot: Snapshot,
  incident: Incident,
  now: Time,
): Promise<string | undefined> {
  const rules = await snapshot.rules();
  const policy = rules.ok && rules.config.policies.get(incident.opening.environment);
  const attempt = incident.attempts.find((each) => phaseOf(each) === 'proposed');
  const proposal = attempt && (await offerFor(snapshot, incident, attempt));
  if (!policy || !proposal || 'cannot' in proposal) return undefined;
  return refusalsOf(proposal, rules.config, policy, await snapshot.claims(), now)[0]?.message;
}

/** What the records and the open pull requests say is going on, everywhere or in one environment. */
export async function readOverview(
  snapshot: Snapshot,
  open: PullRequest[],
  now: Time,
  environment?: string,
): Promise<Overview> {
  const isHere = (of: { environment: string }): boolean =>
    (environment ?? of.environment) === of.environment;
  const { incidents: all, damaged } = await snapshot.open();
  const incidents = all.filter(({ opening }) => isHere(opening));
  const pulls = new Map<string, OpenPull>();
  for (const { own, branch, number } of open) {
    const incident = own && incidents.find(({ path }) => path === incidentPathOfBranch(branch));
    if (incident)
      pulls.set(incident.path, { number, refusal: await refusalOf(snapshot, incident, now) });
  }
  return {
    rules: await snapshot.rules(),
    incidents,
    pulls,
    background: (await withBackground(snapshot)).filter(({ opening }) => isHere(opening)),
    mutes: (await snapshot.mutes()).filter((mute) => isHere(mute) && mute.until > now),
    troubles: damaged.map(({ error }) => error),
    now,
  };
}
