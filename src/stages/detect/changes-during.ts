import type { Tools } from '../../core/evidence/observe.ts';
import { findData } from '../../core/evidence/results.ts';
import type { Incident } from '../../core/incident/fold.ts';
import { beganAt } from '../../core/incident/status.ts';

/**
 * What has changed in the blamed workload since the incident began, whoever changed it. It lets a
 * report hold a proposal that never ran beside what people did. Nothing, if that cannot be read.
 */
export async function changesDuring(
  tools: Tools,
  incident: Incident,
): Promise<string[] | undefined> {
  const diagnosis = incident.attempts.findLast((attempt) => attempt.diagnosis?.choice)?.diagnosis;
  const workload = diagnosis?.hypotheses[0]?.service.workload;
  if (!workload) return undefined;
  const now = await Promise.all(
    (['workload', 'rollouts', 'config'] as const).map((tool) => tools.call(tool, workload)),
  );
  if (now.some(({ tool, result }) => tool !== 'config' && result.status === 'failed'))
    return undefined;

  const first =
    incident.attempts.find((attempt) =>
      findData(attempt.diagnosis?.observations ?? [], 'workload', workload),
    )?.diagnosis?.observations ?? [];
  const [was, is] = [first, now].map(
    (observations) => findData(observations, 'workload', workload)?.replicas.wanted,
  );
  const known = findData(first, 'rollouts', workload)?.[0]?.number ?? Infinity;
  const rollouts = (findData(now, 'rollouts', workload) ?? [])
    .filter(({ number }) => number > known)
    .reverse();
  return [
    ...rollouts.map(
      ({ number, changed, images }) =>
        `revision ${number} ${changed.length > 0 ? `changed ${changed.join(', ')}` : 'restarted it'} (${Object.values(images).join(', ')})`,
    ),
    ...(findData(now, 'config', workload) ?? [])
      .filter(({ at }) => at > beganAt(incident))
      .map(({ name }) => `ConfigMap ${name} was edited`),
    ...(was === is
      ? []
      : [
          is === undefined ? 'the workload was deleted' : `replicas went from ${was ?? 0} to ${is}`,
        ]),
  ].slice(0, 10);
}
