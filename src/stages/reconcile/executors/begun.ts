import type { Outcome } from '../../../core/api/v1/execution.ts';
import { messageOf, Refusal, Throttled } from '../../../core/base/errors.ts';
import { SECOND, type Duration } from '../../../core/base/time.ts';
import type { Direction } from '../../../core/edit/stamp.ts';
import { failedStep } from '../../../core/reconcile/progress.ts';
import type { WriteResult } from '../../../core/reconcile/state.ts';
import { UNDO_REFUSED, WRITTEN, type Executor, type StepContext } from './executor.ts';
import { settled, type Stamped, type Stamper } from './stamped.ts';

/** How long past its time limit another replica's call gets to stamp its end. */
const GRACE = 15 * SECOND;

export interface Call {
  /** As in " in cart-0". */
  where?: string;
  /** Gives why it failed, if it did. After any error but a refusal, it may have happened. */
  make(dryRun: boolean): Promise<string | undefined>;
}

/** A step whose stamp cannot go in the same request. */
interface Unstampable {
  /** As in "its command". */
  name(direction: Direction): string;
  timeout: Duration;
  /** The call to make, or why there can be none. */
  prepare(stamped: Stamped, direction: Direction): Promise<Call | string>;
  /** Whether the cluster shows that the call was made, where it can. */
  shows?(direction: Direction): Promise<boolean>;
}

/**
 * The step is stamped as begun, and only the call that wrote that stamp makes it. One that is
 * begun, and neither stamped as done nor seen in the cluster, is unknown for ever.
 */
export function beginFirst(
  { clock, index }: StepContext,
  stamps: Stamper,
  step: Unstampable,
): Pick<Executor, 'write' | 'obstacle'> {
  const stampAsDone = (direction: Direction): Promise<WriteResult> =>
    stamps.swap(({ at }) => {
      if (at(direction) !== undefined) return WRITTEN;
      return at('kept') === undefined ? { stampKind: direction } : UNDO_REFUSED;
    });

  function awaitEnd(begunAt: number, direction: Direction): WriteResult {
    if (clock.now() < begunAt + step.timeout + GRACE)
      return { kind: 'pending', until: clock.now() + 2 * SECOND };
    const reason = `${step.name(direction)} was begun, and Pullcord did not see it end. It is never run again`;
    return { kind: 'unknown', reason };
  }

  async function make(call: Call, direction: Direction, dryRun: boolean): Promise<WriteResult> {
    const [name, { where = '' }] = [step.name(direction), call];
    try {
      const reason = await call.make(dryRun);
      if (reason !== undefined) return { kind: 'denied', reason };
    } catch (error) {
      // The server turns a throttled request away unread.
      if (error instanceof Refusal || error instanceof Throttled)
        return { kind: 'denied', reason: error.message };
      // The next pass looks for it in the cluster.
      if (dryRun || step.shows) throw error;
      const reason = `${name} was begun${where}, and ${messageOf(error)}. It is never run again`;
      return { kind: 'unknown', reason };
    }
    const stamped = dryRun ? WRITTEN : await stampAsDone(direction);
    return 'reason' in stamped
      ? { kind: 'unknown', reason: `${name} ran${where}, but ${stamped.reason}` }
      : stamped;
  }

  /** Only this call knows that it failed. Without a stamp to say so, it counts as unknown. */
  async function stampAsFailed(reason: string): Promise<void> {
    const because: Outcome = { at: clock.now(), written: index, ...failedStep(index, reason) };
    await stamps.swap(({ at }) =>
      (at('undo') ?? at('do')) === undefined ? { stampKind: 'undo', because } : WRITTEN,
    );
  }

  async function write(direction: Direction, dryRun: boolean): Promise<WriteResult> {
    const chosen: { call?: Call } = {};
    const begun = await stamps.swap(async (stamped) => {
      const { object, at } = stamped;
      const [answer, begunAt] = [settled(stamped, direction), at(`${direction}-begun`)];
      chosen.call = undefined;
      if (answer && (answer !== UNDO_REFUSED || begunAt === undefined)) return answer;
      if (begunAt !== undefined)
        return !answer && object && (await step.shows?.(direction))
          ? { stampKind: direction, dryRun }
          : awaitEnd(begunAt, direction);
      const call = await step.prepare(stamped, direction);
      if (typeof call === 'string') return { kind: 'changed', reason: call };
      chosen.call = call;
      return { stampKind: `${direction}-begun`, dryRun };
    });
    if (begun.kind !== 'written' || !chosen.call) return begun;
    const made = await make(chosen.call, direction, dryRun);
    if (made.kind === 'denied' && direction === 'do' && !dryRun) await stampAsFailed(made.reason);
    return made;
  }

  return {
    async write(direction, { dryRun = false } = {}) {
      const result = await write(direction, dryRun);
      if (result.kind !== 'unknown' || dryRun) return result;
      // Stamped, or the replica that began it could see it end late and go on to the next step.
      await stamps.cancel('undo');
      return (await stamps.read()).at(direction) === undefined ? result : WRITTEN;
    },
    async obstacle(direction) {
      const stamped = await stamps.read();
      // What is in the way may be its own work.
      if (step.shows && stamped.at(`${direction}-begun`) !== undefined) return undefined;
      const call = await step.prepare(stamped, direction);
      return typeof call === 'string' ? call : undefined;
    },
  };
}
