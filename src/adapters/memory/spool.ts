import { isMoreSevere, type Severity } from '../../core/base/severity.ts';
import type { Report } from '../../core/detect/intake.ts';
import { highestSeverityIn, unpack } from '../../core/detect/notification.ts';
import type { Batch, Spool } from '../../ports/spool.ts';

/** For simulations, where it stands for a disk: it outlives the processes that are given it. */
export function memorySpool(): Spool {
  const held = new Map<string, { reports: Report[]; severity: Severity }>();
  let sequence = 0;
  return {
    append(items) {
      held.set(String(++sequence), {
        reports: items.flatMap(unpack),
        severity: highestSeverityIn(items),
      });
      return Promise.resolve();
    },
    oldest(alerts, least = 'info') {
      const batches: Batch[] = [];
      let [room, ahead] = [alerts, false];
      for (const [id, { reports, severity }] of held) {
        if (room <= 0) break;
        ahead ||= isMoreSevere(least, severity);
        if (isMoreSevere(least, severity)) continue;
        batches.push({ id, reports, ahead });
        room -= reports.length;
      }
      return Promise.resolve(batches);
    },
    demote(id, severity) {
      const batch = held.get(id);
      if (batch) batch.severity = severity;
      return Promise.resolve();
    },
    remove(ids) {
      for (const id of ids) held.delete(id);
      return Promise.resolve();
    },
    backlog() {
      const reports = [...held.values()].flatMap((batch) => batch.reports);
      const since = reports.reduce((at, { receivedAt }) => Math.min(at, receivedAt), Infinity);
      return Promise.resolve({
        alerts: reports.length,
        since: reports.length > 0 ? since : undefined,
        severities: [...new Set([...held.values()].map(({ severity }) => severity))],
        damaged: 0,
      });
    },
  };
}
