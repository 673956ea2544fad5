import type { Config } from '../../core/config/config.ts';
import type { Policy } from '../../core/config/policy.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { phaseOf, type Incident } from '../../core/incident/fold.ts';
import { onsetOf } from '../../core/incident/problem.ts';
import { firing } from '../../core/incident/status.ts';
import { nextDiagnosis, withoutDuplicate } from '../../core/reason/attempts.ts';
import { isNews, openDecline, repeats } from '../../core/reason/second-look.ts';
import type { PullFinder } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Models } from '../../ports/model.ts';
import type { Context } from '../../runtime/context.ts';
import { DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import { eachIncident, type Stage } from '../../runtime/stage.ts';
import { openToolbox, type Sources } from '../../runtime/toolbox.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { findDeepestCause, recordDiagnosis } from './diagnose.ts';
import { openAdviser } from './model/adviser.ts';
import { recheck } from './recheck.ts';
import { secondLooks } from './second-look.ts';

type Ports = Context & { forge: PullFinder; sources: Sources; state: LocalState; models?: Models };

type Adviser = ReturnType<typeof openAdviser>;

interface Begun {
  snapshot: Snapshot;
  policy: Policy;
  incident: Incident;
  round: { tools: Tools; config: Config; open: Incident[] };
}

/** What a step works from, unless the rules are being judged or the incident is gone. */
async function begin(context: Ports, path: string): Promise<Begun | undefined> {
  const { environment, store, sources } = context;
  const view = store.latest;
  const { snapshot } = view;
  if (!(await context.rulesSettled(snapshot))) return undefined;
  const { config, policy } = await view.rules();
  const incident = await view.incident(path);
  if (!incident) return undefined;
  const open = await view.openIncidents();
  const since = onsetOf(firing(incident));
  const tools = openToolbox(sources, config, { environment, snapshot, incidents: open, since });
  return { snapshot, policy, incident, round: { tools, config, open } };
}

/** Diagnoses an incident when one is due, and takes back a proposal that is out of date. */
function reason(context: Ports, adviser: Adviser | undefined): Controller {
  const { clock } = context;
  return {
    name: 'reason',
    concurrency: 32,
    async step(path) {
      const begun = await begin(context, path);
      if (!begun) return DONE;
      const { snapshot, policy, incident, round } = begun;
      const { config } = round;

      const attempt = incident.attempts.find((found) => phaseOf(found) === 'proposed');
      if (attempt) return recheck(context, { snapshot, policy, incident, attempt, ...round });

      const due = nextDiagnosis(incident, config, clock.now());
      if (!due || due.at > clock.now()) return waitUntil(due?.at ?? Infinity);
      const advice = adviser?.(incident, snapshot, config);
      const found = await findDeepestCause(incident, { ...due, ...round, advice });
      const standing = due.request ? undefined : openDecline(incident, clock.now());
      if (!standing || !repeats(found, standing))
        await recordDiagnosis(context, snapshot, incident, found);
      return DONE;
    },
  };
}

/** The built-in reasoner goes first, so that a look which finds nothing new costs only reads. */
async function lookAgain(
  context: Ports,
  adviser: Adviser | undefined,
  path: string,
): Promise<void> {
  const begun = await begin(context, path);
  const at = context.clock.now();
  if (!begun || !openDecline(begun.incident, at)) return;
  const { snapshot, incident, round } = begun;
  const plain = await findDeepestCause(incident, { ...round, at });
  if (!isNews(withoutDuplicate(plain, incident, round.open), incident)) return;
  const advice = adviser?.(incident, snapshot, round.config);
  const found = advice ? await findDeepestCause(incident, { ...round, at, advice }) : plain;
  await recordDiagnosis(context, snapshot, incident, found);
}

export const stage: Stage<Ports> = {
  description: 'Gathers evidence, ranks causes, and picks an action from the catalog or declines.',
  controllers(ports) {
    const { sources, models } = ports;
    const adviser = models && openAdviser({ ...ports, ...sources, models });
    const controller = reason(ports, adviser);
    return [
      { controller, wakeOn: { incidents: eachIncident } },
      secondLooks(ports, controller, (path) => lookAgain(ports, adviser, path)),
    ];
  },
};
