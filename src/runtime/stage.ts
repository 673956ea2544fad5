import type { Duration } from '../core/base/time.ts';
import type { Incident } from '../core/incident/fold.ts';
import { severityOfWork } from '../core/incident/status.ts';
import type { Board, Forge } from '../ports/forge.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Spool } from '../ports/spool.ts';
import type { Changes, Context, Key } from './context.ts';
import type { Health } from './health.ts';
import type { Outbox } from './outbox.ts';
import type { Announce } from './problems.ts';
import type { Controller } from './queue.ts';
import type { Sources } from './toolbox.ts';

/** What a stage is given. Nothing in it can write to a cluster or to manifests. */
export interface StageContext extends Context {
  forge: Forge;
  /** The same forge, if it has issues and comments. */
  board?: Forge & Board;
  pollInterval: Duration;
  sources: Sources;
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
