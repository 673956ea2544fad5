import type { Severity } from '../core/base/severity.ts';
import type { Incident } from '../core/incident/fold.ts';
import type { Entry } from '../core/journal/entry.ts';
import type { Clock } from '../ports/clock.ts';
import type { PullRequest } from '../ports/forge.ts';
import type { Log } from '../ports/log.ts';
import type { Snapshot } from '../store/snapshot.ts';
import type { Store } from '../store/store.ts';
import type { Controller } from './queue.ts';

/** The changes that can wake a controller, each with what it tells. A timer is a step's own `waitUntil`. */
export interface Changes {
  /** The process has started. */
  start: undefined;
  /** This replica has begun to lead, or the rules in force are known again. What it missed is lost. */
  resync: undefined;
  /** The default branch has moved. */
  commit: undefined;
  /** The rules have changed, or have been read for the first time. */
  rules: undefined;
  /** Their records have changed. With `rules` and `resync`, it is every active incident. */
  incidents: Incident[];
  /** The journal has noted these, and its reader already gives them. */
  journal: Entry[];
  /** The spool has more in it. */
  alerts: undefined;
  /** Something has happened on the forge, by a webhook's word or by this process's own doing. */
  forge: undefined;
  /** The pull requests have been polled. `ended` has those that were open at the last poll. */
  pulls: { open: PullRequest[]; ended: number[] };
  /** One has opened or closed since the last poll. */
  pullsChanged: { open: PullRequest[] };
}

/** With a severity, more severe work goes first. */
export type Key = string | { key: string; severity: Severity };

/** Tells of a change, to every controller that listens for it. */
export type Notify = <Name extends keyof Changes>(
  name: Name,
  ...change: Changes[Name] extends undefined ? [] : [Changes[Name]]
) => void;

/** What every controller is given. */
export interface Context {
  environment: string;
  store: Store;
  clock: Clock;
  log: Log;
  notify: Notify;
  /** Adds one key of a controller to the queue. */
  wake: (controller: Controller, key?: Key) => void;
  /** False for the moment in which a change of rules is being judged. Nothing new starts then. */
  rulesSettled: (snapshot: Snapshot) => Promise<boolean>;
  /**
   * Reads mutes and silences afresh, for whoever is about to do what they hold back. False if the
   * incident's records did not show them: they do now, and the step is woken again.
   */
  quietSettled: (incident: Incident) => Promise<boolean>;
}
