import { encodeRecord } from '../../core/api/v1/codec.ts';
import { OpenPointer, Recovery, Resolution } from '../../core/api/v1/incident.ts';
import { OPEN } from '../../core/api/v1/paths.ts';
import type { Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import { isInFlight, needsReconciling, type Incident } from '../../core/incident/fold.ts';
import { endsAt, resolveCommand, severityOfWork } from '../../core/incident/status.ts';
import { openDeviation } from '../../core/predict/verdict.ts';
import { postmortemMarkdown } from '../../present/postmortem.ts';
import { recoveryMessage, resolutionMessage } from '../../present/story.ts';
import { rulesFor, type Context } from '../../runtime/context.ts';
import { DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import type { NewCommit } from '../../store/records.ts';
import { changesDuring } from '../../tools/changed.ts';
import { doubtAboutRecovery } from '../../tools/recovery.ts';
import { openToolbox, type Sources } from '../../tools/toolbox.ts';

function closesAt(incident: Incident, config: Config): Time {
  if (incident.resolution || incident.attempts.some(needsReconciling)) return Infinity;
  if (incident.recovery && openDeviation(incident)) return Infinity;
  return endsAt(incident, config) ?? Infinity;
}

/** A deviation keeps an incident open under a pointer of its own, which frees its key for new trouble. */
function ending(incident: Incident, at: Time, pointed: boolean, changed?: string[]): NewCommit {
  const { id, path, opening, recovery } = incident;
  const [byKey, waiting] = [`${OPEN}/${opening.key}`, `${OPEN}/deviation.${id}`];
  const unpoint = pointed && { [recovery ? waiting : byKey]: null };
  if (openDeviation(incident)) {
    const files = {
      [`${path}/recovery.yaml`]: encodeRecord(Recovery, { at }),
      [waiting]: encodeRecord(OpenPointer, { incident: path }),
    };
    return { message: recoveryMessage(incident), files: { ...files, ...unpoint } };
  }
  const resolution = { at, by: resolveCommand(incident)?.by, changed };
  return {
    message: resolutionMessage(incident, resolution),
    files: {
      [`${path}/resolution.yaml`]: encodeRecord(Resolution, resolution),
      [`${path}/postmortem.md`]: postmortemMarkdown({ ...incident, resolution }),
      ...unpoint,
    },
  };
}

/** Closes an incident once recovery has lasted, or a person has said so, and nothing is under way. */
export function detectResolution(
  { environment, records, clock }: Context,
  sources: Sources,
): Controller {
  return {
    name: 'resolve',
    concurrency: 256,
    async step(path) {
      const { latest } = records;
      const { config } = await rulesFor(latest, environment);
      const seen = await latest.incident(path);
      if (!seen) return DONE;
      const due = closesAt(seen, config);
      if (due > clock.now()) return waitUntil(due);
      const doubt = await doubtAboutRecovery(sources.telemetry, latest, seen, clock.now());
      if (doubt !== undefined)
        return {
          kind: 'stalled',
          reason: `${doubt}. It stays open until that changes, or someone resolves it.`,
        };
      if (seen.attempts.some(isInFlight)) return DONE;

      const tools = openToolbox(sources, config, {
        environment,
        snapshot: latest,
        incidents: [seen],
      });
      const changed = await changesDuring(tools, seen);
      await records.write(severityOfWork(seen), async (snapshot) => {
        const incident = await snapshot.incident(path);
        if (!incident || incident.attempts.some(isInFlight) || closesAt(incident, config) !== due)
          return [];
        // If a person removed its pointer, the key may by now lead to a newer incident.
        const pointed = (await snapshot.open()).incidents.some((open) => open.path === path);
        return [ending(incident, clock.now(), pointed, changed)];
      });
      return DONE;
    },
  };
}
