import type { Exec } from '../../../core/api/v1/step.ts';
import { messageOf, Refusal } from '../../../core/base/errors.ts';
import { SECOND } from '../../../core/base/time.ts';
import type { Direction } from '../../../core/edit/stamp.ts';
import { isReady, type Pod } from '../../../core/kinds/definitions/pod.ts';
import { podsOf } from '../../../core/kinds/family.ts';
import { describeRef, type Workload } from '../../../core/kinds/objects.ts';
import { failedStep } from '../../../core/reconcile/progress.ts';
import type { WriteResult } from '../../../core/reconcile/state.ts';
import { CANCELLED, UNDO_REFUSED, WRITTEN, type Executor, type StepContext } from './executor.ts';
import { goneReason, stamper, type Stamped } from './stamped.ts';

/** How long past its time limit another replica's command gets to stamp its end. */
const GRACE = 15 * SECOND;

/**
 * A command cannot be stamped in the same patch. So it is stamped as begun, and only the call that
 * wrote that stamp runs it. One that is begun and never stamped as done is unknown for ever.
 */
export function execExecutor(context: StepContext<Exec>): Executor {
  const { cluster, clock, index } = context;
  const { target, container, argv, reverse = [], timeout } = context.step;
  const stamps = stamper(context);
  const noPod = ({ object }: Stamped): string =>
    object ? `${describeRef(target)} has no running pod` : goneReason(target);

  async function choosePod({ object }: Stamped): Promise<Pod | undefined> {
    if (!object) return undefined;
    const running = (await podsOf(cluster, target, object as Workload)).filter(
      ({ metadata, status }) =>
        status?.phase === 'Running' &&
        !metadata.deletionTimestamp &&
        // A crash-looping pod is Running too, and a command sent there would be left unknown.
        !status.containerStatuses?.some(
          ({ name, state }) => name === container && (state?.waiting ?? state?.terminated),
        ),
    );
    return running.find(isReady) ?? running[0];
  }

  function answerFrom({ at }: Stamped, direction: Direction): WriteResult | undefined {
    if (direction === 'do' && at('undo') !== undefined) return CANCELLED;
    if (at(direction) !== undefined) return WRITTEN;
    const begunAt = at(`${direction}-begun`);
    if (begunAt === undefined) return at('kept') === undefined ? undefined : UNDO_REFUSED;
    if (clock.now() < begunAt + timeout + GRACE)
      return { kind: 'pending', until: clock.now() + 2 * SECOND };
    return {
      kind: 'unknown',
      reason: 'its command was begun, and Pullcord did not see it end. It is never run again',
    };
  }

  async function run(pod: Pod, direction: Direction): Promise<WriteResult> {
    const { namespace, name } = pod.metadata;
    try {
      const { exitCode, output } = await cluster.exec({
        pod: { kind: 'Pod', namespace, name },
        container,
        argv: direction === 'do' ? argv : reverse,
        timeout,
      });
      if (exitCode !== 0)
        return {
          kind: 'denied',
          reason: `its command exited with ${exitCode} in ${name}${output.trim() && `: ${output.trim()}`}`,
        };
    } catch (error) {
      if (error instanceof Refusal) return { kind: 'denied', reason: error.message };
      return {
        kind: 'unknown',
        reason: `its command was begun in ${name}, and ${messageOf(error)}. It is never run again`,
      };
    }
    const stamped = await stamps.swap(({ at }) => {
      if (at(direction) !== undefined) return WRITTEN;
      return at('kept') === undefined ? { stampKind: direction } : UNDO_REFUSED;
    });
    return 'reason' in stamped
      ? { kind: 'unknown', reason: `its command ran in ${name}, but ${stamped.reason}` }
      : stamped;
  }

  async function write(direction: Direction, dryRun: boolean): Promise<WriteResult> {
    const chosen: { pod?: Pod } = {};
    const begun = await stamps.swap(async (stamped) => {
      const answer = answerFrom(stamped, direction);
      chosen.pod = answer ? undefined : await choosePod(stamped);
      if (answer) return answer;
      return chosen.pod
        ? { stampKind: `${direction}-begun`, dryRun }
        : { kind: 'changed', reason: noPod(stamped) };
    });
    if (begun.kind !== 'written' || !chosen.pod || dryRun) return begun;
    const ran = await run(chosen.pod, direction);
    // Only this call knows that it failed. Without a stamp to say so, it counts as unknown.
    if (ran.kind === 'denied' && direction === 'do') {
      const because = { at: clock.now(), written: index, ...failedStep(index, ran.reason) };
      await stamps.swap(({ at }) =>
        at('undo') === undefined ? { stampKind: 'undo', because } : WRITTEN,
      );
    }
    return ran;
  }

  return {
    ...stamps,
    async write(direction, { dryRun = false } = {}) {
      const result = await write(direction, dryRun);
      if (result.kind !== 'unknown' || dryRun) return result;
      // Stamped, or the replica that began it could see it end late and go on to the next step.
      await stamps.cancel('undo');
      return (await stamps.read()).at(direction) === undefined ? result : WRITTEN;
    },
    async obstacle() {
      const stamped = await stamps.read();
      return (await choosePod(stamped)) ? undefined : noPod(stamped);
    },
    readBack: async () => ((await stamps.read()).object ? 'holds' : 'lost'),
  };
}
