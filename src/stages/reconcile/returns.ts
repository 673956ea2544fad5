import { incidentPathOf } from '../../core/api/v1/paths.ts';
import { setbackFolder } from '../../core/govern/grants.ts';
import { phaseOf } from '../../core/incident/fold.ts';
import { returnedAt } from '../../core/predict/track-record.ts';
import { firingsIn } from '../../core/predict/verdict.ts';
import { returnMessage } from '../../present/story.ts';
import type { Context } from '../../runtime/context.ts';
import { DONE, type Controller } from '../../runtime/queue.ts';
import { activeIncidents } from '../../runtime/watch.ts';
import { readableIncidents } from '../../store/find.ts';

/** Notes a setback for each fix whose trouble came back, since the track record forgets it in time. */
export function watchReturns({ environment, records }: Context): Controller {
  return {
    name: 'returns',
    concurrency: 1,
    async step() {
      const snapshot = records.latest;
      const fixes = (await snapshot.claims())
        .filter((claim) => claim.environment === environment && claim.result === 'fixed')
        .flatMap(({ attempt }) => incidentPathOf(attempt) ?? []);
      if (fixes.length === 0) return DONE;
      const active = await activeIncidents(records, snapshot);
      const firings = firingsIn(
        active.filter(({ opening }) => opening.environment === environment),
      );

      for (const incident of await readableIncidents(snapshot, new Set(fixes))) {
        for (const attempt of incident.attempts) {
          const { execution, outcome } = attempt;
          // Until its undo is recorded, nobody can say whether the fix was still in place.
          if (!execution || outcome?.result !== 'fixed' || phaseOf(attempt) === 'to-undo') continue;
          const at = returnedAt(attempt, firings);
          const path = `${setbackFolder(execution.proposal)}/${at ?? ''}`;
          if (at === undefined || (await snapshot.entry(path))) continue;
          const draft = {
            message: returnMessage(incident, execution),
            files: { [path]: `${attempt.path}\n` },
          };
          await records.write('routine', async (newest) =>
            (await newest.entry(path)) ? [] : [draft],
          );
        }
      }
      return DONE;
    },
  };
}
