import type { ServiceRef, Signal } from '../../core/api/v1/incident.ts';
import { findObservation, type Call, type Observation } from '../../core/api/v1/observation.ts';
import type { Config } from '../../core/config/config.ts';
import { dependenciesOf, edgesOf } from '../../core/config/graph.ts';
import { isWatched, locate } from '../../core/config/services.ts';
import { manifestsOf } from '../../core/edit/manifests/source.ts';
import { isFailing } from '../../core/reason/blame.ts';
import { sceneOf, type Investigation } from '../../core/reason/scene.ts';
import type { Tools } from '../../tools/tools.ts';

export interface Trouble {
  environment: string;
  service: ServiceRef;
  /** The signals that are firing, if any are. */
  signals: Signal[];
}

// These keep a record small on a large graph.
/** The nearest dependencies, which are always glanced at. Beyond them, only failing services are followed. */
const NEAREST = 8;
const MAX_SUSPECTS = 40;
const MAX_EXAMINED = 8;

/** The queries that a failure class looks at, or that an action for this service is judged by. */
function queriesFor(service: ServiceRef, config: Config): string[] {
  const signs = config.failureClasses.flatMap(({ requires, supports, predicts, against, unless }) =>
    [requires, supports, predicts, against, unless].flat(),
  );
  const criteria = config.actions
    .filter(({ target = service.name }) => target === service.name)
    .map(({ success }) => success);
  return [...new Set([...signs, ...criteria].flatMap(({ query }) => query ?? []))];
}

/** Enough to tell whether a service is failing. */
function glanceAt({ workload }: ServiceRef, config: Config): Call[] {
  return [
    { tool: 'alerts', args: workload },
    { tool: 'workload', args: workload },
    ...config.queries
      .filter(({ signal }) => signal)
      .map(({ name }): Call => ({ tool: 'query', args: { ...workload, query: name } })),
  ];
}

/** Enough to tell why. */
function examine(service: ServiceRef, environment: string, config: Config): Call[] {
  const { workload, name } = service;
  const tools = ['rollouts', 'config', 'events', 'logs'] as const;
  return [
    ...tools.map((tool) => ({ tool, args: workload })),
    ...(manifestsOf(config, environment, name)
      ? [{ tool: 'commits', args: workload } as const]
      : []),
    ...queriesFor(service, config).map((query): Call => ({
      tool: 'query',
      args: { ...workload, query },
    })),
  ];
}

/** Looks at the service that alerted, and follows what it depends on for as long as that is failing. */
export async function investigate(
  tools: Tools,
  { environment, service, signals }: Trouble,
  config: Config,
): Promise<Investigation> {
  const investigation: Investigation = { environment, signals, suspects: [], observations: [] };
  const { suspects, observations } = investigation;
  const make = async (calls: Call[]): Promise<void> => {
    const fresh = calls.filter(({ tool, args }) => !findObservation(observations, tool, args));
    observations.push(
      ...(await Promise.all(fresh.map(({ tool, args }) => tools.call(tool, args)))),
    );
  };
  const edges = edgesOf(config);
  const located = (names: string[]): ServiceRef[] =>
    [...new Set(names)]
      .flatMap((name) => locate(config, name, service.workload.namespace) ?? [])
      .filter(({ workload }) => isWatched(config, environment, workload.namespace))
      .filter(
        ({ name }) => name !== service.name && !suspects.some((known) => known.name === name),
      );
  const isTroubled = (suspect: ServiceRef): boolean =>
    suspect === service || isFailing(sceneOf(investigation, suspect));

  const nearest = located(dependenciesOf(edges, service.name).map((reached) => reached.service));
  for (let next = [service, ...nearest.slice(0, NEAREST)]; next.length > 0;) {
    suspects.push(...next);
    await make(next.flatMap((suspect) => glanceAt(suspect, config)));
    const failing = next.filter(isTroubled).map(({ name }) => name);
    const called = edges.filter(({ from }) => failing.includes(from)).map(({ to }) => to);
    next = located(called).slice(0, MAX_SUSPECTS - suspects.length);
  }

  // Those furthest along are where the trouble may start, and a caller's log says if it is felt.
  const troubled = suspects.filter(isTroubled).reverse();
  const callers = suspects.filter(({ name }) =>
    edges.some(({ from, to }) => from === name && troubled.some((found) => found.name === to)),
  );
  const examined = [...new Set([service, ...troubled, ...callers])].slice(0, MAX_EXAMINED);
  const search = [...new Set(signals.map(({ name }) => name))].slice(0, 3).join(' ');
  await make([
    ...examined.flatMap((suspect) => examine(suspect, environment, config)),
    { tool: 'history', args: service.workload },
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
