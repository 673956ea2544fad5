import type { WorkloadKind } from '../api/v1/refs.ts';
import type { Action, FailureClass, Query } from './catalog.ts';
import type { ListedEdge, Tie } from './edges.ts';
import type { ManifestSource } from './manifests.ts';
import type { KillSwitch, Policy } from './policy.ts';
import type { Settings } from './settings.ts';

/** A Backstage Component, cut down to what Pullcord uses. */
export interface DeclaredService {
  name: string;
  tier?: string;
  /** As `spec.owner` has it, such as `group:default/payments`. */
  owner?: string;
  /** What is left out matches any kind, or any namespace. */
  workload: { name: string; kind?: WorkloadKind; namespace?: string };
  /** What Backstage finds its workloads by. Policy goes by `workload` alone. */
  labels?: Record<string, string>;
  /** Names of the services and resources that it calls. They need not be declared themselves. */
  dependsOn: string[];
}

/** What `catalogs/` says of the services. It can be read with no settings or policy beside it. */
export interface ServiceCatalog {
  services: DeclaredService[];
  edges: ListedEdge[];
  ties: Tie[];
  manifests: ManifestSource[];
}

/** The rules of an operations repository at one commit. Every reference in it resolves. */
export interface Config extends ServiceCatalog {
  settings: Settings;
  actions: Action[];
  failureClasses: FailureClass[];
  queries: Query[];
  /** By the name of the environment that each governs. */
  policies: Map<string, Policy>;
  killSwitch: KillSwitch;
}

export interface Problem {
  file: string;
  line: number;
  message: string;
  fix: string;
}

export interface ServiceMention extends Pick<Problem, 'file' | 'line'> {
  name: string;
  /** Where that line holds. */
  environments: string[];
}

/** What is wrong, or may be, with rules that load all the same. */
export interface Doubts {
  /** The files prove these. `validate` refuses them, and so does the check on a change that adds one. */
  mistakes: Problem[];
  warnings: Problem[];
  /** Any workload is a service, so only a cluster can tell whether these exist. */
  undeclared: ServiceMention[];
}

/** `waiting` says what the files would allow, but for having skipped review. */
export type LoadedConfig =
  | { ok: true; config: Config; doubts?: Doubts; waiting?: string[] }
  | { ok: false; problems: Problem[] };

export function doubtsOf(rules: LoadedConfig | undefined): Doubts {
  return (rules?.ok ? rules.doubts : undefined) ?? { mistakes: [], warnings: [], undeclared: [] };
}
