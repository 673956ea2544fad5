import { eachIncident, type Stage, type Subscription } from '../../runtime/stage.ts';
import { pullsByIncident } from '../../store/find.ts';
import { updateDashboard } from './dashboard.ts';
import { postNotices } from './notices.ts';
import { proposePulls } from './pulls.ts';
import { proposeRestores } from './restore.ts';

const BY_INCIDENT: Subscription['wakeOn'] = {
  incidents: eachIncident,
  pullsChanged: ({ open, active }) => [
    // An incident may have closed, just before a restart, with its pull request still open.
    ...[...pullsByIncident(open).keys()].filter(Boolean),
    ...eachIncident(active),
  ],
};

const ANY_CHANGE: Subscription['wakeOn'] = { commit: true, resync: true, pullsChanged: true };

export const stage: Stage = {
  description: 'Keeps pull requests, the dashboard and notices true to the records.',
  controllers: (context) => [
    { controller: proposePulls(context), wakeOn: BY_INCIDENT },
    { controller: postNotices(context), wakeOn: BY_INCIDENT },
    { controller: context.board && updateDashboard(context, context.board), wakeOn: ANY_CHANGE },
    { controller: proposeRestores(context), wakeOn: ANY_CHANGE },
  ],
};
