import { eachIncident, type Stage, type StageContext } from '../../runtime/stage.ts';
import { obeyComments } from './comments.ts';
import { fileAlerts } from './filing/intake.ts';
import { repeatedEnds } from './filing/repeated-ends.ts';
import { resolveIncidents } from './resolve.ts';
import { runSources, type SourceKind } from './source.ts';

export const stage: Stage<StageContext & { sourceKinds: SourceKind[] }> = {
  description: "Records alerts and other signals, people's commands, and recovery.",
  controllers(context) {
    const { board, sourceKinds } = context;
    const ends = repeatedEnds(context);
    return [
      // Every process drains its own spool.
      {
        controller: fileAlerts(context, ends),
        wakeOn: { alerts: true, rules: true },
        everywhere: true,
      },
      { controller: ends.watcher, wakeOn: { commit: true }, everywhere: true },
      // On a standby it stops the sources.
      {
        controller: runSources(context, sourceKinds),
        wakeOn: { rules: true, resync: true },
        everywhere: true,
      },
      { controller: resolveIncidents(context), wakeOn: { incidents: eachIncident } },
      {
        controller: board && obeyComments(context, board),
        wakeOn: { start: true, resync: true, forge: true },
      },
    ];
  },
};
