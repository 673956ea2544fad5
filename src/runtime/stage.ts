import type { Severity } from '../core/base/severity.ts';
import type { Incident } from '../core/incident/fold.ts';
import { severityOfWork } from '../core/incident/status.ts';
import type { PullRequest } from '../ports/forge.ts';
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
  /** The spool has more in it. */
  alerts: undefined;
  /** Something has happened on the forge, by a webhook's word or by this process's own doing. */
  forge: undefined;
  /** The pull requests have been polled. `ended` has those that were open at the last poll. */
  pulls: { open: PullRequest[]; ended: number[] };
  /** One has opened or closed since the last poll. */
  pullsChanged: { open: PullRequest[]; active: Incident[] };
}

/** Tells of a change, to every controller that listens for it. */
export type Notify = <Name extends keyof Changes>(
  name: Name,
  ...change: Changes[Name] extends undefined ? [] : [Changes[Name]]
) => void;

export type Key = string | { key: string; severity: Severity };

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
export interface Stage<Ports> {
  /** One sentence, for the manual. */
  description: string;
  controllers(ports: Ports): Subscription[];
}

export function eachIncident(incidents: Incident[]): Key[] {
  return incidents.map((incident) => ({ key: incident.path, severity: severityOfWork(incident) }));
}
