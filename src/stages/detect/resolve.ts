import type { NotedChange } from '../../core/api/v1/change.ts';
import type { Resolution } from '../../core/api/v1/resolution.ts';
import { unique } from '../../core/base/lists.ts';
import type { Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import { creditedIn, describeMade, madeByOthers } from '../../core/incident/changes.ts';
import { isInFlight, needsReconciling, type Incident } from '../../core/incident/fold.ts';
import { wasNeverHeard } from '../../core/incident/mute.ts';
import { backgroundOf } from '../../core/incident/problem.ts';
import { isRequest } from '../../core/incident/request.ts';
import {
  beganAt,
  endsAt,
  lapsesAt,
  resolveCommand,
  severityOfWork,
} from '../../core/incident/status.ts';
import { openDeviation } from '../../core/predict/verdict.ts';
import { nextDiagnosis } from '../../core/reason/attempts.ts';
import { recoveryMessage, resolutionMessage } from '../../present/commit-messages.ts';
import { postmortemMarkdown } from '../../present/postmortem.ts';
import { changesAround } from '../../runtime/changes.ts';
import { controller, DONE, waitUntil, type Controller } from '../../runtime/queue.ts';
import { doubtAboutRecovery } from '../../runtime/recovery.ts';
import type { StageContext } from '../../runtime/stage.ts';
import { openToolbox } from '../../runtime/toolbox.ts';
import { keepBackground } from '../../store/background.ts';
import type { NewCommit } from '../../store/records.ts';
import { openPointerFile, recordFile } from '../../store/writes.ts';

const MAX_CHANGED = 10;
const MAX_BACKGROUND = 20;

type Others = Pick<Resolution, 'changed' | 'credited'>;

function closesAt(incident: Incident, config: Config): Time {
  if (incident.resolution || incident.attempts.some(needsReconciling)) return Infinity;
  if (incident.recovery && openDeviation(incident)) return Infinity;
  // What has fired for long is still diagnosed once, and may be fixed.
  const lapses = nextDiagnosis(incident, config) ? undefined : lapsesAt(incident, config);
  return endsAt(incident, config) ?? lapses ?? Infinity;
}

function namesOfBackground(incident: Incident, at: Time): string[] | undefined {
  const names = backgroundOf(incident, at).map(({ name, service }) =>
    service ? `${name} on ${service.name}` : name,
  );
  return names.length > 0 ? unique(names).slice(0, MAX_BACKGROUND) : undefined;
}

/** A deviation keeps an incident open under a pointer of its own, which frees its key for a new incident. */
function ending(incident: Incident, at: Time, pointed: boolean, others: Others): NewCommit {
  const { id, path, opening, recovery } = incident;
  const waiting = `deviation.${id}`;
  const unpoint = pointed && openPointerFile(recovery ? waiting : opening.key, null);
  if (openDeviation(incident)) {
    const files = {
      ...recordFile(incident, 'recovery', { at }),
      ...openPointerFile(waiting, incident),
      ...keepBackground({ ...incident, recovery: { at } }),
      ...unpoint,
    };
    return { message: recoveryMessage(incident), files };
  }
  const resolution = {
    at,
    by: resolveCommand(incident)?.by,
    ...others,
    background: namesOfBackground(incident, at),
  };
  const postmortem = !isRequest(incident) &&
    !wasNeverHeard(incident) && {
      [`${path}/postmortem.md`]: postmortemMarkdown({ ...incident, resolution }),
    };
  return {
    message: resolutionMessage(incident, resolution),
    files: {
      ...recordFile(incident, 'resolution', resolution),
      ...postmortem,
      // A pointer is written once.
      ...(!recovery && keepBackground({ ...incident, resolution })),
      ...unpoint,
    },
  };
}

/** What others changed while it lasted. It lets a report hold a proposal that never ran beside what people did. */
function workOfOthers(all: NotedChange[] | undefined, incident: Incident): Others {
  if (!all || isRequest(incident)) return {};
  const credited = creditedIn(all, incident);
  return {
    changed: madeByOthers(all, incident, beganAt(incident)).slice(-MAX_CHANGED).map(describeMade),
    credited: credited.length > 0 ? credited : undefined,
  };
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
    // One that closes with only background left claims no recovery.
    const doubt =
      endsAt(seen, config) === undefined
        ? undefined
        : await doubtAboutRecovery(sources.telemetry, latest.snapshot, seen, clock.now());
    if (doubt !== undefined)
      return {
        kind: 'stalled',
        reason: `${doubt}. It stays open until that changes, or someone resolves it.`,
      };
    if (seen.attempts.some(isInFlight)) return DONE;

    const scope = { environment, snapshot: latest.snapshot, incidents: [seen] };
    const changes = await changesAround(sources.journal, openToolbox(sources, config, scope), seen);
    await store.write(severityOfWork(seen), async (tip) => {
      const incident = await tip.incident(path);
      if (!incident || incident.attempts.some(isInFlight) || closesAt(incident, config) !== due)
        return [];
      // If a person removed its pointer, the key may by now lead to a newer incident.
      const pointed = (await tip.openIncidents()).some((open) => open.path === path);
      return [ending(incident, clock.now(), pointed, workOfOthers(changes, incident))];
    });
    return DONE;
  });
}
