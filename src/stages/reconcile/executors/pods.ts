import type { PodReplacement } from '../../../core/api/v1/step.ts';
import { Refusal } from '../../../core/base/errors.ts';
import { operationsToSet } from '../../../core/base/path.ts';
import { textAt } from '../../../core/base/select.ts';
import { formatDuration, MINUTE, SECOND, toInstant } from '../../../core/base/time.ts';
import { RESTART_PATH } from '../../../core/edit/edit.ts';
import { stampsOn } from '../../../core/edit/stamp.ts';
import { isReady, type Pod } from '../../../core/kinds/definitions/pod.ts';
import { podsOf } from '../../../core/kinds/family.ts';
import { describeRef, type Workload } from '../../../core/kinds/objects.ts';
import type { WriteResult } from '../../../core/reconcile/state.ts';
import type { Executor, StepContext } from './executor.ts';
import { patchExecutor } from './patched.ts';
import { goneReason, settled, stamper } from './stamped.ts';

/** Limit: How long a StatefulSet's controller gets to see a new template, before its stuck pods are given up on. */
const CONTROLLER_PATIENCE = 2 * MINUTE;

export function restartExecutor(context: StepContext<PodReplacement>): Executor {
  const { clock, claimedAt } = context;
  return patchExecutor(context, {
    prepare(object, direction) {
      // The claim's time restarts nothing a second time, even if the stamp is lost. An undo's must differ from it.
      const time = direction === 'do' ? claimedAt : Math.max(clock.now(), claimedAt + SECOND);
      return Promise.resolve(operationsToSet(object, RESTART_PATH, toInstant(time)));
    },
    holds: () => true,
  });
}

/** Whether its successor would be of another revision. Below a partition, a pod comes back as it was. */
function isOutdated({ metadata }: Pod, workload: Workload): boolean {
  const wanted = textAt(workload, 'status.updateRevision');
  const revision = metadata.labels?.['controller-revision-hash'];
  const partition = workload.spec.updateStrategy?.rollingUpdate?.partition ?? 0;
  const ordinal = Number(metadata.name.split('-').at(-1));
  return !!wanted && !!revision && revision !== wanted && ordinal >= partition;
}

/**
 * A StatefulSet waits for an unready pod, even one whose template has been taken back. A pod can be
 * deleted only once and its successor is not outdated, so the stamp can come afterwards.
 */
export function stuckPodsExecutor(context: StepContext<PodReplacement>): Executor {
  const { cluster, clock, claimedAt } = context;
  const { target } = context.step;
  const stamps = stamper(context, target);

  function waitFor(workload: Workload, what: string): WriteResult {
    const writtenAt = [...stampsOn(workload.metadata).values()].map(({ at }) => at);
    if (clock.now() < Math.max(claimedAt, ...writtenAt) + CONTROLLER_PATIENCE)
      return { kind: 'pending', until: clock.now() + SECOND };
    const reason = `after ${formatDuration(CONTROLLER_PATIENCE)}, ${describeRef(target)} ${what}`;
    return { kind: 'denied', reason };
  }

  /** Gives nothing once no pod is stuck. */
  async function deleteStuck(
    workload: Workload,
    dryRun: boolean,
  ): Promise<WriteResult | undefined> {
    // Sooner, a pod would come back with the template that it has now.
    if ((workload.status?.observedGeneration ?? 0) < (workload.metadata.generation ?? 0))
      return waitFor(workload, 'had not been seen by its controller');
    for (const pod of await podsOf(cluster, target, workload)) {
      const { namespace, name, uid, resourceVersion, deletionTimestamp } = pod.metadata;
      // A dry run has changed no template, so no pod is outdated yet.
      if (isReady(pod) || deletionTimestamp || !(dryRun || isOutdated(pod, workload))) continue;
      // The version keeps it from deleting a pod that has just become ready.
      const expect = { uid, resourceVersion };
      const result = await cluster.delete({
        target: { kind: 'Pod', namespace, name },
        expect,
        dryRun,
      });
      if (result === 'conflict') return waitFor(workload, `still had a pod that kept changing`);
    }
    return undefined;
  }

  return {
    ...stamps,
    write: (direction, { dryRun = false } = {}) =>
      stamps.swap(async (stamped) => {
        const answer = settled(stamped, direction);
        if (answer) return answer;
        if (!stamped.object) return { kind: 'changed', reason: goneReason(target) };
        try {
          const left = await deleteStuck(stamped.object as Workload, dryRun);
          return left ?? { stampKind: direction, dryRun };
        } catch (error) {
          if (error instanceof Refusal) return { kind: 'denied', reason: error.message };
          throw error;
        }
      }),
    obstacle: async () => ((await stamps.read()).object ? undefined : goneReason(target)),
    readBack: async () => ((await stamps.read()).object ? 'holds' : 'lost'),
  };
}
