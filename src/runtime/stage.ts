import type { Duration } from '../core/base/time.ts';
import type { Incident } from '../core/incident/fold.ts';
import { severityOfWork } from '../core/incident/status.ts';
import type { Board, Forge } from '../ports/forge.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Spool } from '../ports/spool.ts';
import type { Rehearse } from './commands/given.ts';
import type { Changes, Context, Key, Notify } from './context.ts';
import type { Health } from './health.ts';
import type { Outbox } from './outbox.ts';
import type { Announce } from './problems.ts';
import type { Controller, Queue } from './queue.ts';
import type { Sources } from './toolbox.ts';

/** What a stage is given. Nothing in it can write to a cluster or to manifests. */
export interface StageContext extends Context {
  forge: Forge;
  /** The same forge, if it has issues and comments. */
  board?: Forge & Board;
  pollInterval: Duration;
  sources: Sources;
  rehearse: Rehearse;
  spool: Spool;
  state: LocalState;
  health: Health;
  outbox: Outbox;
  announce: Announce;
  /** What is wrong with Pullcord itself. */
  problems: () => string[];
  leads: () => boolean;
}

/** A controller, and when it runs. */
export interface Subscription {
  /** Left out where this forge or these settings have no use for it. */
  controller: Controller | undefined;
  /** The keys that each change adds. `true` adds the empty key, for a controller that has no other. */
  wakeOn: { [Name in keyof Changes]?: true | ((change: Changes[Name]) => Key[]) };
  /** It runs on a standby too, and in a process whose `--only` leaves its stage out. */
  everywhere?: true;
}

/** Its name is its key in src/stages/stages.ts. */
export interface Stage<Ports = StageContext> {
  /** One sentence, for the manual. */
  description: string;
  controllers(ports: Ports): Subscription[];
}

export function eachIncident(incidents: Incident[]): Key[] {
  return incidents.map((incident) => ({ key: incident.path, severity: severityOfWork(incident) }));
}

type Running = Subscription & { controller: Controller };

/** The controllers of one process. It turns each change into keys on their queue. */
export class Manager {
  readonly #queue: Queue;
  /** By the controller as it was before it was wrapped. */
  readonly #subscriptions = new Map<Controller, Running>();

  constructor(queue: Queue) {
    this.#queue = queue;
  }

  /** `wrap` gives the form in which it runs. */
  add(
    controller: Controller | undefined,
    wakeOn: Subscription['wakeOn'],
    wrap = (own: Controller): Controller => own,
  ): void {
    if (controller) this.#subscriptions.set(controller, { controller: wrap(controller), wakeOn });
  }

  listeners(name: keyof Changes): Running[] {
    return [...this.#subscriptions.values()].filter(({ wakeOn }) => wakeOn[name]);
  }

  readonly notify: Notify = (name, ...[change]) => {
    for (const [controller, { wakeOn }] of this.#subscriptions) {
      const keysFor = wakeOn[name] as true | ((change: unknown) => Key[]) | undefined;
      const keys = keysFor === true ? [''] : (keysFor?.(change) ?? []);
      for (const key of keys) this.wake(controller, key);
    }
  };

  readonly wake = (controller: Controller, key: Key = ''): void => {
    const wrapped = this.#subscriptions.get(controller)?.controller;
    if (!wrapped) return;
    if (typeof key === 'string') this.#queue.add(wrapped, key);
    else this.#queue.add(wrapped, key.key, key.severity);
  };
}
