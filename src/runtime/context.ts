import type { Config } from '../core/config/config.ts';
import type { Policy } from '../core/config/policy.ts';
import type { Environment } from '../core/config/settings.ts';
import { UserError } from '../core/errors.ts';
import { attemptOf, type Attempt, type Incident } from '../core/records/fold.ts';
import type { Clock } from '../ports/clock.ts';
import type { Log } from '../ports/log.ts';
import type { Priority } from './budget.ts';
import type { Draft, Records } from './records.ts';
import type { Snapshot } from './snapshot.ts';

/** What every stage is given. */
export interface Context {
  environment: string;
  records: Records;
  clock: Clock;
  log: Log;
  /** Has the forge looked at again now, rather than at the next poll. */
  onForgeChange: () => void;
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

/** Writes about an attempt as it is at the push, which may not be how the caller last saw it. */
export function writeAttempt(
  records: Records,
  priority: Priority,
  seen: { incident: Incident; attempt: Attempt },
  plan: (attempt: Attempt, incident: Incident, snapshot: Snapshot) => Draft[] | Promise<Draft[]>,
): Promise<boolean> {
  return records.write(priority, async (snapshot) => {
    const incident = await snapshot.incident(seen.incident.path);
    const attempt = attemptOf(incident, seen.attempt.number);
    return incident && attempt ? plan(attempt, incident, snapshot) : [];
  });
}
