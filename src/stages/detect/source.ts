import type { Signal } from '../../core/api/v1/incident.ts';
import { messageOf, Throttled, UserError } from '../../core/base/errors.ts';
import { digest } from '../../core/base/json.ts';
import { MINUTE, SECOND, type Time } from '../../core/base/time.ts';
import type { Config } from '../../core/config/config.ts';
import type { Environment } from '../../core/config/settings.ts';
import { WEBHOOK } from '../../core/detect/alerts.ts';
import type { Checkup } from '../../core/detect/health.ts';
import { bare } from '../../core/detect/intake.ts';
import { leftUnwatched } from '../../core/detect/unwatched.ts';
import type { ClusterReader } from '../../core/kinds/cluster-reader.ts';
import { redactAndCap } from '../../core/redact/redact.ts';
import type { Alertmanager } from '../../ports/alertmanager.ts';
import type { Clock } from '../../ports/clock.ts';
import type { ClusterWatcher } from '../../ports/cluster-watcher.ts';
import type { Telemetry } from '../../ports/telemetry.ts';
import { DONE, waitUntil, type Controller, type StepResult } from '../../runtime/queue.ts';
import type { StageContext } from '../../runtime/stage.ts';
import type { Store } from '../../store/store.ts';

/** What one look found. With `error`, the rest still counts: it is what could be read. */
export interface Look extends Checkup {
  /** Those that began or ended. Repeating one changes nothing. */
  signals: Signal[];
  /** They say how things are now, and are no replay. So one that fires is believed over an earlier end. */
  current?: boolean;
  /** Cursors and baselines, as JSON, for the next `start`. Left out, what was saved stays. */
  save?: unknown;
  /** When to look again. */
  next: Time;
}

export interface Source {
  /**
   * `firing` holds this source's signals that open incidents still show as firing, perhaps from
   * before a restart or from another replica. It ends those that it can see are over.
   * After a throw, the source is stopped, and started again from what it last saved.
   */
  look(firing: Signal[]): Promise<Look>;
  stop?(): void;
}

/** A source that the config asks for. */
export interface SourcePlan {
  /** Unique. It is the `source` of its signals, its key on the queue and its name in `status`. */
  name: string;
  /** All of the config that it depends on. When this changes, it is started again. */
  settings: unknown;
  /** Whether these settings still have it watch what a signal of its own is about. Left out, they do. */
  covers?: (signal: Signal) => boolean;
  /** `saved` may be missing, or from other settings. `wake` asks for a look now. */
  start(saved: unknown, wake: () => void): Source;
}

/** The sources of one kind that the config asks for, if any. It does no I/O. */
export type SourceKind = (config: Config, environment: Environment, name: string) => SourcePlan[];

const LONGEST_GAP = 5 * MINUTE;

/**
 * For a source that compares the present with the records at every look. A difference can last, as
 * while the forge is down or after a person has closed the incident, and must not fill the spool.
 * So it is told again at gaps that double.
 */
export function reminders(): (differences: Signal[], now: Time) => Signal[] {
  let told = new Map<string, { first: Time; last: Time }>();
  return (differences, now) => {
    const before = told;
    told = new Map();
    return differences.filter(({ fingerprint, startedAt, endedAt }) => {
      const key = JSON.stringify([fingerprint, startedAt, endedAt === undefined]);
      const { first, last } = before.get(key) ?? { first: now, last: now };
      const due = now >= last + Math.min(LONGEST_GAP, last - first);
      told.set(key, { first, last: due ? now : last });
      return due;
    });
  };
}

/**
 * Runs each source as its own key, so that one that fails or hangs holds up no other. The empty key
 * starts and stops them as the config asks.
 */
export function runSources(context: StageContext, kinds: SourceKind[]): Controller {
  const { environment, store, clock, log, spool, state, health, leads } = context;
  const wake = (name: string): void => context.wake(controller, name);
  let plans = new Map<string, SourcePlan>();
  let followed: Config | undefined;
  const running = new Map<string, { source: Source; settings: string }>();
  const failures = new Map<string, { count: number; reason: string }>();

  function stop(name: string): void {
    running.get(name)?.source.stop?.();
    running.delete(name);
  }

  /** While the config is not valid this stalls, and the sources go on as they were. */
  async function followConfig(): Promise<StepResult> {
    const { config, settings } = await store.latest.rules();
    const before = [...plans.keys(), ...health.sources.map(({ name }) => name)];
    plans = new Map(
      kinds.flatMap((kind) => kind(config, settings, environment)).map((plan) => [plan.name, plan]),
    );
    for (const name of new Set([...before, ...plans.keys()]))
      if (!name.startsWith(WEBHOOK)) wake(name);
    if (kinds.length === 0 || !leads()) return DONE;
    const now = clock.now();
    const open = await store.latest.watchedIncidents();
    const { signals, later } = leftUnwatched(open, config, plans, now);
    await report(signals, now, true);
    // A source's last reports may still be on their way to git.
    const changed = (followed ?? config) !== config;
    followed = config;
    return waitUntil(later || changed ? now + MINUTE : Infinity);
  }

  async function sourceFor(plan: SourcePlan): Promise<Source> {
    const [settings, known] = [digest(plan.settings), running.get(plan.name)];
    if (known?.settings === settings) return known.source;
    stop(plan.name);
    const source = plan.start(await state.load(`source.${plan.name}`), () => wake(plan.name));
    running.set(plan.name, { source, settings });
    return source;
  }

  async function report(signals: Signal[], began: Time, current?: boolean): Promise<void> {
    if (signals.length === 0) return;
    await spool.append(
      signals.map((signal) => ({
        signal: bare(signal),
        // It is as old as the look, unless it tells of something that happened during the look.
        receivedAt: Math.max(began, Math.min(signal.endedAt ?? signal.startedAt, clock.now())),
        current,
      })),
    );
    context.notify('alerts');
  }

  async function firingFrom(name: string): Promise<Signal[]> {
    return (await store.latest.watchedIncidents())
      .flatMap(({ signals }) => signals)
      .filter(({ source, endedAt }) => source === name && endedAt === undefined);
  }

  async function look(plan: SourcePlan): Promise<Look> {
    const began = clock.now();
    const found = await (await sourceFor(plan)).look(await firingFrom(plan.name));
    // The reports first: a crash between the two then repeats them, and loses none.
    await report(found.signals, began, found.current);
    if (found.save !== undefined) await state.save(`source.${plan.name}`, found.save);
    return found;
  }

  function failed(name: string, error: unknown): Look {
    // What it holds in memory may be ahead of what reached the spool.
    stop(name);
    const backOff = SECOND * 2 ** (failures.get(name)?.count ?? 0);
    const retry = clock.now() + (error instanceof UserError ? MINUTE : Math.min(MINUTE, backOff));
    const next = Math.max(retry, error instanceof Throttled ? error.until : 0);
    return { signals: [], error: messageOf(error), next };
  }

  async function note(name: string, { cursor, counts, error }: Look): Promise<void> {
    const reason = error === undefined ? undefined : (await redactAndCap(error)).value;
    health.note(name, { cursor, counts, error: reason });
    const known = failures.get(name);
    if (reason === undefined) {
      if (failures.delete(name)) log.info({ source: name }, 'a source is working again');
      return;
    }
    if (reason !== known?.reason) log.error({ source: name, reason }, 'a source is failing');
    failures.set(name, { count: (known?.count ?? 0) + 1, reason });
  }

  const controller: Controller = {
    name: 'sources',
    concurrency: Infinity,
    async step(name) {
      if (name === '') return followConfig();
      const plan = plans.get(name);
      if (!plan || !leads()) {
        stop(name);
        health.forget(name);
        return DONE;
      }
      const found = await look(plan).catch((error: unknown) => failed(name, error));
      await note(name, found);
      return waitUntil(found.next);
    },
    stop: () => [...running.keys()].forEach(stop),
  };
  return controller;
}

/** What sources read. None of it can write. */
export interface SourcePorts {
  cluster: ClusterReader;
  telemetry: Telemetry;
  clock: Clock;
  /** Left out, the cluster is not watched. */
  watcherFor?: (environment: Environment) => ClusterWatcher;
  alertmanagerAt?: (url: string, access: { tenant?: string }) => Alertmanager;
  environment: string;
  store: Pick<Store, 'latest'>;
}
