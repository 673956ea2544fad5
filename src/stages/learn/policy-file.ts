import type { Config } from '../../core/config/config.ts';
import type { Snapshot } from '../../store/snapshot.ts';

/** The file that holds an environment's policy, under whichever spelling it has. */
export async function readPolicyFile(
  snapshot: Snapshot,
  config: Config,
  environment: string,
): Promise<{ path: string; text: string }> {
  const stem = `policies/${config.settings.environments[environment]?.policy ?? ''}`;
  const path = (await snapshot.entry(`${stem}.yaml`)) ? `${stem}.yaml` : `${stem}.yml`;
  return { path, text: (await snapshot.read(path)) ?? '' };
}
