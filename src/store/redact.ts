import { redactAndCap } from '../core/redact/redact.ts';
import type { Snapshot } from './snapshot.ts';

/** The same, for text on its way to git, the forge or a notice, with the patterns that the rules give. */
export async function redactUnder<T>(snapshot: Snapshot, outside: T): Promise<T> {
  const rules = await snapshot.rules();
  return (await redactAndCap(outside, rules.ok ? rules.config.settings.redact : [])).value;
}
