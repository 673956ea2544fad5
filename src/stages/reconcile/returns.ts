import { phaseOf } from '../../core/incident/fold.ts';
import { returnedAt } from '../../core/predict/track-record.ts';
import { firingsIn } from '../../core/predict/verdict.ts';
import { returnMessage } from '../../present/commit-messages.ts';
import type { Context } from '../../runtime/context.ts';
import { DONE, type Controller } from '../../runtime/queue.ts';
import type { NewCommit } from '../../store/records.ts';
import type { View } from '../../store/store.ts';
import { setbackFile } from '../../store/writes.ts';

/** Records a setback for each fix whose alerts came back, since the track record forgets it in time. */
export function watchReturns({ store }: Context): Controller {
  return {
    name: 'returns',
    concurrency: 1,
    async step() {
      const view = store.latest;
      const fixed = await view.recentlyFixed();
      if (fixed.length === 0) return DONE;
      const firings = firingsIn(await store.activeIncidents(view));

      for (const incident of await view.readableIncidents(fixed)) {
        for (const attempt of incident.attempts) {
          const { execution, outcome } = attempt;
          // Until its undo is recorded, nobody can say whether the fix was still in place.
          if (!execution || outcome?.result !== 'fixed' || phaseOf(attempt) === 'to-undo') continue;
          const at = returnedAt(attempt, firings);
          if (at === undefined) continue;
          const plan = async ({ snapshot }: View): Promise<NewCommit[]> => {
            const files = await setbackFile(snapshot, execution.proposal, attempt, at);
            return files ? [{ message: returnMessage(incident, execution), files }] : [];
          };
          if ((await plan(view)).length > 0) await store.write('routine', plan);
        }
      }
      return DONE;
    },
  };
}
