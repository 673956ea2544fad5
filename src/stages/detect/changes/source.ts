import type { ServiceRef, Signal } from '../../../core/api/v1/incident.ts';
import { Budget } from '../../../core/base/budget.ts';
import { messageOf } from '../../../core/base/errors.ts';
import { groupBy, unique } from '../../../core/base/lists.ts';
import { count } from '../../../core/base/text.ts';
import { MINUTE, SECOND, toTime, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { serviceOf } from '../../../core/config/services.ts';
import { advance, type Episodes } from '../../../core/detect/episodes.ts';
import { CHANGES, changesBehind } from '../../../core/detect/harm.ts';
import { bare } from '../../../core/detect/intake.ts';
import { isRolling, startingUntil } from '../../../core/detect/pod-harm.ts';
import type { Baseline, BaselineReader } from '../../../core/evidence/baseline.ts';
import { SAME_CHANGE } from '../../../core/evidence/log-patterns.ts';
import { callsIn, sameService, type Calls } from '../../../core/incident/cascade.ts';
import { needsReconciling, type Incident } from '../../../core/incident/fold.ts';
import { isReady, lastStartOf } from '../../../core/kinds/definitions/pod.ts';
import { describeRef, type Workload } from '../../../core/kinds/objects.ts';
import type { StageContext } from '../../../runtime/stage.ts';
import { reminders, type Source, type SourceKind } from '../source.ts';
import type { Followed, Follower } from './follow.ts';
import { lookForHarm, readRunning, type Running } from './look.ts';

/** Limit: The `changes` source looks at this many services a minute. With more to judge, each is looked at less often. */
const LOOKS = { perMinute: 180, burst: 30, reserve: 0 };
/** Limit: Of the services with a change that waits for their pods to start, this many a minute are checked for a start. */
const GLANCES = { perMinute: 20, burst: 10, reserve: 0 };
/** Between looks at a service: at first and while anything is amiss, later, and while a change waits for a start. */
const EVERY = { closely: 5 * SECOND, later: 20 * SECOND, waiting: MINUTE };
const CLOSELY_FOR = 90 * SECOND;

/** What is held of a service between looks. Losing it starts a wait again, and no more. */
interface Track {
  service: ServiceRef;
  episodes: Episodes;
  lookedAt: Time;
  startingAt: Time;
  rolling: boolean;
  /** The changes whose harm was seen while a fix was under way. They are judged until it is over. */
  heldBack: Time[];
  due: ReturnType<typeof reminders>;
}

function newTrack(service: ServiceRef): Track {
  const [lookedAt, startingAt] = [-Infinity, -Infinity];
  const due = reminders();
  return { service, episodes: new Map(), lookedAt, startingAt, rolling: false, heldBack: [], due };
}

/** The fixes that are being judged. */
interface Fixes {
  services: ServiceRef[];
  /** This source's signals that they are meant to end, whether or not those have ended. */
  signals: Signal[];
}

function fixesIn(incidents: Incident[]): Fixes {
  const fixing = incidents.filter(({ attempts }) => attempts.some(needsReconciling));
  return {
    services: fixing
      .flatMap(({ attempts }) => attempts.filter(needsReconciling))
      .flatMap(({ execution }) => execution?.proposal.service ?? []),
    signals: fixing.flatMap(({ signals }) => signals).filter(({ source }) => source === CHANGES),
  };
}

/** Those of the changes made since `from`, and of the `older` ones that still matter. */
function baselinesToJudgeBy(
  all: Baseline[],
  workload: Workload,
  from: Time,
  older: Time[],
): Baseline[] {
  const createdAt = toTime(workload.metadata.creationTimestamp);
  return all.filter(({ at, routine, pods }) => {
    // What was installed together with it has no past to be compared with.
    if (routine || (!pods && at <= createdAt + SAME_CHANGE)) return false;
    return at >= from || older.some((time) => Math.abs(time - at) <= SAME_CHANGE);
  });
}

function judgeChanges(
  { store, clock, sources }: StageContext,
  follower: Follower,
  baselines: BaselineReader,
  isWatched: (namespace: string) => boolean,
): Source {
  const tracks = new Map<string, Track>();
  const [looks, glances] = [new Budget(LOOKS), new Budget(GLANCES)];

  /** Judges it again when a change that is read at start takes effect, or keeps a pod from starting. */
  function followStarts(config: Config, followed: Followed, running: Running, now: Time): boolean {
    const { workload, until, atStart } = followed;
    if (atStart === undefined) return false;
    const { judgeFor } = config.settings.sources.changes;
    const starts = running.pods.flatMap(lastStartOf);
    // Otherwise one long-lived pod would have every scale-up judged, against a baseline that is days old.
    const hasBeenTried = running.pods
      .filter(isReady)
      .flatMap(lastStartOf)
      .some((at) => at >= atStart && at + judgeFor / 2 <= until && at + judgeFor < now);
    if (hasBeenTried) {
      followed.atStart = undefined;
      return false;
    }
    const isMissing = starts.length < running.replicas.wanted && now > until;
    const latest = isMissing ? now : Math.max(...starts);
    const isRenewed = latest > until - judgeFor / 2;
    if (isRenewed) follower.renew(config, workload, latest);
    return isRenewed;
  }

  async function read(track: Track): Promise<Running | undefined> {
    track.lookedAt = clock.now();
    const running = await readRunning(sources.cluster, track.service.workload);
    const now = clock.now();
    track.rolling = running !== undefined && isRolling(running, now);
    if (running) track.startingAt = Math.max(track.startingAt, startingUntil(running, now));
    return running;
  }

  async function judge(
    track: Track,
    running: Running | undefined,
    followed: Followed | undefined,
    firing: Signal[],
    { config, calls, fixes }: { config: Config; calls: Calls; fixes: Fixes },
  ): Promise<{ signals: Signal[]; errors: unknown[] }> {
    const { service } = track;
    const { for: wait, judgeFor } = config.settings.sources.changes;
    const now = clock.now();
    const isUp = running !== undefined && running.replicas.wanted > 0;
    if (followed && !running) followed.atStart = undefined;
    const isRenewed = followed && running && followStarts(config, followed, running, now);
    const isJudged =
      isRenewed === true || now <= (followed?.until ?? 0) || track.heldBack.length > 0;

    const raised = [
      ...firing,
      ...[...track.episodes.values()].flatMap(({ signal, ended }) =>
        signal && !ended ? signal : [],
      ),
    ];
    const toEnd = fixes.signals.filter((signal) => sameService(signal.service, service));
    const older = [
      followed?.atStart ?? NaN,
      ...track.heldBack,
      ...[...raised, ...toEnd].flatMap(changesBehind),
    ];
    const kept = await baselines.of(service.workload);
    const before = running ? baselinesToJudgeBy(kept, running.workload, now - judgeFor, older) : [];
    const callees = [...tracks.values()].filter((other) => calls(service, other.service));
    const startingAt = Math.max(track.startingAt, ...callees.map((other) => other.startingAt));
    // A service that was scaled to zero or deleted is judged by its callers.
    const { seen, errors } =
      isUp && (isJudged || raised.length > 0 || toEnd.length > 0)
        ? await lookForHarm({
            ...{ ...sources, config, running, lost: followed?.lost ?? [] },
            changes: kept.flatMap(({ at, routine }) => (routine ? [] : at)),
            judging: { service, now, baselines: before, raised, wait, startingAt },
            calleeRolling: callees.some(({ rolling }) => rolling),
          })
        : { seen: [], errors: [] };

    // What a fix disturbs on its way is for its outcome to say. But a symptom that only paused while
    // the pods were replaced must come back, or the fix would pass for one that worked.
    const isDisturbed = fixes.services.some(
      (other) => sameService(other, service) || calls(service, other),
    );
    const isFree = isJudged && !isDisturbed;
    const symptoms = seen.map((each) => {
      if (isFree) return each;
      const mayReturn = toEnd.some(({ name }) => name === each.name);
      return { ...each, anew: false, raises: mayReturn ? each.raises : undefined };
    });
    const unraised = seen.filter(
      ({ name, anew }) => anew ?? !raised.some((signal) => signal.name === name),
    );
    const isHeld = isJudged && (isDisturbed || track.heldBack.length > 0);
    track.heldBack = isHeld ? unraised.flatMap(({ raises }) => changesBehind(raises ?? {})) : [];
    const next = advance(track.episodes, { symptoms, firing, source: CHANGES }, wait / 2, now);
    track.episodes = next.episodes;
    return { signals: track.due(next.differences, now), errors };
  }

  function dueAt(track: Track, followed: Followed | undefined, config: Config): Time {
    const { lookedAt, episodes, rolling } = track;
    const { until = 0 } = followed ?? {};
    const isEarly = lookedAt < until - config.settings.sources.changes.judgeFor + CLOSELY_FOR;
    if (lookedAt > until) return lookedAt + (episodes.size > 0 ? EVERY.later : EVERY.waiting);
    return lookedAt + (isEarly || rolling || episodes.size > 0 ? EVERY.closely : EVERY.later);
  }

  return {
    async look(shown) {
      const view = store.latest;
      const { config } = await view.rules();
      const fixes = fixesIn(await view.openIncidents());
      const followed = new Map(
        (await follower.followed()).map((each) => [describeRef(each.workload), each]),
      );
      const firing = groupBy(
        shown.map(bare),
        ({ service }) => service && describeRef(service.workload),
      );
      const wanted = new Map(
        [
          ...[...followed.values()].map((each) => each.workload),
          ...[...shown, ...fixes.signals].flatMap(({ service }) => service?.workload ?? []),
        ].map((workload) => [describeRef(workload), workload]),
      );
      for (const [key, workload] of wanted)
        if (!tracks.has(key) && isWatched(workload.namespace))
          tracks.set(key, newTrack(serviceOf(config, workload)));
      for (const [key, { episodes, heldBack }] of tracks)
        if (!wanted.has(key) && episodes.size + heldBack.length === 0) tracks.delete(key);

      const now = clock.now();
      const beingFixed = new Set(
        fixes.signals.flatMap(({ service }) => (service ? describeRef(service.workload) : [])),
      );
      const queue = (): { key: string; track: Track; at: Time }[] =>
        [...tracks].map(([key, track]) => ({
          key,
          track,
          at: beingFixed.has(key)
            ? track.lookedAt + EVERY.closely
            : dueAt(track, followed.get(key), config),
        }));
      const isWaiting = (key: string): boolean => (followed.get(key)?.until ?? now) < now;
      // What has been seen once comes first, so that a flood of changes does not keep it from lasting or ending.
      const rank = ({ key, track }: { key: string; track: Track }): number =>
        track.episodes.size > 0 || firing.has(key) || beingFixed.has(key)
          ? 0
          : isWaiting(key)
            ? 2
            : 1;
      const chosen = queue()
        .filter(({ at }) => at <= now + SECOND)
        .sort((a, b) => rank(a) - rank(b) || a.at - b.at || 0)
        .filter((each) => (rank(each) === 2 ? glances : looks).take('routine', now) === 'taken');

      const shared = { config, calls: callsIn(config), fixes };
      // All are read before any is judged, since a caller's errors mean less while what it calls is starting.
      const reading = chosen.map((each) => ({ ...each, running: read(each.track) }));
      await Promise.allSettled(reading.map(({ running }) => running));
      const found = await Promise.all(
        reading.map(({ key, track, running }) =>
          running
            .then((read) => judge(track, read, followed.get(key), firing.get(key) ?? [], shared))
            .catch((error: unknown) => ({ signals: [], errors: [error] })),
        ),
      );
      const judged = [...followed.keys()].filter((key) => !isWaiting(key)).length;
      const skipped = follower.takeSkipped();
      return {
        signals: found.flatMap(({ signals }) => signals),
        current: true,
        cursor: `${count(judged, 'service')} being judged`,
        counts: skipped > 0 ? { 'changes skipped': skipped } : undefined,
        error:
          unique(found.flatMap(({ errors }) => errors.map(messageOf)))
            .slice(0, 3)
            .join('; ') || undefined,
        next: Math.max(
          clock.now() + SECOND,
          Math.min(now + MINUTE, ...queue().map(({ at }) => at)),
        ),
      };
    },
    stop: () => (follower.listener = undefined),
  };
}

/** Compares the services that a change reaches, and their callers, with how they were before it. */
export function changesSource(
  context: StageContext,
  follower: Follower,
  baselines: BaselineReader,
): SourceKind {
  return ({ settings: { sources } }, { namespaces }) => {
    // Whoever switched that off wants incidents only for their own alerts.
    if (!(sources.changes.enabled ?? sources.kubernetes.enabled)) return [];
    const isWatched = (namespace: string): boolean => namespaces?.includes(namespace) ?? true;
    return [
      {
        name: CHANGES,
        // It reads the rest at each look.
        settings: { namespaces },
        covers: ({ labels: { namespace = '' } }) => isWatched(namespace),
        start(_saved, wake) {
          follower.listener = wake;
          return judgeChanges(context, follower, baselines, isWatched);
        },
      },
    ];
  };
}
