import { connectAccess } from '../adapters/kubernetes/access.ts';
import { connectCluster } from '../adapters/kubernetes/cluster.ts';
import { addressVariable } from '../adapters/notify/http.ts';
import { systemClock as clock } from '../adapters/system/clock.ts';
import { withScratch } from '../adapters/system/state-folder.ts';
import { setting } from '../adapters/system/variables.ts';
import { unpushedPaths } from '../adapters/system/working-folder.ts';
import { checkLinks } from '../commands/doctor/doctor.ts';
import type { Workspace } from '../ports/forge-definition.ts';
import type { Finding } from '../present/findings.ts';
import { connectEnvironment } from './environment.ts';
import { forgeOf } from './forges.ts';
import { mcpFrom, modelsFrom } from './models.ts';
import { readOnlyManifests } from './read-only.ts';

export function doctor(workspace: Workspace, environment?: string): Promise<Finding[]> {
  // Its own clone, since a clone has one writer and `pullcord run` may be using the other.
  return withScratch(workspace.state, 'doctor', async (scratch) => {
    const forge = await forgeOf(workspace).forDoctor(workspace, scratch);
    return checkLinks(environment, {
      folder: { dir: workspace.dir, unpushedPaths: () => unpushedPaths(workspace.dir) },
      forge,
      manifests: readOnlyManifests(forge.manifests),
      permissions: connectAccess,
      cluster: connectCluster,
      telemetry: (name, settings) =>
        connectEnvironment(name, () => Promise.resolve(settings)).telemetry,
      addressVariable,
      setting,
      models: modelsFrom(setting),
      mcp: mcpFrom(setting),
      clock,
    });
  });
}
