import { eachIncident, type Stage } from '../../runtime/stage.ts';
import type { ReconcilerPorts } from './context.ts';
import { watchKillSwitch } from './kill-switch.ts';
import { closeLatePulls } from './late-pulls.ts';
import { reconcile } from './reconcile.ts';
import { watchReturns } from './record.ts';

export const stage: Stage<ReconcilerPorts> = {
  description: 'Runs exactly what was merged, measures the result, and undoes it.',
  controllers: (ports) => [
    { controller: reconcile(ports), wakeOn: { incidents: eachIncident } },
    { controller: watchKillSwitch(ports), wakeOn: { rules: true, resync: true } },
    { controller: closeLatePulls(ports), wakeOn: { rules: true, resync: true } },
    { controller: watchReturns(ports), wakeOn: { incidents: true, rules: true, resync: true } },
  ],
};
