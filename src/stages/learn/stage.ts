import { isGrantBranch } from '../../core/govern/grants.ts';
import { eachIncident, type Stage } from '../../runtime/stage.ts';
import { learn, recallWins, refreshOffers } from './learn.ts';

export const stage: Stage = {
  description: 'Suggests runbooks and policy from the fixes that worked.',
  controllers(context) {
    const learner = learn(context);
    return [
      { controller: learner, wakeOn: { incidents: eachIncident } },
      { controller: recallWins(context, learner), wakeOn: { rules: true, resync: true } },
      {
        controller: refreshOffers(context),
        wakeOn: {
          pulls: ({ open }) =>
            open
              .filter(({ own, branch }) => own && isGrantBranch(branch, context.environment))
              .map(({ branch }) => branch),
        },
      },
    ];
  },
};
