import type { Exec } from '../../../core/api/v1/step.ts';
import { isReady, type Pod } from '../../../core/kinds/definitions/pod.ts';
import { podsOf } from '../../../core/kinds/family.ts';
import { describeRef, type Workload } from '../../../core/kinds/objects.ts';
import { beginFirst, type Call } from './begun.ts';
import type { Executor, StepContext } from './executor.ts';
import { goneReason, stamper } from './stamped.ts';

export function execExecutor(context: StepContext<Exec>): Executor {
  const { cluster } = context;
  const { target, container, argv, reverse = [], timeout } = context.step;
  const stamps = stamper(context, target);

  async function choosePod(workload: Workload): Promise<Pod | undefined> {
    const running = (await podsOf(cluster, target, workload)).filter(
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

  const commandIn = ({ metadata: { namespace, name } }: Pod, words: string[]): Call => ({
    where: ` in ${name}`,
    async make(dryRun) {
      if (dryRun) return undefined;
      const pod = { kind: 'Pod', namespace, name } as const;
      const { exitCode, output } = await cluster.exec({ pod, container, argv: words, timeout });
      if (exitCode === 0) return undefined;
      return `its command exited with ${exitCode} in ${name}${output.trim() && `: ${output.trim()}`}`;
    },
  });

  return {
    ...stamps,
    ...beginFirst(context, stamps, {
      name: () => 'its command',
      timeout,
      async prepare({ object }, direction) {
        if (!object) return goneReason(target);
        const pod = await choosePod(object as Workload);
        if (!pod) return `${describeRef(target)} has no running pod`;
        return commandIn(pod, direction === 'do' ? argv : reverse);
      },
    }),
    readBack: async () => ((await stamps.read()).object ? 'holds' : 'lost'),
  };
}
