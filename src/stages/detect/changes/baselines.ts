import type { WorkloadRef } from '../../../core/api/v1/refs.ts';
import { Budget } from '../../../core/base/budget.ts';
import { MINUTE, SECOND, type Time } from '../../../core/base/time.ts';
import { SAME_CHANGE } from '../../../core/evidence/log-patterns.ts';
import { readBaseline } from '../../../core/evidence/read-baseline.ts';
import { EVERY_NAMESPACE } from '../../../core/kinds/cluster-reader.ts';
import { isWorkload, WORKLOAD_KINDS } from '../../../core/kinds/kinds.ts';
import { describeRef } from '../../../core/kinds/objects.ts';
import type { JournalReader } from '../../../core/journal/reader.ts';
import type { Baselines } from '../../../runtime/baselines.ts';
import { controller, DONE, waitUntil, type Controller } from '../../../runtime/queue.ts';
import type { StageContext } from '../../../runtime/stage.ts';

/** Limit: Each replica takes this many baselines a minute. A reserve is for pods that are about to go. */
const READS = { perMinute: 60, burst: 60, reserve: 20 };
/** Limit: This many services wait for a baseline. A change to a further one gets none. */
const MAX_WAITING = 200;
const MAX_CHANGES = 4;

/** Limit: The slow round takes the baseline of one service in this time, after a first few at once. */
const ROUND_STEP = 20 * SECOND;
const AT_ONCE = 10;
const SHORTEST_ROUND = 15 * MINUTE;

type Moment = { at: Time; from: Time };

export interface BaselineTaker {
  taker: Controller;
  /** Goes slowly through every workload, so that something is known when a read loses its race. */
  round: Controller;
  /** `urgent` says that the change may replace the pods. Says whether there was room. */
  want: (workload: WorkloadRef, change: Moment, urgent?: boolean) => boolean;
}

export function baselineTaker(
  context: StageContext,
  journal: JournalReader,
  baselines: Baselines,
): BaselineTaker {
  const { store, clock, sources } = context;
  const budget = new Budget(READS);
  const waiting = new Map<string, { workload: WorkloadRef; changes: Moment[]; urgent: boolean }>();

  /** With no change, it is a routine one. */
  async function take(workload: WorkloadRef, change?: Moment): Promise<void> {
    const { settings } = (await store.latest.rules()).config;
    const now = clock.now();
    const { at, from } = change ?? { at: now, from: now };
    const reading = { cluster: sources.cluster, now, redact: settings.redact };
    // That there was a change is worth keeping, even with nothing known of the time before it.
    const read = await readBaseline(workload, from, reading).catch(() => ({}));
    await baselines.add(workload, { at, ...(!change && { routine: true }), ...read });
  }

  const taker = controller({ name: 'baselines', concurrency: 8 }, async (key) => {
    const wanted = waiting.get(key);
    const [change] = wanted?.changes ?? [];
    if (!wanted || !change) return DONE;
    const { workload, changes, urgent } = wanted;
    const isTaken = (await baselines.of(workload)).some(
      ({ at, routine }) => !routine && Math.abs(at - change.at) <= SAME_CHANGE,
    );
    if (!isTaken) {
      const turn = budget.take(urgent ? 'urgent' : 'routine', clock.now());
      if (turn !== 'taken') {
        // Its old pods will have gone by then, and the next change's may not have.
        wanted.urgent = false;
        return waitUntil(turn);
      }
    }
    try {
      if (!isTaken) await take(workload, change);
    } finally {
      changes.shift();
      if (changes.length === 0) waiting.delete(key);
    }
    return changes.length > 0 ? waitUntil(clock.now()) : DONE;
  });

  let left: WorkloadRef[] = [];
  let [roundAt, taken] = [-Infinity, 0];
  const round = controller('baseline-round', async () => {
    if (left.length === 0) {
      if (clock.now() < roundAt + SHORTEST_ROUND) return waitUntil(roundAt + SHORTEST_ROUND);
      const { since } = await journal.coverage(EVERY_NAMESPACE);
      if (since === undefined) return waitUntil(clock.now() + SECOND);
      left = (await journal.refs(EVERY_NAMESPACE, WORKLOAD_KINDS)).filter(isWorkload);
      roundAt = clock.now();
    }
    const workload = left.pop();
    const last = workload && (await baselines.of(workload)).findLast(({ routine }) => routine);
    // A restart goes on from where the round had got to.
    if (!workload || (last && last.at > clock.now() - SHORTEST_ROUND))
      return waitUntil(clock.now());
    if (budget.take('info', clock.now()) === 'taken') await take(workload);
    return waitUntil(clock.now() + (++taken < AT_ONCE ? 0 : ROUND_STEP));
  });

  return {
    taker,
    round,
    want(workload, { at, from }, urgent = false) {
      const key = describeRef(workload);
      const wanted = waiting.get(key) ?? { workload, changes: [], urgent };
      if (wanted.changes.some((other) => Math.abs(other.at - at) <= SAME_CHANGE)) return true;
      const room = waiting.has(key)
        ? MAX_CHANGES - wanted.changes.length
        : MAX_WAITING - waiting.size;
      if (room <= 0) return false;
      wanted.changes.push({ at, from });
      wanted.urgent ||= urgent;
      waiting.set(key, wanted);
      context.wake(taker, { key, severity: wanted.urgent ? 'critical' : 'warning' });
      return true;
    },
  };
}
