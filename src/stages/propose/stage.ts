import type { Board, Forge } from '../../ports/forge.ts';
import type { Context } from '../../runtime/context.ts';
import type { Health } from '../../runtime/health.ts';
import type { Outbox } from '../../runtime/outbox.ts';
import { eachIncident, type Stage, type Subscription } from '../../runtime/stage.ts';
import { pullsByIncident } from '../../store/find.ts';
import { updateDashboard } from './dashboard.ts';
import { postNotices } from './notices.ts';
import { proposePulls } from './pulls.ts';
import { proposeRestores } from './restore.ts';

interface ProposePorts extends Context {
  forge: Forge | (Forge & Board);
  outbox: Outbox;
  health: Health;
  problems: () => string[];
}

const BY_INCIDENT: Subscription['wakeOn'] = {
  incidents: eachIncident,
  pullsChanged: ({ open, active }) => [
    // An incident may have closed, just before a restart, with its pull request still open.
    ...[...pullsByIncident(open).keys()].filter(Boolean),
    ...eachIncident(active),
  ],
};

const ANY_CHANGE: Subscription['wakeOn'] = { commit: true, resync: true, pullsChanged: true };

export const stage: Stage<ProposePorts> = {
  description: 'Keeps pull requests, the dashboard and notices true to the records.',
  controllers(ports) {
    const { forge, outbox } = ports;
    return [
      { controller: proposePulls(ports, forge), wakeOn: BY_INCIDENT },
      { controller: postNotices(ports, forge, outbox), wakeOn: BY_INCIDENT },
      {
        controller: 'findIssue' in forge ? updateDashboard(ports, forge) : undefined,
        wakeOn: ANY_CHANGE,
      },
      { controller: proposeRestores(ports, forge), wakeOn: ANY_CHANGE },
    ];
  },
};
