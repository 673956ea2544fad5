import { messageOf } from '../../core/base/errors.ts';
import { uniqueBy } from '../../core/base/lists.ts';
import { MINUTE } from '../../core/base/time.ts';
import type { ManifestSource } from '../../core/config/manifests.ts';
import { stampName, type Direction } from '../../core/edit/stamp.ts';
import type { Attempt } from '../../core/incident/fold.ts';
import type { ManifestBranch } from '../../ports/manifest-reader.ts';
import { incidentPathOfLinked } from '../../present/linked-pull.ts';
import { controller, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { ReconcilerPorts } from './context.ts';
import { branchFor, closePull } from './executors/linked-pull.ts';

const INTERVAL = 5 * MINUTE;

/** The branches of the edits that the attempt's records have yet to close off. */
function awaitedBranches({ claim = '', execution, outcome, undo }: Attempt): string[] {
  const directions: Direction[] = undo ? [] : outcome ? ['undo'] : ['do', 'undo'];
  return (execution?.steps ?? []).flatMap((_, index) =>
    directions.map((direction) => branchFor({ stamp: stampName(claim, index, direction) })),
  );
}

async function closeLatePullsIn(
  { manifests, store, log }: ReconcilerPorts,
  where: ManifestBranch,
): Promise<void> {
  const target = await manifests.open(where);
  for (const pull of (await target.forge?.openPulls()) ?? []) {
    const path = pull.own ? incidentPathOfLinked(pull.body) : undefined;
    if (path === undefined) continue;
    // Fetched after the list, so that it has the claim of whatever is listed.
    const incident = await (await store.sync()).incident(path);
    // Other environments, and other operations repositories, may write here as well.
    if (!incident) continue;
    if (incident.attempts.flatMap(awaitedBranches).includes(pull.branch)) continue;
    await closePull(target, pull);
    log.info(
      { incident: incident.id, url: pull.url },
      'closed a linked pull request whose claim had ended',
    );
  }
}

/** A request that timed out, or a replica that had stalled, can open a linked pull request after its claim has ended. */
export function closeLatePulls(ports: ReconcilerPorts): Controller {
  const { store, environment, clock, log } = ports;
  let sources: ManifestSource[] = [];
  const failures = new Map<string, string>();
  const keyOf = ({ repository = '', branch = '' }: ManifestBranch): string =>
    `${repository} ${branch}`;
  return controller('linked-pulls', async () => {
    const rules = await store.latest.snapshot.rules();
    if (rules.ok) sources = rules.config.manifests;
    const here = sources.filter((source) => (source.environment ?? environment) === environment);
    for (const { repository, branch } of uniqueBy(here, keyOf)) {
      const where = { repository, branch };
      const key = keyOf(where);
      // One repository that cannot be reached must not keep the others from being looked at.
      try {
        await closeLatePullsIn(ports, where);
        failures.delete(key);
      } catch (error) {
        const reason = messageOf(error);
        if (failures.get(key) !== reason)
          log.warn({ ...where, reason }, 'linked pull requests cannot be looked over');
        failures.set(key, reason);
      }
    }
    return waitUntil(clock.now() + INTERVAL);
  });
}
