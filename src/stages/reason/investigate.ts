import type { ServiceRef, Signal } from '../../core/api/v1/incident.ts';
import type { Observation } from '../../core/api/v1/observation.ts';
import { uniqueBy } from '../../core/base/lists.ts';
import { scopeOf } from '../../core/config/catalog.ts';
import type { Config } from '../../core/config/config.ts';
import { dependenciesOf, edgesOf } from '../../core/config/graph.ts';
import { isWatched, locate, serviceOf } from '../../core/config/services.ts';
import { manifestsOf } from '../../core/edit/manifests/source.ts';
import type { ServiceView, Tool } from '../../core/evidence/definition.ts';
import { TOOLS, type Call } from '../../core/evidence/list.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { findCall } from '../../core/evidence/results.ts';
import { PASSED_ON, readingsOf } from '../../core/reason/anomaly.ts';
import { blamesItsCallers, complaintsOf } from '../../core/reason/complaints.ts';
import { resultOf, viewOf, type Investigation } from '../../core/reason/investigation.ts';
import { hasOwnFault } from '../../core/reason/symptoms.ts';
import { isFailing } from '../../core/reason/trace.ts';
import type { Tried } from '../../core/reason/tried.ts';
import type { Parameters } from '../../core/verbs/fields.ts';

export interface Question {
  environment: string;
  service: ServiceRef;
  /** The signals that are firing, if any are. */
  signals: Signal[];
  /** Actions that have run already. */
  tried?: Tried[];
  guilty?: ServiceView['guilty'];
  endedAlerts?: ServiceView['endedAlerts'];
  /** Set when a person names the action. */
  asked?: { action: string; parameters: Parameters };
}

// These keep a record small on a large graph.
/** The nearest dependencies, which are always glanced at. Beyond them, only failing services are followed. */
const NEAREST = 8;
/** Limit: A diagnosis looks at this many services, following calls from the one that alerted. */
const MAX_SUSPECTS = 40;
/** Limit: A diagnosis reads the changes, events and logs of this many services. */
const MAX_EXAMINED = 8;
/** Limit: Where errors name further services, a diagnosis reads those of this many in all. */
const MAX_WITH_NAMED = 12;

/** The queries that a failure class looks at, or that an action for this service is judged by. */
function queriesFor(service: ServiceRef, config: Config): string[] {
  const signs = config.failureClasses.flatMap(({ requires, supports, predicts, against, unless }) =>
    [requires, supports, predicts, against, unless].flat(),
  );
  const criteria = config.actions
    .filter((action) => scopeOf(action).services?.includes(service.name) ?? true)
    .map(({ success }) => success);
  return [...new Set([...signs, ...criteria].flatMap(({ query }) => query ?? []))];
}

function routineCalls(calledFor: Tool['calledFor'], { workload }: ServiceRef): Call[] {
  return TOOLS.filter((tool) => tool.calledFor === calledFor).map(
    ({ name }) => ({ tool: name, args: workload }) as Call,
  );
}

function queryCalls(names: string[], { workload }: ServiceRef): Call[] {
  return names.map((query) => ({ tool: 'query', args: { ...workload, query } }));
}

/** Enough to tell whether a service is failing. */
function glanceAt(service: ServiceRef, { queries }: Config): Call[] {
  const golden = queries.filter(({ signal }) => signal).map(({ name }) => name);
  return [...routineCalls('each-suspect', service), ...queryCalls(golden, service)];
}

/** Enough to tell why. */
function examine(service: ServiceRef, environment: string, config: Config): Call[] {
  const inGit = manifestsOf(config, environment, service.name) !== undefined;
  return [
    ...routineCalls('failing-suspects', service).filter(({ tool }) => inGit || tool !== 'commits'),
    ...queryCalls(queriesFor(service, config), service),
  ];
}

/** Makes the calls that have not been made, and gives their observations. */
export function callMissing(
  tools: Tools,
  known: Observation[],
  calls: Call[],
): Promise<Observation[]> {
  const missing = calls.filter(({ tool, args }) => !findCall(known, tool, args));
  return Promise.all(missing.map(({ tool, args }) => tools.call(tool, args)));
}

/** Where what a service logged points: to what its errors name, or to callers at fault. */
function namedBy(service: ServiceRef, investigation: Investigation): ServiceRef[] {
  const { config } = investigation;
  const view = viewOf(investigation, service);
  const standIn = resultOf(view, 'workload')?.data.standIn;
  const callers = edgesOf(config).filter(({ to }) => to === service.name);
  return [
    ...(standIn ? [serviceOf(config, standIn)] : []),
    ...complaintsOf(view, config).flatMap(({ to }) => to),
    ...(blamesItsCallers(view) ? callers : []).flatMap(
      ({ from }) => locate(config, from, service.workload.namespace) ?? [],
    ),
  ];
}

/** Where its log points nowhere, the fault may be in anything that it calls and that no signal clears. */
function unclearedBelow(service: ServiceRef, investigation: Investigation): ServiceRef[] {
  const { config, suspects } = investigation;
  const view = viewOf(investigation, service);
  if (hasOwnFault(view) || complaintsOf(view, config).length > 0) return [];
  const called = edgesOf(config).flatMap(({ from, to }) => (from === service.name ? to : []));
  return suspects.filter(
    (suspect) =>
      called.includes(suspect.name) &&
      readingsOf(viewOf(investigation, suspect), PASSED_ON).length === 0,
  );
}

/** Looks at the service that alerted, and follows the failure through what it calls. */
export async function investigate(
  tools: Tools,
  { environment, service, signals, guilty, endedAlerts }: Question,
  config: Config,
): Promise<Investigation> {
  const [suspects, observations]: [ServiceRef[], Observation[]] = [[], []];
  const investigation = {
    config,
    environment,
    signals,
    guilty,
    endedAlerts,
    suspects,
    observations,
  };
  const make = async (calls: Call[]): Promise<void> => {
    observations.push(...(await callMissing(tools, observations, calls)));
  };
  const edges = edgesOf(config);
  const located = (names: string[]): ServiceRef[] =>
    names.flatMap((name) => locate(config, name, service.workload.namespace) ?? []);
  const notIn = (known: ServiceRef[], some: ServiceRef[]): ServiceRef[] =>
    uniqueBy(some, ({ name }) => name)
      .filter(({ workload }) => isWatched(config, environment, workload.namespace))
      .filter(({ name }) => !known.some((other) => other.name === name));
  const needsExamining = (suspect: ServiceRef): boolean =>
    suspect === service || isFailing(viewOf(investigation, suspect));

  /** Makes them suspects, and what they call for as long as that is failing. */
  async function suspect(first: ServiceRef[], isWorthFollowing = needsExamining): Promise<void> {
    for (let next = first; next.length > 0;) {
      suspects.push(...next);
      await make(next.flatMap((each) => glanceAt(each, config)));
      const failing = next.filter(isWorthFollowing).map(({ name }) => name);
      const called = edges.filter(({ from }) => failing.includes(from)).map(({ to }) => to);
      next = notIn(suspects, located(called)).slice(0, Math.max(0, MAX_SUSPECTS - suspects.length));
    }
  }
  const nearest = located(dependenciesOf(edges, service.name).map((reached) => reached.service));
  await suspect([service, ...notIn([service], nearest).slice(0, NEAREST)]);

  // Those furthest along are where the fault may start, and a caller's log says if it is felt.
  const unwell = suspects.filter(needsExamining).reverse();
  const callers = suspects.filter(({ name }) =>
    edges.some(({ from, to }) => from === name && unwell.some((found) => found.name === to)),
  );
  const examined: ServiceRef[] = [];
  let next = [...new Set([service, ...unwell, ...callers])].slice(0, MAX_EXAMINED);
  while (next.length > 0) {
    examined.push(...next);
    const added = notIn(suspects, next);
    await suspect(added, (each) => added.includes(each) || needsExamining(each));
    await make(next.flatMap((each) => examine(each, environment, config)));
    const leads = (find: typeof namedBy, most: number): ServiceRef[] =>
      notIn(
        examined,
        examined.flatMap((each) => find(each, investigation)),
      ).slice(0, Math.max(0, most - examined.length));
    const named = leads(namedBy, MAX_WITH_NAMED);
    next = named.length > 0 ? named : leads(unclearedBelow, MAX_EXAMINED);
  }

  const search = [...new Set(signals.map(({ name }) => name))].slice(0, 3).join(' ');
  await make([
    ...routineCalls('alerting-service', service),
    ...(search ? [{ tool: 'runbooks', args: { ...service.workload, search } } as const] : []),
  ]);
  return investigation;
}

/** Runs a pure function, making each call that it says it needs, until it needs no more. */
export async function withNeeds<T extends object>(
  tools: Tools,
  known: Observation[],
  attempt: (observations: Observation[]) => T & { needs?: Call },
): Promise<[T, Observation[]]> {
  for (const observations = [...known]; ;) {
    const result = attempt(observations);
    if (!result.needs) return [result, observations];
    observations.push(await tools.call(result.needs.tool, result.needs.args));
  }
}
