import type { Changes, Notify } from './context.ts';
import type { Controller, Queue } from './queue.ts';
import type { Key, Subscription } from './stage.ts';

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
      for (const each of keysFor === true ? [''] : keysFor(change))
        if (typeof each === 'string') this.#queue.add(controller, each);
        else this.#queue.add(controller, each.key, each.severity);
    }
  };

  readonly wake = (controller: Controller, key?: string): void => {
    const subscription = this.#subscriptions.get(controller);
    if (subscription) this.#queue.add(subscription.controller, key);
  };
}
