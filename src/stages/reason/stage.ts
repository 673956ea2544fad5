import type { PullFinder } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Models } from '../../ports/model.ts';
import type { Context } from '../../runtime/context.ts';
import { eachIncident, type Stage } from '../../runtime/stage.ts';
import type { Sources } from '../../runtime/toolbox.ts';
import { openAdviser } from './model/adviser.ts';
import { reason } from './reason.ts';

type Ports = Context & { forge: PullFinder; sources: Sources; state: LocalState; models?: Models };

export const stage: Stage<Ports> = {
  description: 'Gathers evidence, ranks causes, and picks an action from the catalog or declines.',
  controllers(ports) {
    const { sources, models } = ports;
    const adviser = models && openAdviser({ ...ports, ...sources, models });
    return [{ controller: reason(ports, sources, adviser), wakeOn: { incidents: eachIncident } }];
  },
};
