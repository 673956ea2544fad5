import { UNSET, type NotedChange, type NotedField } from '../../api/v1/change.ts';
import { count, truncate } from '../../base/text.ts';
import { formatTime } from '../../base/time.ts';
import { describeRef } from '../../kinds/objects.ts';
import { REDACTED } from '../../redact/secret-values.ts';

// Plain text, which whoever shows it still has to escape.

export function whenOf({ at, notBefore }: Pick<NotedChange, 'at' | 'notBefore'>): string {
  const [earliest, latest] = [formatTime(notBefore ?? at), formatTime(at)];
  return earliest === latest ? `at ${latest}` : `between ${earliest} and ${latest}`;
}

/** Two long values are cut so that where they part is still in sight. */
export function cutPair(from: string, to: string, most: number): [string, string] {
  let shared = 0;
  while (shared < from.length && from[shared] === to[shared]) shared++;
  const isHidden = Math.max(from.length, to.length) > most && shared > most / 2 && from !== to;
  const cut = (text: string): string =>
    truncate(
      isHidden ? `…${text.slice(shared - most / 4).replace(/^[\udc00-\udfff]/, '')}` : text,
      most,
    );
  return [cut(from), cut(to)];
}

export function describeNotedField({ field, ...values }: NotedField): string {
  const [from, to] = cutPair(values.from, values.to, 100);
  if (to === UNSET) return `${field} was removed`;
  if (from === UNSET) return `${field} was ${to === REDACTED ? 'set' : `set to ${to}`}`;
  return from === to ? `${field} changed` : `${field} went from ${from} to ${to}`;
}

/** Such as `ConfigMap shop/flags was edited by helm`. */
export function whoDidWhat({ target, action, by, restart }: NotedChange): string {
  const author = by === undefined ? '' : ` by ${truncate(by, 60)}`;
  return `${describeRef(target)} was ${restart ? 'restarted' : action}${author}`;
}

/** What became of `field`, or else of the first field. A creation or a deletion says it all. */
export function whatChanged(change: NotedChange, field?: string): string | undefined {
  const { action, fields, more = 0 } = change;
  const named = fields.find((each) => each.field === field);
  const shown = action === 'edited' ? (named ?? fields[0]) : action === 'created' && named;
  if (!shown) return undefined;
  const others = action === 'edited' ? fields.filter((each) => each !== shown) : [];
  const [only] = others;
  if (!only) return describeNotedField(shown);
  const left = others.length + more;
  const rest = left > 1 ? `with ${count(left, 'other field')}` : `and ${describeNotedField(only)}`;
  return `${describeNotedField(shown)}, ${rest}`;
}

/** Such as `ConfigMap shop/flags was edited by helm: data.MODE went from a to b`. */
export function describeChange(change: NotedChange, field?: string): string {
  const what = whatChanged(change, field);
  return what === undefined ? whoDidWhat(change) : `${whoDidWhat(change)}: ${what}`;
}
