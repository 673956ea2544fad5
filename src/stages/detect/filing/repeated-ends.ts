import { z } from 'zod';
import type { Report } from '../../../core/detect/intake.ts';
import { updateIn } from '../../../core/detect/updates.ts';
import { firing } from '../../../core/incident/status.ts';
import { savedMap } from '../../../runtime/disk/saved.ts';
import { controller, DONE, type Controller } from '../../../runtime/queue.ts';
import type { StageContext } from '../../../runtime/stage.ts';

const MAX_KEPT = 500;

export interface RepeatedEnds {
  keep(ends: Report[]): Promise<void>;
  /** Puts back in the spool those that would now end a signal. */
  refile(): Promise<void>;
  /** Has the spool looked at when there are any. */
  watcher: Controller;
}

/**
 * An end that was already recorded changes nothing. But another replica may still hold a "firing"
 * that it heard before this one, and once that is filed, only this end can close it.
 */
export function repeatedEnds({ store, spool, state, notify }: StageContext): RepeatedEnds {
  const kept = savedMap(state, 'repeated-ends', z.custom<Report>(), MAX_KEPT);

  async function due(): Promise<Report[]> {
    const ends = await kept.load();
    if (ends.size === 0) return [];
    return (await store.latest.watchedIncidents()).flatMap(firing).flatMap((signal) => {
      const end = ends.get(signal.fingerprint);
      return end && updateIn(end, { ...signal, recordedAt: 0 }) ? end : [];
    });
  }

  return {
    async keep(ends) {
      for (const end of ends) kept.entries.set(end.signal.fingerprint, end);
      if (ends.length > 0) await kept.save();
    },
    async refile() {
      const ends = await due();
      if (ends.length === 0) return;
      await spool.append(ends);
      for (const { signal } of ends) kept.entries.delete(signal.fingerprint);
      await kept.save();
    },
    watcher: controller('repeated-ends', async () => {
      if ((await due()).length > 0) notify('alerts');
      return DONE;
    }),
  };
}
