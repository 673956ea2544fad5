import { isGrantBranch } from '../../core/govern/grants.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Context } from '../../runtime/context.ts';
import { eachIncident, type Stage } from '../../runtime/stage.ts';
import { learn, recallWins } from './learn.ts';
import { refreshOffers } from './offers.ts';

export const stage: Stage<Context & { forge: Forge }> = {
  description: 'Suggests runbooks and policy from the fixes that worked.',
  controllers(ports) {
    const learner = learn(ports, ports.forge);
    return [
      { controller: learner, wakeOn: { incidents: eachIncident } },
      { controller: recallWins(ports, learner), wakeOn: { rules: true, resync: true } },
      {
        controller: refreshOffers(ports, ports.forge),
        wakeOn: {
          pulls: ({ open }) =>
            open
              .filter(({ own, branch }) => own && isGrantBranch(branch, ports.environment))
              .map(({ branch }) => branch),
        },
      },
    ];
  },
};
