import type { Path } from '../../base/path.ts';
import type { Duration } from '../../base/time.ts';

/** Where in a repository a service's manifests are. */
export interface Location {
  path: string;
  /** For Helm: where in the values each thing is set. */
  keys?: Record<string, Path | undefined>;
}

/** An entry of the catalog's `manifests`. */
export interface Source extends Location {
  service: string;
  environment?: string;
  repository?: string;
  branch?: string;
  syncWithin: Duration;
}

export function manifestsOf(
  { manifests }: { manifests: Source[] },
  environment: string,
  service: string,
): Source | undefined {
  return manifests.find(
    (source) => source.service === service && (source.environment ?? environment) === environment,
  );
}
