import type { Severity } from '../../core/base/severity.ts';
import { SECOND } from '../../core/base/time.ts';
import type { RawNotification, Report } from '../../core/detect/intake.ts';
import { alertsIn, highestSeverityIn } from '../../core/detect/notification.ts';
import type { Clock } from '../../ports/clock.ts';
import { debounce } from '../../runtime/spool/debounce.ts';
import { groupCommit } from '../../runtime/spool/group-commit.ts';
import type { SpoolOnDisk } from '../../runtime/spool/spool.ts';
import type { AlertOptions } from './alert-endpoint.ts';

/** Filing waits for a pause in a burst, so that it neither slows the senders nor spends a push on each. */
const FILING = { quiet: 100, most: 3 * SECOND };

/** About the size of a report as JSON. */
const REPORT_BYTES = 500;

/** Requests share a spool file until it has about this many bytes. */
const ONE_FILE = {
  most: 4 * 1024 * 1024,
  sizeOf: (items: (Report | RawNotification)[]): number =>
    items.reduce((sum, item) => sum + ('body' in item ? item.body.length : REPORT_BYTES), 0),
};

function forEachSeverity<T>(make: (severity: Severity) => T): Record<Severity, T> {
  return { critical: make('critical'), warning: make('warning'), info: make('info') };
}

/**
 * Writes alerts to the spool, and turns them away while there is still room to file the rest. Each
 * severity has its own writer, so that none waits behind another's writes or for its pause.
 */
export function spoolWriter(
  spool: SpoolOnDisk,
  clock: Clock,
  on: { taken: (alerts: number) => void; arrived: () => void },
): Pick<AlertOptions, 'spool' | 'onAlerts'> {
  const writers = forEachSeverity((severity) =>
    groupCommit(ONE_FILE, async (items) => {
      await spool.checkRoom(alertsIn(items), severity);
      await spool.append(items);
      on.taken(alertsIn(items));
    }),
  );
  const pauses = forEachSeverity(() => debounce(clock, FILING, on.arrived));
  return {
    spool: { append: (items) => writers[highestSeverityIn(items)](items) },
    onAlerts: (severity) => pauses[severity](),
  };
}
