import type { Clock } from '../ports/clock.ts';
import type { Log } from '../ports/log.ts';
import type { Snapshot } from '../store/snapshot.ts';
import type { Store } from '../store/store.ts';
import type { Controller } from './queue.ts';
import type { Notify } from './stage.ts';

/** What every stage is given. */
export interface Context {
  environment: string;
  store: Store;
  clock: Clock;
  log: Log;
  notify: Notify;
  /** Adds one key of a controller to the queue. */
  wake: (controller: Controller, key?: string) => void;
  /** False for the moment in which a change of rules is being judged. Nothing new starts then. */
  rulesSettled: (snapshot: Snapshot) => Promise<boolean>;
}
