import { z } from 'zod';
import { WorkloadRef } from '../../../core/api/v1/refs.ts';
import { Budget } from '../../../core/base/budget.ts';
import { unique } from '../../../core/base/lists.ts';
import { SECOND, type Time } from '../../../core/base/time.ts';
import type { Config } from '../../../core/config/config.ts';
import { dependentsOf, edgesOf } from '../../../core/config/graph.ts';
import { isWatched, locate, serviceOf } from '../../../core/config/services.ts';
import { kindsToTrace, mayHarm, reachOf, type Reach } from '../../../core/detect/reach.ts';
import { KEPT_FOR } from '../../../core/evidence/baseline.ts';
import type { Entry } from '../../../core/journal/entry.ts';
import type { JournalReader } from '../../../core/journal/reader.ts';
import { EVERY_NAMESPACE } from '../../../core/kinds/cluster-reader.ts';
import { isWorkload } from '../../../core/kinds/kinds.ts';
import { describeRef } from '../../../core/kinds/objects.ts';
import type { Baselines } from '../../../runtime/baselines.ts';
import { savedMap } from '../../../runtime/disk/saved.ts';
import { controller, DONE, waitUntil } from '../../../runtime/queue.ts';
import type { StageContext, Subscription } from '../../../runtime/stage.ts';
import { baselineTaker } from './baselines.ts';

/** Limit: Changes are followed on this many services, those that were changed last. */
const MAX_FOLLOWED = 1000;
/** Limit: A change is judged on this many callers of each service that it reaches, the nearest first. */
const MAX_CALLERS = 8;
/** Limit: This many changes of one namespace wait to be traced to their services. Older ones are skipped. */
const MAX_UNTRACED = 200;
/** Limit: Tracing changes reads this many of the journal's objects a minute. */
const OBJECTS = { perMinute: 30_000, burst: 20_000, reserve: 0 };
const SAVE_EVERY = 5 * SECOND;

/** A service that a change has reached, or a caller of one. */
const Followed = z.object({
  workload: WorkloadRef,
  /** It is judged until then. */
  until: z.number(),
  /** When a change was made that some of its pods have yet to start with. */
  atStart: z.number().optional(),
  /** The Kubernetes Services that a change has turned away from its pods. */
  lost: z.array(z.string()),
});
export type Followed = z.infer<typeof Followed>;

export interface Follower {
  subscriptions: Subscription[];
  /** Those that are being judged, or wait for a change to take effect. */
  followed(): Promise<Followed[]>;
  /** A change to this service has only now taken effect. */
  renew(config: Config, workload: WorkloadRef, at: Time): void;
  /** How many changes there has been no room for, since the last call. */
  takeSkipped(): number;
  /** Is called when there is more to judge. */
  listener?: () => void;
}

/**
 * Turns the journal's entries into baselines, and into services to judge. It runs on a standby too,
 * since what is not read now cannot be read after a takeover.
 */
export function followChanges(
  context: StageContext,
  journal: JournalReader,
  baselines: Baselines,
): Follower {
  const { environment, store, clock, state } = context;
  const { taker, round, want } = baselineTaker(context, journal, baselines);
  const saved = savedMap(state, 'changes-followed', Followed, MAX_FOLLOWED);
  const untraced = new Map<string, Entry[]>();
  const budget = new Budget(OBJECTS);
  let [skipped, savedAt] = [0, -Infinity];

  function callersOf(config: Config, workload: WorkloadRef): WorkloadRef[] {
    return dependentsOf(edgesOf(config), serviceOf(config, workload).name)
      .flatMap(({ service }) => locate(config, service, workload.namespace)?.workload ?? [])
      .filter(({ namespace }) => isWatched(config, environment, namespace))
      .slice(0, MAX_CALLERS);
  }

  function follow(config: Config, reach: Reach, isRenewal = false): void {
    const { at, judged } = reach;
    const until = (isRenewal ? clock.now() : at) + config.settings.sources.changes.judgeFor;
    // On a renewal its baseline is the one from before the change, since the pods of that time are gone.
    if (!isRenewal && !want(reach.workload, reach)) {
      skipped++;
      return;
    }
    const callers = callersOf(config, reach.workload).filter((caller) => want(caller, reach));
    for (const workload of judged ? [reach.workload, ...callers] : []) {
      const [key, isReached] = [describeRef(workload), workload === reach.workload];
      const known = saved.entries.get(key);
      const lost = known && known.until >= at ? known.lost : [];
      saved.entries.delete(key);
      saved.entries.set(key, {
        workload,
        until: Math.max(until, known?.until ?? 0),
        atStart: isReached && reach.atStart ? at : known?.atStart,
        lost: unique([...lost, ...(isReached ? reach.lost : [])]),
      });
    }
    context.wake(saver);
  }

  function enqueue(namespace: string, entries: Entry[]): string {
    const all = [...(untraced.get(namespace) ?? []), ...entries];
    skipped += Math.max(0, all.length - MAX_UNTRACED);
    untraced.set(namespace, all.slice(-MAX_UNTRACED));
    return namespace;
  }

  function heard(entries: Entry[]): string[] {
    return entries.flatMap((entry) => {
      const { kind, namespace, name } = entry.target;
      const [target, { at, notBefore = at }] = [{ kind, namespace, name }, entry];
      // Before anything else, since its old pods and their logs may have only a second left.
      if (isWorkload(target)) want(target, { at, from: notBefore }, true);
      return mayHarm(entry) ? enqueue(kind === 'Namespace' ? name : namespace, [entry]) : [];
    });
  }

  const tracer = controller('trace-changes', async (namespace) => {
    const { config, settings } = await store.latest.rules();
    await saved.load();
    const turn = budget.take('routine', clock.now());
    if (turn !== 'taken') return waitUntil(turn);
    const entries = untraced.get(namespace) ?? [];
    untraced.delete(namespace);
    if (entries.length === 0) return DONE;
    if (namespace === EVERY_NAMESPACE) {
      // What is in no namespace can bear on any.
      const all = await journal.refs(EVERY_NAMESPACE, ['Namespace']);
      for (const each of settings.namespaces ?? all.map(({ name }) => name))
        context.wake(tracer, enqueue(each, entries));
      return DONE;
    }
    const objects = await journal.objects(namespace, kindsToTrace(entries));
    const reaches = reachOf(entries, objects);
    budget.spend(objects.length + reaches.length, clock.now());
    for (const reach of reaches) follow(config, reach);
    follower.listener?.();
    return DONE;
  });

  const saver = controller('save-changes', async () => {
    if (clock.now() < savedAt + SAVE_EVERY) return waitUntil(savedAt + SAVE_EVERY);
    savedAt = clock.now();
    await follower.followed();
    await saved.save();
    return DONE;
  });

  const follower: Follower = {
    subscriptions: [
      { controller: tracer, wakeOn: { journal: heard }, everywhere: true },
      { controller: taker, wakeOn: {}, everywhere: true },
      { controller: round, wakeOn: { rules: true }, everywhere: true },
      { controller: saver, wakeOn: {}, everywhere: true },
    ],
    async followed() {
      const all = await saved.load();
      for (const [key, { until, atStart = -Infinity }] of all)
        if (clock.now() > Math.max(until, atStart + KEPT_FOR)) all.delete(key);
      return [...all.values()];
    },
    renew(config, workload, at) {
      const reach = { workload, at, from: at, judged: true, atStart: false, lost: [] };
      follow(config, reach, true);
    },
    takeSkipped() {
      const count = skipped;
      skipped = 0;
      return count;
    },
  };
  return follower;
}
