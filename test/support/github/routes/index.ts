import { signingRoutes } from '../signing.ts';
import { accountRoutes } from './accounts.ts';
import { appRoutes } from './apps.ts';
import { gitRoutes } from './git.ts';
import { issueRoutes } from './issues.ts';
import { pullRoutes } from './pulls.ts';
import { rulesetRoutes } from './rulesets.ts';
import { statusRoutes } from './statuses.ts';

/**
 * Handlers by OpenAPI operation id; the description supplies each one's method and path. `needs`
 * is 'nothing', 'jwt', or the rights that `authorize` takes. `status` defaults to 200.
 */
export const routes = {
  ...accountRoutes,
  ...appRoutes,
  ...gitRoutes,
  ...issueRoutes,
  ...pullRoutes,
  ...rulesetRoutes,
  ...signingRoutes,
  ...statusRoutes,
};
