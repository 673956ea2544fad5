import { MINUTE, type Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import type { Policy } from '../../core/config/policy.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { servicesOf } from '../../core/incident/cascade.ts';
import type { Findings } from '../../core/incident/cause.ts';
import { phaseOf, type Incident } from '../../core/incident/fold.ts';
import { mutedUntil, wouldBeHeld } from '../../core/incident/mute.ts';
import { onsetOf } from '../../core/incident/problem.ts';
import { firing } from '../../core/incident/status.ts';
import {
  isNews,
  isOvertaken,
  newSymptoms,
  nextDiagnosis,
  supersedes,
  watchedAttempt,
  type Due,
} from '../../core/reason/attempts.ts';
import { awaitedUntil } from '../../core/reason/taking-effect.ts';
import type { PullFinder } from '../../ports/forge.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Models } from '../../ports/model.ts';
import type { Context } from '../../runtime/context.ts';
import { DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import { eachIncident, type Stage } from '../../runtime/stage.ts';
import { openToolbox, type Sources } from '../../runtime/toolbox.ts';
import { readClosedIncidents } from '../../store/past-incidents.ts';
import { droppedMerge } from '../../store/proposals.ts';
import type { Snapshot } from '../../store/snapshot.ts';
import { findDeepestCause, MAX_VIEWS, recordDiagnosis } from './diagnose.ts';
import { openAdviser } from './model/adviser.ts';
import { recheck } from './recheck.ts';
import { secondLooks } from './second-look.ts';

type Ports = Context & { forge: PullFinder; sources: Sources; state: LocalState; models?: Models };

type Adviser = ReturnType<typeof openAdviser>;

/** A diagnosis that is due and muted is made this often, in case the cause has become another. */
const WHILE_MUTED = MINUTE;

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

/** A cause can outlast its incident, and come back under the name of any service that it harms. */
async function closedBefore({ environment, clock }: Ports, begun: Begun): Promise<Incident[]> {
  const { snapshot, incident, round } = begun;
  const scope = { environment, snapshot, config: round.config, incidents: round.open };
  const closed = servicesOf([incident.opening, ...incident.signals])
    .slice(0, MAX_VIEWS)
    .map((service) => readClosedIncidents(scope, service, clock.now(), () => undefined));
  return (await Promise.all(closed)).flat();
}

/**
 * Diagnoses an incident, and records that if it is `due` or is news. The built-in reasoner goes first,
 * so that a look which finds nothing new costs only reads. It gives a time if it is too soon to say.
 */
async function look(
  context: Ports,
  adviser: Adviser | undefined,
  begun: Begun,
  due?: Due,
): Promise<Time | undefined> {
  const { snapshot, incident } = begun;
  const { config } = begun.round;
  const now = context.clock.now();
  const round = { ...begun.round, ...due, at: now, closed: await closedBefore(context, begun) };
  const advice = adviser?.(incident, snapshot, config);
  const advised = (): Promise<Findings> => findDeepestCause(incident, { ...round, advice });
  const record = async (found: Findings): Promise<undefined> => {
    await recordDiagnosis(context, snapshot, incident, found, round);
  };
  if (due?.request) return record(await advised());
  // If it has just been silenced, that record wakes this again.
  if (!(await context.quietSettled(incident))) return undefined;

  const plain = await findDeepestCause(incident, round);
  if (wouldBeHeld(incident, plain)) return due && now + WHILE_MUTED;
  const muted = mutedUntil(incident, plain);
  if (muted > now) return due ? Math.min(muted, now + WHILE_MUTED) : muted;
  const awaited = awaitedUntil(plain, incident, config, now);
  if (awaited !== undefined) return awaited;

  const attempt = incident.attempts.find((found) => phaseOf(found) === 'proposed');
  if (attempt?.diagnosis) {
    if (!supersedes(plain, attempt.diagnosis, incident)) return undefined;
    const ending = { result: 'stale', reason: 'a later change is now the likelier cause' } as const;
    const dropped = await droppedMerge(context, attempt);
    await context.store.endUnmerged({ incident, attempt }, dropped ?? ending);
    return undefined;
  }
  // A model may make something of a new symptom, where the built-in reasoner does not.
  const isForModel = advice !== undefined && newSymptoms(incident).length > 0;
  if (!due && !isForModel && !isNews(plain, incident)) return undefined;
  return record(advice ? await advised() : plain);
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
      const attempt = incident.attempts.find((found) => phaseOf(found) === 'proposed');
      if (attempt) return recheck(context, { snapshot, policy, incident, attempt, ...round });

      const due = nextDiagnosis(incident, round.config, clock.now());
      if (!due || due.at > clock.now()) return waitUntil(due?.at ?? Infinity);
      return waitUntil((await look(context, adviser, begun, due)) ?? Infinity);
    },
  };
}

async function lookAgain(
  context: Ports,
  adviser: Adviser | undefined,
  path: string,
): Promise<Time | undefined> {
  const begun = await begin(context, path);
  if (!begun) return undefined;
  const { incident, round } = begun;
  const isWatched = watchedAttempt(incident, round.config) && !isOvertaken(incident, round.open);
  return isWatched ? look(context, adviser, begun) : undefined;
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
