import { SECOND } from '../../src/core/base/time.ts';

export const FORCE_PUSH = 'force push drops a claim';

/** The commit that the newest claim was made on, if only Pullcord has committed since. */
async function beforeClaim({ repository }, tip) {
  for (let commit = tip; ;) {
    const { author, message, parents } = await repository.readCommit(commit);
    if (author.name !== 'Pullcord' || parents.length !== 1) return undefined;
    if (/^\S+: claim /.test(message)) return parents[0];
    [commit] = parents;
  }
}

/**
 * Someone pushes from a clone that is behind. It waits until every replica has the tip on its disk
 * and no push is on its way, since a claim that a replica never saw is outside the promises.
 */
export function addForcePush(world) {
  const { clock, random, operations } = world;
  const { repository } = operations;
  world.every(3 * SECOND, async () => {
    if (world.isSpared() || world.counts.has(`fault ${FORCE_PUSH}`) || random.chance(0.6)) return;
    const tip = await repository.fetch(repository.main);
    const isKnown = world.replicas.every(({ disk }) => disk.bookmark === tip);
    const target =
      isKnown && world.lastFailureAt < clock.now() && (await beforeClaim(operations, tip));
    if (!target) return;
    world.happens(FORCE_PUSH);
    await operations.rewind(target);
  });
}
