import { messageOf, Throttled, UserError } from '../core/base/errors.ts';
import { sum } from '../core/base/lists.ts';
import { SEVERITIES, Turns, type Severity } from '../core/base/severity.ts';
import { MINUTE, SECOND, type Time } from '../core/base/time.ts';
import type { Clock } from '../ports/clock.ts';
import type { Log } from '../ports/log.ts';

export type StepResult =
  /** Nothing is left to do until the key is added again. */
  | { kind: 'done' }
  /** Step again at that time, or sooner if the key is added. */
  | { kind: 'wait'; until: Time }
  /** A guard said no, and that is on record. */
  | { kind: 'refused'; reason: string }
  /** A person must change something. It is reported, and looked at again each minute. */
  | { kind: 'stalled'; reason: string };

export const DONE: StepResult = { kind: 'done' };

export function waitUntil(until: Time): StepResult {
  return until === Infinity ? DONE : { kind: 'wait', until };
}

/** Is given a key and never an event, so that a lost or repeated event changes nothing. */
export interface Controller {
  name: string;
  /**
   * How many keys of each severity may be in a step at once, so that noise takes no place from more
   * severe work. With 1, no two steps ever overlap, and the most severe key goes next.
   */
  concurrency: number;
  /**
   * A step that outlasts the Lease may begin something after the new leader has looked. With this,
   * its key is stepped here until it is done.
   */
  seesThrough?: boolean;
  /** Is told when a key is added during its own step, which may then make way. */
  addedMeanwhile?: (key: string) => void;
  /** An error is taken as passing, and the key is retried with a growing delay. */
  step(key: string): Promise<StepResult>;
  /** Lets go of what it holds, once its last step has ended. */
  stop?: () => void;
}

/** With only a name, no two of its steps overlap. */
export function controller(
  about: string | Omit<Controller, 'step'>,
  step: Controller['step'],
): Controller {
  return typeof about === 'string' ? { name: about, concurrency: 1, step } : { ...about, step };
}

/** Is told that a step begins, and gives what to call with how it ended. */
export type StepWatcher = (about: {
  stage: string;
  key: string;
}) => (result: StepResult['kind'] | 'failed') => void;

export interface StalledWork {
  controller: string;
  key: string;
  reason: string;
  since: Time;
}

interface Lane {
  controller: Controller;
  /** Of each key that is ready, running or waiting. */
  severities: Map<string, Severity>;
  ready: Record<Severity, Set<string>>;
  turns: Turns;
  running: Map<string, Promise<void>>;
  /** How many of the running steps began at each severity. */
  places: Record<Severity, number>;
  timers: Map<string, () => void>;
  stalled: Map<string, StalledWork & { failures: number }>;
}

const LONGEST_DELAY = MINUTE;

function stallOnMistake(error: unknown): StepResult {
  if (!(error instanceof UserError)) throw error;
  return { kind: 'stalled', reason: error.message };
}

function firstIdle({ ready, running }: Lane, severity: Severity): string | undefined {
  for (const key of ready[severity]) if (!running.has(key)) return key;
  return undefined;
}

/** One queue for every stage. Duplicate keys merge, and a key is in at most one step at a time. */
export class Queue {
  readonly #clock: Clock;
  readonly #log: Log;
  readonly #watchers: StepWatcher[];
  readonly #lanes = new Map<Controller, Lane>();
  #stopped = false;

  constructor(clock: Clock, log: Log, watchers: StepWatcher[] = []) {
    this.#watchers = watchers;
    this.#clock = clock;
    this.#log = log;
  }

  /** How many steps are under way. */
  get running(): number {
    return sum([...this.#lanes.values()].map(({ running }) => running.size));
  }

  /** The keys whose last step stalled or failed. */
  get stalled(): StalledWork[] {
    return [...this.#lanes.values()].flatMap((lane) => [...lane.stalled.values()]);
  }

  /** With no severity, a key keeps the one that it has, and a new key counts as critical. */
  add(controller: Controller, key = '', given?: Severity): void {
    const lane = this.#laneOf(controller);
    const before = lane.severities.get(key) ?? 'critical';
    const severity = given ?? before;
    if (severity !== before) lane.ready[before].delete(key);
    lane.severities.set(key, severity);
    lane.ready[severity].add(key);
    if (lane.running.has(key)) controller.addedMeanwhile?.(key);
    this.#dispatch(lane);
  }

  /** Starts no more steps, and resolves when those under way have ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    const lanes = [...this.#lanes.values()];
    for (const lane of lanes) for (const cancel of lane.timers.values()) cancel();
    await Promise.all(lanes.flatMap((lane) => [...lane.running.values()]));
    for (const controller of this.#lanes.keys()) controller.stop?.();
  }

  /** After `stop`, steps one controller for as long as it gets on without waiting. */
  async runOut(controller: Controller): Promise<void> {
    const lane = this.#laneOf(controller);
    while (((await this.#step(lane, '')) ?? Infinity) <= this.#clock.now());
  }

  #laneOf(controller: Controller): Lane {
    const lane = this.#lanes.get(controller) ?? {
      controller,
      severities: new Map(),
      ready: { critical: new Set(), warning: new Set(), info: new Set() },
      turns: new Turns(),
      running: new Map(),
      places: { critical: 0, warning: 0, info: 0 },
      timers: new Map(),
      stalled: new Map(),
    };
    this.#lanes.set(controller, lane);
    return lane;
  }

  #dispatch(lane: Lane): void {
    const { concurrency } = lane.controller;
    while (!this.#stopped && (concurrency > 1 || lane.running.size === 0)) {
      const startable = SEVERITIES.filter(
        (severity) =>
          lane.places[severity] < concurrency && firstIdle(lane, severity) !== undefined,
      );
      if (startable.length === 0) return;
      const severity = lane.turns.next(startable);
      this.#start(lane, firstIdle(lane, severity) ?? '', severity);
    }
  }

  #start(lane: Lane, key: string, severity: Severity): void {
    lane.ready[severity].delete(key);
    lane.timers.get(key)?.();
    lane.timers.delete(key);
    lane.places[severity]++;
    // Deferred, so that the key counts as running before its step can add it again.
    const step = Promise.resolve().then(async () => {
      const next = await this.#step(lane, key);
      lane.running.delete(key);
      lane.places[severity]--;
      const ready = lane.ready[lane.severities.get(key) ?? severity];
      if (next === undefined) {
        if (!ready.has(key)) lane.severities.delete(key);
      } else if (next <= this.#clock.now()) ready.add(key);
      else if (!this.#stopped)
        lane.timers.set(
          key,
          this.#clock.at(next, () => this.add(lane.controller, key)),
        );
      this.#dispatch(lane);
    });
    lane.running.set(key, step);
  }

  /** Returns when to step again, if at all. */
  async #step(lane: Lane, key: string): Promise<Time | undefined> {
    const { controller } = lane;
    const fields = { stage: controller.name, key };
    const report = (reason: string, message: string): number => {
      const known = lane.stalled.get(key);
      if (known?.reason !== reason && !this.#stopped)
        this.#log.error({ ...fields, reason }, message);
      const failures = (known?.failures ?? 0) + 1;
      const since = known?.since ?? this.#clock.now();
      lane.stalled.set(key, { controller: controller.name, key, reason, since, failures });
      return failures;
    };

    const ends = this.#watchers.map((watcher) => watcher(fields));
    let result: StepResult;
    try {
      result = await controller.step(key).catch(stallOnMistake);
    } catch (error) {
      for (const end of ends) end('failed');
      const failures = report(messageOf(error), 'a step failed, and will be retried');
      const delay = Math.min(LONGEST_DELAY, SECOND * 2 ** (failures - 1));
      const now = this.#clock.now();
      if (!(error instanceof Throttled)) return now + delay;
      return Math.max(now + delay, error.delay === undefined ? error.until : now + error.delay);
    }
    for (const end of ends) end(result.kind);

    if (result.kind === 'stalled') {
      report(result.reason, 'work is stalled until a person acts');
      return this.#clock.now() + LONGEST_DELAY;
    }
    if (lane.stalled.delete(key)) this.#log.info(fields, 'work has resumed');
    if (result.kind === 'refused') this.#log.warn({ ...fields, reason: result.reason }, 'refused');
    return result.kind === 'wait' ? result.until : undefined;
  }
}
