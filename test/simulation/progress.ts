import { parse } from 'yaml';
import { MINUTE, SECOND } from '../../src/core/base/time.ts';
import { bringsBack, defectsOf, isHarmed, isTangled, removes } from './truth.ts';

// The promise of progress. Once the person and the faults have stopped, a service that a restorable
// change has broken gets a pull request that passes governance, and merging that mends it.

/** Pullcord may wait ten minutes for a person's change to take effect. */
const PATIENCE = 13 * MINUTE;

/** The policy's default. The breaker needs as many misses, so it never trips first. */
const CHANGES_AN_HOUR = 3;

export const KEPT = 'progress: a pull request mended the service';
const UNBROKEN = 'progress: nothing was left broken';
const excused = (why) => `progress: excused by ${why}`;
const TANGLE = 'changes that nothing tells apart';
export const ENDINGS = [
  KEPT,
  UNBROKEN,
  ...['a closed pull request', 'a revert', 'a mute', 'a silence'].map(excused),
];

const recordAt = ({ operations }, path, name) => {
  const text = operations.read(path.replace('proposal.yaml', `${name}.yaml`));
  return text && parse(text);
};

/** A wrong fix is worse than none, but Pullcord must have said that it cannot choose. */
const saidAmbiguous = ({ operations }) =>
  [...operations.files].some(
    ([path, { text }]) =>
      path.endsWith('/diagnosis.yaml') && parse(text).declined?.code === 'ambiguous',
  );

/** Why no pull request is owed. Of several defects one is enough, since no other fix would mend the service. */
function excuseFor(world, defects) {
  const { refused, quiet } = world.person;
  const no = refused.find(({ proposal }) => defects.some((defect) => removes(proposal, defect)));
  if (no) return no.how;
  const stands = ({ value }) => defects.some((defect) => defect.value === value);
  // One that is about to end is waited for.
  const lasting = quiet.filter(({ until }) => until > world.clock.now() + PATIENCE);
  const hush = lasting.find((each) => each.defects?.some(stands) ?? true);
  if (hush) return hush.kind;
  const claims = [...world.operations.files.keys()].filter((path) => /execution\.yaml$/.test(path));
  return claims.length >= CHANGES_AN_HOUR ? 'the rate limit' : undefined;
}

/** Merges what can be merged, until the service is well. Gives how that ended. */
async function follow(world) {
  const { clock, person } = world;
  const broken = (what) => world.violate('progress', what);
  let deadline = clock.now() + PATIENCE;
  let [ending, running] = [UNBROKEN, undefined];

  for (; world.violations.length === 0; await world.runFor(10 * SECOND)) {
    const defects = await defectsOf(world);
    const shown = JSON.stringify(defects);
    const isBusy = world.oracle.unfinished().some((what) => / has no (outcome|undo)$/.test(what));
    const pulls = await person.pulls();
    if (clock.now() > deadline) {
      if (isTangled(world) && saidAmbiguous(world)) return excused(TANGLE);
      const checks = pulls.map(({ title, check }) => `${title} (${check?.description})`);
      return broken(`no pull request that can be merged came for ${shown}. Open: ${checks}`);
    }
    if (isBusy) continue;

    const outcome = running && recordAt(world, running.path, 'outcome');
    if (outcome?.written && !running.proposal.requestedBy) {
      if (defects.length >= running.defects.length && isHarmed(world))
        return broken(`${running.title} was merged, and left ${shown}`);
      [ending, deadline] = [KEPT, clock.now() + PATIENCE];
    }
    running = undefined;
    if (defects.length === 0 || !isHarmed(world)) return ending;
    const excuse = excuseFor(world, defects);
    if (excuse) return excused(excuse);

    const asked = pulls.find(({ proposal }) => proposal.requestedBy);
    const pull = asked ?? pulls.find(({ check }) => check?.state === 'success');
    if (!pull) continue;
    running = { ...pull, defects };
    // What the person asked for is theirs to decide, and need not mend anything.
    world.soon(() =>
      asked && person.random.chance(0.5) ? person.close(pull) : person.merge(pull),
    );
    if (asked) deadline = clock.now() + PATIENCE;
  }
}

export async function demandProgress(world) {
  const ending = await follow(world);
  if (!ending) return;
  world.note('simulation', ending);
  world.count(ending);
}

/** Pullcord learns of a mute at its next fetch, and opens a pull request some seconds after that. */
const TO_LEARN = 30 * SECOND;

/** After one of these, Pullcord may not know of a mute or a silence. */
const DELAYS = /call|outage|killed|times out|kill switch in git/;

function quietAt({ person, counts }, at) {
  if ([...counts.keys()].some((name) => DELAYS.test(name))) return undefined;
  return person.quiet.find(
    ({ isWhole, from, until }) => isWhole && from + TO_LEARN < at && at < until,
  );
}

/** At any time, what Pullcord proposes by itself brings back no defect, and keeps out of planned work. */
export function guardProposals(world) {
  const seen = new Set();
  world.every(10 * SECOND, async () => {
    for (const { number, title, proposal, openedAt } of (await world.person?.pulls()) ?? []) {
      if (seen.has(number) || proposal.requestedBy) continue;
      seen.add(number);
      world.note('forge', `pull request ${number} is open: ${title}`);
      const bad = world.person.made.find((defect) => bringsBack(proposal, defect));
      if (bad) world.violate('progress', `${title} would bring back ${bad.value}`);
      const hush = quietAt(world, openedAt);
      if (hush) world.violate('quiet', `${title} was opened under ${hush.kind}`);
    }
  });
}
