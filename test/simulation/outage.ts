import { SECOND } from '../../src/core/base/time.ts';

// Every replica restarts while the forge is down, with a change in place and not yet judged.

export const RESTART_IN_OUTAGE = 'restart while the forge is down';

/** Time for a restart, a takeover, a rollout and a window. */
const OUTAGE = 210 * SECOND;

/** The longest that a failed push waits to be tried again, and some more. */
const RECOVERY = 80 * SECOND;

/** Any of these may rightly hold an undo up, or leave a replica not knowing of the claim. */
function isClear({ outages, counts, replicas, isCalm }) {
  const switched = [...counts.keys()].some((name) => name.includes('kill switch'));
  const ready = replicas.every(({ isUp, disk }) => isUp() && !disk.missedASave);
  return !isCalm && outages.size === 0 && !switched && ready;
}

/** Nothing else goes wrong meanwhile, so that the oracle can ask for the outcome before the forge is back. */
export function addRestartInOutage(world) {
  const { clock, random, oracle, outages } = world;
  // Left to the storm, few runs would get as far as a change that is being verified.
  world.quietUntil = clock.now() + random.pick([0, 45, 45]) * SECOND;
  world.every(5 * SECOND, () => {
    const claim = oracle.beingVerified();
    if (
      !claim ||
      world.counts.has(`fault ${RESTART_IN_OUTAGE}`) ||
      !isClear(world) ||
      random.chance(0.3)
    )
      return;
    world.happens(RESTART_IN_OUTAGE, claim.path);
    world.quietUntil = clock.now() + OUTAGE + RECOVERY;
    claim.dueBy = clock.now() + OUTAGE;
    claim.isKnownToAll = world.replicas.every(({ disk }) =>
      world.operations.read(`${claim.path}/execution.yaml`, disk.bookmark),
    );
    if (random.chance(0.5)) world.shop.setLoad(claim.execution.proposal.service.name, 12);
    outages.add('forge');
    world.after(OUTAGE, () => {
      for (const { name } of world.replicas.filter(({ isUp }) => !isUp()))
        world.violate('outage', `${name} did not start while the forge was down`);
      outages.delete('forge');
    });
    for (const replica of world.replicas) replica.kill();
  });
}
