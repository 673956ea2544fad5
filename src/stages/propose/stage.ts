import { incidentPathOfBranch } from '../../core/api/v1/paths.ts';
import type { Key } from '../../runtime/context.ts';
import { controller, DONE } from '../../runtime/queue.ts';
import { eachIncident, type Stage, type Subscription } from '../../runtime/stage.ts';
import { updateDashboard } from './dashboard.ts';
import { postNotices } from './notices.ts';
import { proposePulls } from './pulls.ts';
import { proposeRestores } from './restore.ts';

const BY_INCIDENT: Subscription['wakeOn'] = {
  incidents: eachIncident,
  // An incident may have closed, just before a restart, with its pull request still open.
  pullsChanged: ({ open }) =>
    open.filter(({ own }) => own).flatMap(({ branch }) => incidentPathOfBranch(branch) ?? []),
};

const ANY_CHANGE: Subscription['wakeOn'] = { commit: true, resync: true, pullsChanged: true };

export const stage: Stage = {
  description: 'Keeps pull requests, the dashboard and notices true to the records.',
  controllers(context) {
    const { store, board, outbox, wake } = context;
    const proposers = [proposePulls(context), postNotices(context)];
    // A pull request that has closed may leave room for any other incident's.
    const everyProposal = controller('proposals', async () => {
      for (const key of eachIncident(await store.activeIncidents()))
        for (const proposer of proposers) wake(proposer, key);
      return DONE;
    });
    const takeOver = (): Key[] => {
      outbox.takeOver();
      return [];
    };
    return [
      ...proposers.map((proposer) => ({ controller: proposer, wakeOn: BY_INCIDENT })),
      { controller: everyProposal, wakeOn: { pullsChanged: true, resync: takeOver } },
      { controller: board && updateDashboard(context, board), wakeOn: ANY_CHANGE },
      { controller: proposeRestores(context), wakeOn: ANY_CHANGE },
    ];
  },
};
