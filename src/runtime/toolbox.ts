import type { Time } from '../core/base/time.ts';
import type { Config } from '../core/config/config.ts';
import { edgesOf } from '../core/config/graph.ts';
import { renderQuery, serviceOf, servicesSelecting } from '../core/config/services.ts';
import { manifestsOf } from '../core/edit/manifests/source.ts';
import type { BaselineReader } from '../core/evidence/baseline.ts';
import { toolsOver, type Tools } from '../core/evidence/observe.ts';
import type { Readers, ToolConfig } from '../core/evidence/readers.ts';
import type { Incident } from '../core/incident/fold.ts';
import { firingOn } from '../core/incident/status.ts';
import type { JournalReader } from '../core/journal/reader.ts';
import type { ClusterReader } from '../core/kinds/cluster-reader.ts';
import type { Clock } from '../ports/clock.ts';
import type { ManifestReader } from '../ports/manifest-reader.ts';
import type { McpClient } from '../ports/mcp.ts';
import type { Telemetry } from '../ports/telemetry.ts';
import { readCommits, readSource } from '../store/manifests.ts';
import { readClosedIncidents, readTrackRecord } from '../store/past-incidents.ts';
import { searchRunbooks } from '../store/runbooks.ts';
import type { Snapshot } from '../store/snapshot.ts';
import { readValues } from './metric-values.ts';

export interface Sources {
  cluster: ClusterReader;
  /** Left out where none is kept. */
  journal?: JournalReader;
  baselines?: BaselineReader;
  telemetry: Telemetry;
  manifests: ManifestReader;
  clock: Clock;
  mcp?: McpClient;
  /** Raised when Pullcord is stopping. */
  stop?: AbortSignal;
}

interface Scope {
  environment: string;
  /** Holds the past incidents and the runbooks. */
  snapshot: Snapshot;
  /** The environment's open incidents, which say what is firing. */
  incidents: Incident[];
  /** When the incident began, if that is known. */
  since?: Time;
}

function toolConfigOf(config: Config, environment: string): ToolConfig {
  const { redact, mcpServers, environments } = config.settings;
  return {
    redact,
    mcpServers,
    namespaces: environments[environment]?.namespaces,
    edges: () => edgesOf(config),
    serviceName: (workload) => serviceOf(config, workload).name,
    manifestPath: (workload) => manifestsOf(config, environment, serviceOf(config, workload).name),
    query(name, workload) {
      const query = config.queries.find((each) => each.name === name);
      return query && { ...query, promql: renderQuery(query, serviceOf(config, workload)) };
    },
    componentsSelecting: (ref, workload) => servicesSelecting(config, ref, workload),
  };
}

/** The evidence tools, over a live cluster and the operations repository. */
export function openToolbox(
  { cluster, journal, baselines, telemetry, manifests, clock, mcp, stop }: Sources,
  config: Config,
  { since, ...scope }: Scope,
): Tools {
  const history = { ...scope, config };
  const readers: Readers = {
    config: toolConfigOf(config, scope.environment),
    cluster,
    journal,
    baselines,
    metrics: (promql, until, span) => readValues(telemetry, promql, until, span),
    manifests: {
      files: (where) => readSource(manifests, where),
      commits: (where, from, cut) => readCommits(manifests, where, from, cut),
    },
    records: {
      firingOn: (workload) => scope.incidents.flatMap((incident) => firingOn(incident, workload)),
      closedIncidents: (workload, cut) =>
        readClosedIncidents(history, serviceOf(config, workload), clock.now(), cut),
      runsOf: (workload, action, present) =>
        readTrackRecord(history, serviceOf(config, workload), action, clock.now(), present),
      searchRunbooks: (search, cut) =>
        searchRunbooks(scope.snapshot, search, config.settings.redact, cut),
    },
    mcp: mcp && ((server, tool, input) => mcp.call(server, tool, input, stop)),
  };
  return toolsOver(readers, clock, since);
}
