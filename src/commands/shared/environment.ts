import { UserError } from '../../core/base/errors.ts';
import type { LoadedConfig } from '../../core/config/config.ts';
import { formatProblems } from '../../present/problems.ts';
import type { Snapshot } from '../../store/snapshot.ts';

/** One process serves one environment. With several, it must be told which. */
export function chooseEnvironment(rules: LoadedConfig, requested: string | undefined): string {
  if (!rules.ok) {
    if (requested !== undefined) return requested;
    throw new UserError(
      `The config on the default branch is not valid:\n${formatProblems(rules.problems)}`,
    );
  }
  const names = Object.keys(rules.config.settings.environments);
  const chosen = requested ?? (names.length === 1 ? names[0] : undefined);
  if (chosen === undefined || !names.includes(chosen))
    throw new UserError(`Name an environment with --environment: ${names.join(', ')}.`);
  return chosen;
}

/** Only a running process judges a change of rules, so one may start on what is yet to be judged. */
export async function environmentToRun(
  snapshot: Snapshot,
  requested: string | undefined,
): Promise<string> {
  const rules = await snapshot.rules();
  const isInForce = rules.ok && (requested === undefined || rules.config.policies.has(requested));
  return chooseEnvironment(isInForce ? rules : await snapshot.writtenRules(), requested);
}
