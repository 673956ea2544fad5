import type { Changes, Key, Notify } from './context.ts';
import type { Controller, Queue } from './queue.ts';
import type { Subscription } from './stage.ts';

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
    for (const { controller, wakeOn } of this.listeners(name)) {
      const keysFor = wakeOn[name] as true | ((change: unknown) => Key[]);
      for (const key of keysFor === true ? [''] : keysFor(change)) this.#enqueue(controller, key);
    }
  };

  readonly wake = (controller: Controller, key: Key = ''): void => {
    const subscription = this.#subscriptions.get(controller);
    if (subscription) this.#enqueue(subscription.controller, key);
  };

  #enqueue(controller: Controller, key: Key): void {
    if (typeof key === 'string') this.#queue.add(controller, key);
    else this.#queue.add(controller, key.key, key.severity);
  }
}
