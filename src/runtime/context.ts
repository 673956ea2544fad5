import { UserError } from '../core/base/errors.ts';
import type { Config } from '../core/config/config.ts';
import type { Policy } from '../core/config/policy.ts';
import type { Environment } from '../core/config/settings.ts';
import type { Clock } from '../ports/clock.ts';
import type { Log } from '../ports/log.ts';
import type { Records } from '../store/records.ts';
import type { Snapshot } from '../store/snapshot.ts';
import type { Store } from '../store/store.ts';
import type { Controller } from './queue.ts';
import type { Notify } from './stage.ts';

/** What every stage is given. */
export interface Context {
  environment: string;
  records: Records;
  store: Store;
  clock: Clock;
  log: Log;
  notify: Notify;
  /** Adds one key of a controller to the queue. */
  wake: (controller: Controller, key?: string) => void;
  /** False for the moment in which a change of rules is being judged. Nothing new starts then. */
  rulesSettled: (snapshot: Snapshot) => Promise<boolean>;
}

/** The rules for an environment. While they are not valid, whatever needs them stalls. */
export async function rulesFor(
  snapshot: Snapshot,
  environment: string,
): Promise<{ config: Config; policy: Policy; settings: Environment }> {
  const rules = await snapshot.rules();
  if (!rules.ok) {
    const [{ file, line, message } = { file: '', line: 0, message: '' }] = rules.problems;
    throw new UserError(
      `The config on the default branch is not valid (${file}:${line}: ${message}). Run pullcord validate.`,
    );
  }
  const policy = rules.config.policies.get(environment);
  const settings = rules.config.settings.environments[environment];
  if (!policy || !settings) throw new UserError(`pullcord.yaml has no environment ${environment}.`);
  return { config: rules.config, policy, settings };
}
