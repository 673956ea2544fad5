import type { ModelUse, Usage } from '../core/api/v1/usage.ts';
import { present } from '../core/base/lists.ts';
import { truncate } from '../core/base/text.ts';
import { formatDuration } from '../core/base/time.ts';
import { count } from '../core/metrics/measure.ts';
import type { Style } from './style.ts';

export function describeUsage({ steps, time, tokens }: Usage): string {
  return `${count(steps, 'request')}, ${tokens.toLocaleString('en')} tokens, ${formatDuration(time)}`;
}

/** Lines for a list: what the model cost, and what came of it if that was not a cause. */
export function modelLines(use: ModelUse | undefined, style: Style): string[] {
  if (!use) return [];
  const { name, checkedBy, used, setback, remark } = use;
  const who = `${style.code(name)}${checkedBy ? `, checked by ${style.code(checkedBy)}` : ''}`;
  const cost = used.steps > 0 || setback ? describeUsage(used) : 'its earlier answer, at no cost';
  return present(
    `${who}: ${cost}`,
    setback &&
      `The built-in diagnosis stands (${setback.code}): ${style.code(truncate(setback.reason, 300))}`,
    remark !== undefined && `The model said: ${style.code(truncate(remark, 300))}`,
  );
}
