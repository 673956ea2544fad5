import { SECOND } from '../../src/core/base/time.ts';

export const UPGRADE = 'upgrade that changes drafting';

/**
 * A rolling upgrade, just after a merge or a claim. Each replica starts again with a newer drafter,
 * so for a while two versions may run side by side.
 */
export function addUpgrade(world) {
  const { random, operations } = world;
  const record = random.pick(['/proposal.yaml', '/execution.yaml', '/execution.yaml']);

  function replace(replica) {
    if (replica.drafter() === world.drafter) return;
    if (replica.isUp()) replica.kill();
    world.after(SECOND, () => replace(replica));
  }

  const watch = operations.onCommit;
  operations.onCommit = (commit) => {
    watch(commit);
    const isDue = commit.changed.some((path) => path.endsWith(record));
    if (!isDue || world.isCalm || world.counts.has(`fault ${UPGRADE}`)) return;
    world.happens(UPGRADE);
    world.drafter++;
    for (const replica of world.replicas)
      world.after(random.pick([0, 0, 3, 20]) * SECOND, () => replace(replica));
  };
}
