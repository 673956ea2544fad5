import { MINUTE } from '../base/time.ts';
import type { ServiceView } from '../evidence/definition.ts';
import type { LogPattern } from '../evidence/log-patterns.ts';
import { resultOf } from './investigation.ts';

/** What fell silent this long before the alert, or before a person asked, is over. */
const OVER = 15 * MINUTE;

/** What the log has said lately and had not said before, the most telling first. */
export function freshPatterns(view: ServiceView): LogPattern[] {
  return (resultOf(view, 'logs')?.data.patterns ?? []).filter(({ age }) => age !== 'old');
}

/** Fresh errors. One line alone is everyday noise, unless a crash followed it. */
export function freshErrors(view: ServiceView): LogPattern[] {
  const since = (view.alertedAt ?? resultOf(view, 'logs')?.at ?? 0) - OVER;
  return freshPatterns(view).filter(
    ({ trouble, count, crashed, lastAt }) => trouble && (crashed ?? (count > 1 && lastAt >= since)),
  );
}
