import { baselinesIn } from '../../runtime/baselines.ts';
import type { Controller } from '../../runtime/queue.ts';
import { eachIncident, type Stage, type StageContext } from '../../runtime/stage.ts';
import { followChanges } from './changes/follow.ts';
import { changesSource } from './changes/source.ts';
import { obeyComments } from './comments.ts';
import { fileAlerts } from './filing/intake.ts';
import { repeatedEnds } from './filing/repeated-ends.ts';
import { resolveIncidents } from './resolve.ts';
import { runSources, type SourceKind } from './source.ts';

export const stage: Stage<StageContext & { sourceKinds: SourceKind[]; quiet: Controller }> = {
  description: "Records alerts and other signals, people's commands, what is quiet, and recovery.",
  controllers(context) {
    const { board, sourceKinds, sources, state } = context;
    const baselines = baselinesIn(state);
    const follower = sources.journal && followChanges(context, sources.journal, baselines);
    // There are none in a process that leaves this stage out.
    const kinds =
      follower && sourceKinds.length > 0
        ? [...sourceKinds, changesSource(context, follower, baselines)]
        : sourceKinds;
    const ends = repeatedEnds(context);
    return [
      // Every process drains its own spool.
      {
        controller: fileAlerts(context, ends),
        wakeOn: { alerts: true, rules: true },
        everywhere: true,
      },
      { controller: ends.watcher, wakeOn: { commit: true }, everywhere: true },
      ...(follower?.subscriptions ?? []),
      // On a standby it stops the sources.
      {
        controller: runSources(context, kinds),
        wakeOn: { rules: true, resync: true },
        everywhere: true,
      },
      { controller: context.quiet, wakeOn: { commit: true, resync: true } },
      { controller: resolveIncidents(context), wakeOn: { incidents: eachIncident } },
      {
        controller: board && obeyComments(context, board),
        wakeOn: { start: true, resync: true, forge: true },
      },
    ];
  },
};
