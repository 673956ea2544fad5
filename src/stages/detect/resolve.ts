import type { Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import type { Tools } from '../../core/evidence/observe.ts';
import { findData } from '../../core/evidence/results.ts';
import { isInFlight, needsReconciling, type Incident } from '../../core/incident/fold.ts';
import { beganAt, endsAt, resolveCommand, severityOfWork } from '../../core/incident/status.ts';
import { openDeviation } from '../../core/predict/verdict.ts';
import { recoveryMessage, resolutionMessage } from '../../present/commit-messages.ts';
import { postmortemMarkdown } from '../../present/postmortem.ts';
import { controller, DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import { doubtAboutRecovery } from '../../runtime/recovery.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { openToolbox } from '../../runtime/toolbox.ts';
import type { NewCommit } from '../../store/records.ts';
import { openPointerFile, recordFile } from '../../store/writes.ts';

function closesAt(incident: Incident, config: Config): Time {
  if (incident.resolution || incident.attempts.some(needsReconciling)) return Infinity;
  if (incident.recovery && openDeviation(incident)) return Infinity;
  return endsAt(incident, config) ?? Infinity;
}

/** A deviation keeps an incident open under a pointer of its own, which frees its key for a new incident. */
function ending(incident: Incident, at: Time, pointed: boolean, changed?: string[]): NewCommit {
  const { id, path, opening, recovery } = incident;
  const waiting = `deviation.${id}`;
  const unpoint = pointed && openPointerFile(recovery ? waiting : opening.key, null);
  if (openDeviation(incident)) {
    const files = {
      ...recordFile(incident, 'recovery', { at }),
      ...openPointerFile(waiting, incident),
      ...unpoint,
    };
    return { message: recoveryMessage(incident), files };
  }
  const resolution = { at, by: resolveCommand(incident)?.by, changed };
  return {
    message: resolutionMessage(incident, resolution),
    files: {
      ...recordFile(incident, 'resolution', resolution),
      [`${path}/postmortem.md`]: postmortemMarkdown({ ...incident, resolution }),
      ...unpoint,
    },
  };
}

/**
 * What has changed in the blamed workload since the incident began, whoever changed it. It lets a
 * report hold a proposal that never ran beside what people did. Nothing, if that cannot be read.
 */
async function changesDuring(tools: Tools, incident: Incident): Promise<string[] | undefined> {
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

/** Closes an incident once recovery has lasted, or a person has said so, and nothing is under way. */
export function resolveIncidents({ environment, store, sources, clock }: StageContext): Controller {
  return controller({ name: 'resolve', concurrency: 256 }, async (path) => {
    const { latest } = store;
    const { config } = await latest.rules();
    const seen = await latest.incident(path);
    if (!seen) return DONE;
    const due = closesAt(seen, config);
    if (due > clock.now()) return waitUntil(due);
    const doubt = await doubtAboutRecovery(sources.telemetry, latest.snapshot, seen, clock.now());
    if (doubt !== undefined)
      return {
        kind: 'stalled',
        reason: `${doubt}. It stays open until that changes, or someone resolves it.`,
      };
    if (seen.attempts.some(isInFlight)) return DONE;

    const scope = { environment, snapshot: latest.snapshot, incidents: [seen] };
    const changed = await changesDuring(openToolbox(sources, config, scope), seen);
    await store.write(severityOfWork(seen), async (tip) => {
      const incident = await tip.incident(path);
      if (!incident || incident.attempts.some(isInFlight) || closesAt(incident, config) !== due)
        return [];
      // If a person removed its pointer, the key may by now lead to a newer incident.
      const pointed = (await tip.openIncidents()).some((open) => open.path === path);
      return [ending(incident, clock.now(), pointed, changed)];
    });
    return DONE;
  });
}
