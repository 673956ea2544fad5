import type { Oid } from '../core/api/v1/fields.ts';
import { HOUR, type Duration, type Time } from '../core/base/time.ts';
import { needsReconciling } from '../core/incident/fold.ts';
import type { PullFinder } from '../ports/forge.ts';
import { formatProblems } from '../present/problems.ts';
import { changedSince, findCheckpoint, type ChangedSince } from '../store/checkpoint.ts';
import type { Records } from '../store/records.ts';
import type { View } from '../store/store.ts';
import type { Context } from './context.ts';
import { controller, DONE, waitUntil, type Controller } from './queue.ts';

/**
 * No record says whether an undo began before its revert was reverted. Only a reconciler can tell,
 * and this process may be none, so the checkpoint stays behind it for long enough that one has looked.
 */
const REINSTATED_HOLD = HOUR;

/**
 * Turns each move of the default branch into the changes that it makes, and moves the checkpoint.
 * `announce` is given what is wrong with the tree itself.
 */
export function watchTree(
  { store, clock, log, notify }: Context,
  records: Pick<Records, 'handled'>,
  announce: (reasons: string[]) => Promise<void>,
): Controller {
  let seen: Oid | undefined;
  let heldUntil: Time = 0;

  async function invalidRules({ snapshot }: View): Promise<string[]> {
    const rules = await snapshot.rules();
    if (rules.ok) return [];
    log.error(
      { problems: rules.problems.slice(0, 20) },
      'the config is not valid, so no new work starts; alerts are kept',
    );
    return [
      `The config is not valid, so no new work starts. ${formatProblems(rules.problems.slice(0, 3))}`,
    ];
  }

  /** A revert can reach a closed incident, which no pointer names. Only the checkpoint leads back to it. */
  function moveCheckpoint(to: Oid, unhandled: ChangedSince): void {
    const isDue = unhandled.incidents.some(
      ({ resolution, attempts }) => resolution && attempts.some(needsReconciling),
    );
    heldUntil = unhandled.reinstated ? heldUntil || clock.now() + REINSTATED_HOLD : 0;
    if (!isDue && clock.now() >= heldUntil) records.handled = to;
  }

  return controller('watch', async () => {
    const view = store.latest;
    if (seen === undefined) records.handled = await findCheckpoint(view.snapshot);
    const changed = await changedSince(view.snapshot, seen ?? records.handled);
    for (const reason of changed.damage)
      log.error({ reason }, 'an incident cannot be read, and is left alone');

    const rulesChanged = seen === undefined || changed.rules;
    const invalid = rulesChanged ? await invalidRules(view) : [];
    const incidents = rulesChanged
      ? await store.activeIncidents(view)
      : changed.incidents.filter(view.owns);
    notify('commit');
    if (incidents.length > 0) notify('incidents', incidents);
    if (rulesChanged) notify('rules');
    await announce([
      ...invalid,
      ...changed.damage.map(
        (reason) => `Nothing runs from a folder that is not an incident's records: ${reason}`,
      ),
    ]);
    seen = view.commit;
    moveCheckpoint(view.commit, await changedSince(view.snapshot, records.handled));
    return DONE;
  });
}

/** Looks at the default branch. A webhook only makes this happen sooner, so losing one loses nothing. */
export function pollBranch(
  { store, clock }: Context,
  interval: Duration,
  looked: (reached: boolean) => void,
): Controller {
  return controller('fetch', async () => {
    await store.sync().catch((error: unknown) => {
      looked(false);
      throw error;
    });
    looked(true);
    return waitUntil(clock.now() + interval);
  });
}

export function pollPulls(
  { clock, notify }: Context,
  forge: PullFinder,
  interval: Duration,
): Controller {
  let before: number[] = [];
  return controller('poll', async () => {
    const open = await forge.openPulls();
    const numbers = open.map(({ number }) => number);
    notify('pulls', { open, ended: before.filter((number) => !numbers.includes(number)) });
    if (numbers.join() !== before.join()) notify('pullsChanged', { open });
    before = numbers;
    return waitUntil(clock.now() + interval);
  });
}

/** Adds every key again, since those that came on standby, or while the rules were in doubt, were dropped. */
export function resync({ store, notify }: Context): Controller {
  return controller('takeover', async () => {
    notify('incidents', await store.activeIncidents());
    notify('resync');
    return DONE;
  });
}
