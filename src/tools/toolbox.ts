import type { ToolArguments } from '../core/api/v1/observation.ts';
import { slug } from '../core/api/v1/paths.ts';
import { same } from '../core/base/json.ts';
import { MINUTE, type Time } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { edgesOf } from '../core/config/graph.ts';
import type { ManifestSource } from '../core/config/manifests.ts';
import { renderQuery, serviceOf } from '../core/config/services.ts';
import { manifestsOf } from '../core/edit/manifests/source.ts';
import type { Incident } from '../core/incident/fold.ts';
import { firingOn } from '../core/incident/status.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import type { ObjectRef } from '../core/kinds/objects.ts';
import { usualOf } from '../core/reason/anomaly.ts';
import { LEAD } from '../core/reason/logs.ts';
import { maskOwn } from '../core/redact/own-patterns.ts';
import type { Clock } from '../ports/clock.ts';
import type { ManifestReader } from '../ports/manifest-reader.ts';
import type { McpClient } from '../ports/mcp.ts';
import type { Telemetry } from '../ports/telemetry.ts';
import type { Snapshot } from '../store/snapshot.ts';
import { readCommits, readConfigEdits } from './changes.ts';
import { readEvents, readOneField, readRollouts, readWorkload } from './cluster.ts';
import { declaredAs } from './declared.ts';
import { readHistory } from './history.ts';
import { readImpact } from './impact.ts';
import { readLogs } from './logs.ts';
import { planChanges } from './manifests.ts';
import { mcpBackend } from './mcp.ts';
import { readValues } from './query.ts';
import { searchRunbooks } from './runbooks.ts';
import { namesToSpare } from './secret-references.ts';
import { toolsFrom, type Backends, type Tools } from './tools.ts';
import { readTrackRecord } from './track.ts';

export interface Sources {
  cluster: ClusterReader;
  telemetry: Telemetry;
  manifests: ManifestReader;
  clock: Clock;
  mcp?: McpClient;
  /** Raised when Pullcord is stopping. */
  stop?: AbortSignal;
}

export interface Scope {
  environment: string;
  /** Holds the past incidents and the runbooks. */
  snapshot: Snapshot;
  /** The environment's open incidents, which say what is firing. */
  incidents: Incident[];
  /** When the trouble began, if that is known. Logs and golden signals are compared across it. */
  since?: Time;
}

const CHART = { points: 30, step: MINUTE };
/** The six hours that a golden signal is compared with. */
const PAST = { points: 72, step: 5 * MINUTE };

function backendsOver(
  { cluster, telemetry, manifests, clock, mcp, stop }: Sources,
  config: Config,
  { environment, snapshot, incidents, since = clock.now() }: Scope,
): Backends {
  const { redact } = config.settings;
  const object = ({ kind, namespace, name }: ObjectRef): string =>
    `${namespace && `-n ${namespace} `}${kind.toLowerCase()}/${name}`;
  const refOf = ({ kind, namespace, name }: ToolArguments): ToolArguments => ({
    kind,
    namespace,
    name,
  });
  const nameOf = (args: ToolArguments): string => serviceOf(config, refOf(args)).name;
  const sourceOf = (args: ToolArguments): ManifestSource | undefined =>
    manifestsOf(config, environment, nameOf(args));
  const queryOf = (args: ToolArguments): Config['queries'][number] | undefined =>
    config.queries.find(({ name }) => name === args.query);
  const promqlOf = (args: ToolArguments): string => {
    const query = queryOf(args);
    return query ? renderQuery(query, serviceOf(config, refOf(args))) : '';
  };
  return {
    alerts: {
      query: () => 'pullcord status',
      run: (args) => {
        const about = incidents.flatMap((incident) => firingOn(incident, args));
        const alerts = about.map(({ name, summary, confidence, startedAt }) => ({
          name,
          summary,
          confidence,
          startedAt,
        }));
        // One for each name: fifty pods with the same alert would crowd out a different one.
        return Promise.resolve(
          alerts.filter(
            (alert, index) => alerts.findIndex(({ name }) => name === alert.name) === index,
          ),
        );
      },
    },
    workload: {
      query: (args) => `kubectl describe ${object(args)}`,
      async run(args) {
        const state = await readWorkload(cluster, args, clock.now());
        return state && { ...state, declaredAs: await declaredAs(cluster, config, refOf(args)) };
      },
    },
    rollouts: {
      query: (args) => `kubectl rollout history ${object(args)}`,
      run: (args) => readRollouts(cluster, args),
    },
    field: {
      query: ({ field }) => `kubectl get -o yaml ${field ? object(field.object) : ''}`,
      run: async ({ field }) => field && readOneField(cluster, field, redact),
    },
    manifests: {
      query: ({ plan }) => `git show ${plan?.branch ?? 'HEAD'}:${plan?.path ?? ''}`,
      async run({ plan }) {
        const planned = plan && (await planChanges(manifests, plan, config.settings.redact));
        return !planned || 'cannot' in planned || same(maskOwn(planned, redact), planned)
          ? planned
          : { cannot: 'the lines to change match a pattern that the settings redact' };
      },
    },
    impact: {
      query: ({ namespace }) => `kubectl get poddisruptionbudgets,resourcequotas -n ${namespace}`,
      run: (args) => readImpact(cluster, { config, environment }, args),
    },
    track: {
      query: (args) => `pullcord audit --service ${nameOf(args)}`,
      run: (args) =>
        readTrackRecord(
          { snapshot, config, environment, incidents },
          serviceOf(config, refOf(args)),
          args.action ?? '',
          clock.now(),
        ),
    },
    events: {
      query: ({ namespace }) => `kubectl events -n ${namespace} --types=Warning`,
      run: (args) => readEvents(cluster, args, clock.now()),
    },
    query: {
      query: promqlOf,
      async run(args) {
        const query = queryOf(args);
        if (!query) throw new Error(`the catalog has no query ${args.query ?? ''}`);
        const values = await readValues(telemetry, promqlOf(args), clock.now(), CHART);
        if (values.every((value) => value === null)) return undefined;
        const { unit, signal } = query;
        const past = signal ? await readValues(telemetry, promqlOf(args), since - LEAD, PAST) : [];
        return { unit, step: CHART.step, values, signal, usual: usualOf(past) };
      },
    },
    logs: {
      query: (args) => `kubectl logs --all-containers --timestamps ${object(args)}`,
      run: (args, cut) => readLogs(cluster, args, { since, now: clock.now(), redact }, cut),
    },
    config: {
      query: ({ namespace }) =>
        `kubectl get configmaps -n ${namespace} -o yaml --show-managed-fields`,
      run: (args, cut) => readConfigEdits(cluster, args, since, cut),
    },
    commits: {
      query: (args) => `git log --first-parent --name-only -- ${sourceOf(args)?.path ?? ''}`.trim(),
      async run(args, cut) {
        const source = sourceOf(args);
        return source && readCommits(manifests, source, since, cut);
      },
    },
    graph: {
      query: (args) => `pullcord graph ${nameOf(args)}`,
      run(args) {
        const [name, edges] = [nameOf(args), edgesOf(config)];
        return Promise.resolve({
          calls: edges.filter(({ from }) => from === name).map(({ to }) => to),
          calledBy: edges.filter(({ to }) => to === name).map(({ from }) => from),
        });
      },
    },
    history: {
      query: (args) => `git log --oneline -- 'incidents/*/${slug(nameOf(args))}-*'`,
      run: (args, cut) =>
        readHistory(snapshot, environment, serviceOf(config, refOf(args)), clock.now(), cut),
    },
    mcp: mcpBackend({ mcp, stop }, config.settings),
    runbooks: {
      query: () => 'ls runbooks',
      run: ({ search = '' }, cut) => searchRunbooks(snapshot, search, redact, cut),
    },
  };
}

/** The tools, over a live cluster and the operations repository. */
export function openToolbox(sources: Sources, config: Config, scope: Scope): Tools {
  return toolsFrom(
    backendsOver(sources, config, scope),
    sources.clock,
    config.settings.redact,
    ({ kind, namespace, name }, found) =>
      namesToSpare(sources.cluster, { kind, namespace, name }, found),
  );
}
