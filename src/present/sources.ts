import { truncate } from '../core/base/text.ts';
import { formatTime } from '../core/base/time.ts';
import type { Drop } from '../core/detect/drops.ts';
import type { SourceHealth } from '../core/detect/health.ts';
import { sentence, type Style } from './style.ts';

const WHY_DROPPED: Record<Drop['reason'], string> = {
  heartbeat: 'as heartbeats',
  datasource: 'since Grafana could not evaluate their rules',
  match: 'by the matcher',
  namespace: 'for a namespace that is not watched',
};

/** `steady` leaves out what changes at every look, for a page that is rewritten when its text changes. */
export function describeSource(source: SourceHealth, style: Style, steady = false): string {
  const { name, cursor, lastSuccess, lastError, failing, counts, dropped = [] } = source;
  const moving = !steady || failing;
  const when = lastError && !(steady && failing) ? ` at ${formatTime(lastError.at)}` : '';
  const parts = [
    failing ? 'Failing' : 'Working',
    moving && lastSuccess !== undefined && `Last success at ${formatTime(lastSuccess)}`,
    !steady && cursor !== undefined && `Cursor: ${truncate(cursor, 200)}`,
    lastError && `Last error${when}: ${truncate(lastError.reason, 300)}`,
    ...Object.entries(counts).map(([noun, total]) => `${noun}: ${total}`),
    ...dropped.map(({ reason, matcher = '', total }) =>
      `Dropped ${steady ? 'some' : total} ${WHY_DROPPED[reason]} ${truncate(matcher, 200)}`.trim(),
    ),
  ];
  const text = parts.flatMap((part) => (part ? sentence(part) : [])).join(' ');
  return `${style.code(name)} ${style.text(text)}`;
}
