import type { Duration } from '../../core/base/time.ts';
import type { Board, Forge } from '../../ports/forge.ts';
import type { Context } from '../../runtime/context.ts';
import { eachIncident, type Stage } from '../../runtime/stage.ts';
import type { Sources } from '../../runtime/toolbox.ts';
import { obeyComments } from './comments.ts';
import { fileAlerts } from './filing/intake.ts';
import { repeatedEnds } from './filing/repeated-ends.ts';
import { resolveIncidents } from './resolve.ts';
import { runSources, type SourceRunnerPorts } from './source.ts';

interface DetectPorts extends Context, SourceRunnerPorts {
  sources: Sources;
  forge: Forge | (Forge & Board);
  pollInterval: Duration;
}

export const stage: Stage<DetectPorts> = {
  description: "Records alerts and other signals, people's commands, and recovery.",
  controllers(ports) {
    const { forge, sources, pollInterval } = ports;
    const ends = repeatedEnds(ports);
    return [
      // Every process drains its own spool.
      {
        controller: fileAlerts(ports, sources, ends),
        wakeOn: { alerts: true, rules: true },
        everywhere: true,
      },
      { controller: ends.watcher, wakeOn: { commit: true }, everywhere: true },
      // On a standby it stops the sources.
      { controller: runSources(ports), wakeOn: { rules: true, resync: true }, everywhere: true },
      { controller: resolveIncidents(ports, sources), wakeOn: { incidents: eachIncident } },
      {
        controller: 'findIssue' in forge ? obeyComments(ports, forge, pollInterval) : undefined,
        wakeOn: { start: true, resync: true, forge: true },
      },
    ];
  },
};
