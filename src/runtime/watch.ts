import type { Oid } from '../core/api/v1/fields.ts';
import { HOUR, type Time } from '../core/base/time.ts';
import { needsReconciling, type Incident } from '../core/incident/fold.ts';
import { formatProblems } from '../present/problems.ts';
import { changedSince, findCheckpoint } from '../store/checkpoint.ts';
import type { Records } from '../store/records.ts';
import type { Context } from './context.ts';
import { DONE, type Controller } from './queue.ts';

/**
 * No record says whether an undo began before its revert was reverted. Only a reconciler can tell,
 * and this process may be none, so the mark stays behind it for long enough that one has looked.
 */
const REINSTATED_HOLD = HOUR;

/** Every incident that may have work left: those that are open, and those changed since all was handled. */
export async function activeIncidents(
  records: Records,
  snapshot = records.latest,
): Promise<Incident[]> {
  const changed = await changedSince(snapshot, records.handled);
  const incidents = [...(await snapshot.open()).incidents, ...changed.incidents];
  return [...new Map(incidents.map((incident) => [incident.path, incident])).values()];
}

export interface Move {
  /** The environment's incidents that may need a look. */
  incidents: Incident[];
  rulesChanged: boolean;
  /** What is wrong with the tree itself. */
  troubles: string[];
}

/** Turns each move of the default branch into the keys of the incidents that it touched. */
export function watchTree(
  { records, environment, clock, log }: Context,
  moved: (move: Move) => Promise<void>,
): Controller {
  let seen: Oid | undefined;
  let heldUntil: Time = 0;
  return {
    name: 'watch',
    concurrency: 1,
    async step() {
      const snapshot = records.latest;
      if (seen === undefined) records.handled = await findCheckpoint(snapshot);
      const news = await changedSince(snapshot, seen ?? records.handled);
      for (const reason of news.damage)
        log.error({ reason }, 'an incident cannot be read, and is left alone');

      const rules = seen === undefined || news.rules;
      const loaded = await snapshot.rules();
      if (rules && !loaded.ok)
        log.error(
          { problems: loaded.problems.slice(0, 20) },
          'the config is not valid, so no new work starts; alerts are kept',
        );
      const incidents = rules ? await activeIncidents(records, snapshot) : news.incidents;
      const invalid =
        rules && !loaded.ok
          ? [
              `The config is not valid, so no new work starts. ${formatProblems(loaded.problems.slice(0, 3))}`,
            ]
          : [];
      await moved({
        incidents: incidents.filter(({ opening }) => opening.environment === environment),
        rulesChanged: rules,
        troubles: [
          ...invalid,
          ...news.damage.map(
            (reason) => `Nothing runs from a folder that is not an incident's records: ${reason}`,
          ),
        ],
      });
      seen = snapshot.commit;

      // A revert can reach a closed incident, which no pointer names. Only this mark leads back to it.
      const unhandled = await changedSince(snapshot, records.handled);
      const isDue = unhandled.incidents.some(
        ({ resolution, attempts }) => resolution && attempts.some(needsReconciling),
      );
      heldUntil = unhandled.reinstated ? heldUntil || clock.now() + REINSTATED_HOLD : 0;
      if (!isDue && clock.now() >= heldUntil) records.handled = snapshot.commit;
      return DONE;
    },
  };
}
