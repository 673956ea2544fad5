import type { Report } from '../../core/detect/intake.ts';
import { newsIn } from '../../core/detect/news.ts';
import { firing } from '../../core/incident/status.ts';
import type { LocalState } from '../../ports/local-state.ts';
import type { Spool } from '../../ports/spool.ts';
import type { Context } from '../../runtime/context.ts';

const STATE = 'repeated-ends';
const MAX_KEPT = 500;

export interface RepeatedEnds {
  keep(ends: Report[]): Promise<void>;
  /** Those that have become news. */
  due(): Promise<Report[]>;
  /** Puts those back in the spool. */
  refile(): Promise<void>;
}

/**
 * An end that was already recorded is no news. But another replica may still hold a "firing" that it
 * heard before this one, and once that is filed, only this end can close it.
 */
export function repeatedEnds(
  { environment, records }: Context,
  spool: Spool,
  state: LocalState,
): RepeatedEnds {
  let kept: Report[] | undefined;
  const load = async (): Promise<Report[]> =>
    (kept ??= ((await state.load(STATE)) as Report[] | undefined) ?? []);

  async function save(ends: Report[]): Promise<void> {
    const latest = new Map(ends.map((end) => [end.signal.fingerprint, end]));
    const next = [...latest.values()].slice(-MAX_KEPT);
    await state.save(STATE, next);
    kept = next;
  }

  async function due(): Promise<Report[]> {
    const ends = new Map((await load()).map((end) => [end.signal.fingerprint, end]));
    if (ends.size === 0) return [];
    return (await records.latest.open()).incidents
      .filter(({ opening, recovery }) => opening.environment === environment && !recovery)
      .flatMap(firing)
      .flatMap((signal) => {
        const end = ends.get(signal.fingerprint);
        return end && newsIn(end, { ...signal, recordedAt: 0 }) ? end : [];
      });
  }

  return {
    due,
    async keep(ends) {
      if (ends.length > 0) await save([...(await load()), ...ends]);
    },
    async refile() {
      const ends = await due();
      if (ends.length === 0) return;
      await spool.append(ends);
      await save((await load()).filter((end) => !ends.includes(end)));
    },
  };
}
