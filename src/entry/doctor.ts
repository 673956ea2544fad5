import { rm } from 'node:fs/promises';
import { connectAccess } from '../adapters/kubernetes/access.ts';
import { connectCluster } from '../adapters/kubernetes/cluster.ts';
import { addressVariable } from '../adapters/notify/http.ts';
import { systemClock as clock } from '../adapters/system/clock.ts';
import { scratchIn } from '../adapters/system/state-folder.ts';
import { setting } from '../adapters/system/variables.ts';
import { unpushedPaths } from '../adapters/system/working-folder.ts';
import { checkLinks } from '../commands/doctor/doctor.ts';
import type { Workspace } from '../ports/forge-definition.ts';
import type { Finding } from '../present/findings.ts';
import { connectEnvironment } from './environment.ts';
import { forgeOf } from './forges.ts';
import { mcpFrom, modelsFrom } from './models.ts';
import { readOnlyManifests } from './read-only.ts';

export async function doctor(workspace: Workspace, environment?: string): Promise<Finding[]> {
  const { dir } = workspace;
  // Its own clone, since a clone has one writer and `pullcord run` may be using the other.
  const scratch = await scratchIn(workspace, 'doctor');
  try {
    const forge = await forgeOf(workspace).forDoctor(workspace, scratch);
    return await checkLinks(
      {
        folder: { dir, unpushedPaths: () => unpushedPaths(dir) },
        forge,
        manifests: readOnlyManifests(forge.manifests),
        connect: (name, settings) => ({
          permissions: () => connectAccess({ context: settings.context }),
          cluster: () => connectCluster({ context: settings.context }),
          telemetry: connectEnvironment(name, () => Promise.resolve(settings)).telemetry,
        }),
        routeAddress: (route) => ({
          variable: addressVariable(route),
          address: setting(addressVariable(route)),
        }),
        models: modelsFrom(setting),
        mcp: mcpFrom(setting),
        clock,
      },
      environment,
    );
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
