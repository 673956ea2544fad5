import type { Oid } from '../core/api/v1/fields.ts';
import { HOUR, type Time } from '../core/base/time.ts';
import { needsReconciling } from '../core/incident/fold.ts';
import { formatProblems } from '../present/problems.ts';
import { changedSince, findCheckpoint, type ChangedSince } from '../store/checkpoint.ts';
import type { Records } from '../store/records.ts';
import type { View } from '../store/store.ts';
import type { Context } from './context.ts';
import { DONE, type Controller } from './queue.ts';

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

  return {
    name: 'watch',
    concurrency: 1,
    async step() {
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
    },
  };
}
