import type { ManifestReader } from '../ports/manifest-reader.ts';
import type { ManifestWriter } from '../ports/manifest-writer.ts';
import type { Sources } from '../runtime/toolbox.ts';

export function readOnlyManifests(manifests: ManifestWriter): ManifestReader {
  return {
    async read(where) {
      const { repository } = await manifests.open(where);
      const commit = await repository.fetch(repository.main);
      if (commit === undefined)
        throw new Error(`the manifest repository has no ${repository.main}`);
      return { git: repository, commit };
    },
  };
}

/** What the stages and commands that may not write are given. */
export function readOnlySources(
  ports: Omit<Sources, 'manifests'> & { manifests: ManifestWriter },
): Sources {
  const { cluster, journal, baselines, manifests, telemetry, clock, mcp, stop } = ports;
  return {
    ...{ journal, baselines, telemetry, clock, mcp, stop },
    cluster: {
      get: (ref) => cluster.get(ref),
      list: (...args) => cluster.list(...args),
      logs: (request) => cluster.logs(request),
    },
    manifests: readOnlyManifests(manifests),
  };
}
