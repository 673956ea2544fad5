import { z } from 'zod';
import type { Diagnosis } from '../api/v1/diagnosis.ts';
import type { Outcome } from '../api/v1/execution.ts';
import { Instant } from '../api/v1/fields.ts';
import type { Signal } from '../api/v1/incident.ts';
import type { Unit } from '../api/v1/observation.ts';
import type { Run } from '../api/v1/prediction.ts';
import type { WorkloadKind, WorkloadRef } from '../api/v1/refs.ts';
import type { Duration, Time } from '../base/time.ts';
import type { Texts } from '../edit/manifests/apply.ts';
import type { Source } from '../edit/manifests/source.ts';
import type { JournalReader } from '../journal/reader.ts';
import type { ClusterReader } from '../kinds/cluster-reader.ts';
import type { Workload } from '../kinds/objects.ts';
import type { MetricKind } from '../metrics/bounds.ts';
import type { BaselineReader } from './baseline.ts';

/** Called when some of what there was to read is left out. */
export type Cut = () => void;

export type ManifestPath = Pick<Source, 'repository' | 'branch' | 'path'>;

export const Commit = z.strictObject({
  id: z.string(),
  at: Instant,
  message: z.string(),
  files: z.array(z.string()),
});
export type Commit = z.infer<typeof Commit>;

export interface PastIncident {
  id: string;
  opening: { at: Time };
  signals: Signal[];
  attempts: { diagnosis?: Diagnosis; outcome?: Outcome }[];
}

export const Runbook = z.strictObject({ path: z.string(), title: z.string(), excerpt: z.string() });
export type Runbook = z.infer<typeof Runbook>;

export type McpAllowList = Record<string, { readOnlyTools: string[] }>;

/** What the config says, for one environment. */
export interface ToolConfig {
  /** The user's own patterns to redact. */
  redact: string[];
  /** The namespaces that are watched. Left out, all are. */
  namespaces?: string[];
  mcpServers: McpAllowList;
  edges(): { from: string; to: string }[];
  serviceName(workload: WorkloadRef): string;
  manifestPath(workload: WorkloadRef): ManifestPath | undefined;
  /** With the workload filled in. */
  query(
    name: string,
    workload: WorkloadRef,
  ): { promql: string; unit: Unit; signal?: MetricKind } | undefined;
  /** The Components whose Backstage labels select a workload that no service names. */
  componentsSelecting(
    ref: WorkloadRef,
    workload: Workload,
  ): { name: string; workload: { name: string; kind?: WorkloadKind } }[];
}

/** All that a tool can reach. Nothing in it can write. */
export interface Readers {
  config: ToolConfig;
  cluster: ClusterReader;
  /** Left out where none is kept, as on a machine that does not run Pullcord. */
  journal?: JournalReader;
  /** Left out where no journal is kept. */
  baselines?: BaselineReader;
  /** A query's last `points` values, up to `until`. `null` is a gap. */
  metrics(
    promql: string,
    until: Time,
    span: { points: number; step: Duration },
  ): Promise<(number | null)[]>;
  manifests: {
    files(where: ManifestPath): Promise<Texts>;
    /** Newest first. */
    commits(where: ManifestPath, from: Time, cut: Cut): Promise<Commit[]>;
  };
  records: {
    firingOn(workload: WorkloadRef): Signal[];
    closedIncidents(workload: WorkloadRef, cut: Cut): Promise<PastIncident[]>;
    runsOf(
      workload: WorkloadRef,
      action: string,
      present?: { cause: string; beganAt: Time },
    ): Promise<Run[]>;
    searchRunbooks(search: string, cut: Cut): Promise<Runbook[]>;
  };
  mcp?: (server: string, tool: string, input: Record<string, unknown>) => Promise<string>;
}
