import type { View } from '../../store/store.ts';

/** The file that holds the environment's policy, under whichever spelling it has. */
export async function readPolicyFile(view: View): Promise<{ path: string; text: string }> {
  const stem = `policies/${(await view.rules()).settings.policy}`;
  const path = (await view.snapshot.entry(`${stem}.yaml`)) ? `${stem}.yaml` : `${stem}.yml`;
  return { path, text: (await view.snapshot.read(path)) ?? '' };
}
