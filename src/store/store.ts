import type { OutcomeSummary, RecentClaim } from '../core/api/v1/execution.ts';
import type { Oid } from '../core/api/v1/fields.ts';
import { incidentPathOf } from '../core/api/v1/paths.ts';
import type { Priority } from '../core/base/budget.ts';
import { UserError } from '../core/base/errors.ts';
import { unique, uniqueBy } from '../core/base/lists.ts';
import type { Config } from '../core/config/config.ts';
import type { Policy } from '../core/config/policy.ts';
import type { Environment } from '../core/config/settings.ts';
import { attemptOf, phaseOf, type Attempt, type Incident } from '../core/incident/fold.ts';
import { isRequest } from '../core/incident/request.ts';
import { leftFiring } from '../core/incident/status.ts';
import type { Repository } from '../ports/repository.ts';
import { withBackground } from './background.ts';
import { changedSince } from './checkpoint.ts';
import type { NewCommit, Records } from './records.ts';
import type { Snapshot } from './snapshot.ts';
import { outcomeCommit } from './writes.ts';

export interface EnvironmentRules {
  config: Config;
  policy: Policy;
  settings: Environment;
}

/** One environment's records at one commit. Another environment's are not there. */
export class View {
  /** The whole repository at that commit, for files, history and governance. */
  readonly snapshot: Snapshot;
  readonly environment: string;

  constructor(snapshot: Snapshot, environment: string) {
    this.snapshot = snapshot;
    this.environment = environment;
  }

  get commit(): Oid {
    return this.snapshot.commit;
  }

  /** The rules in force. While they are not valid this throws, so whatever needs them stalls. */
  async rules(): Promise<EnvironmentRules> {
    const rules = await this.snapshot.rules();
    if (!rules.ok) {
      const [{ file, line, message } = { file: '', line: 0, message: '' }] = rules.problems;
      throw new UserError(
        `The config on the default branch is not valid (${file}:${line}: ${message}). Run pullcord validate.`,
      );
    }
    const policy = rules.config.policies.get(this.environment);
    const settings = rules.config.settings.environments[this.environment];
    if (!policy || !settings)
      throw new UserError(`pullcord.yaml has no environment ${this.environment}.`);
    return { config: rules.config, policy, settings };
  }

  readonly owns = ({ opening }: Incident): boolean => opening.environment === this.environment;

  async incident(path: string | undefined): Promise<Incident | undefined> {
    const incident = path === undefined ? undefined : await this.snapshot.incident(path);
    return incident && this.owns(incident) ? incident : undefined;
  }

  /** Leaves out any that is missing or damaged. */
  async readableIncidents(paths: Iterable<string>): Promise<Incident[]> {
    return (await this.snapshot.readableIncidents(paths)).filter(this.owns);
  }

  async openIncidents(): Promise<Incident[]> {
    return (await this.snapshot.open()).incidents.filter(this.owns);
  }

  /** Those that are over and have left background firing, each with only those signals. */
  async background(): Promise<Incident[]> {
    return (await withBackground(this.snapshot))
      .filter(this.owns)
      .map((incident) => ({ ...incident, signals: leftFiring(incident) }));
  }

  /** Those that a report can belong to. Each signal that is known to fire is in one of them. */
  async watchedIncidents(): Promise<Incident[]> {
    const open = (await this.openIncidents()).filter((one) => !one.recovery && !isRequest(one));
    return [...open, ...(await this.background())];
  }

  async claims(): Promise<RecentClaim[]> {
    return (await this.snapshot.claims()).filter((claim) => claim.environment === this.environment);
  }

  /** The paths of the incidents that a recent claim fixed. Nothing else leads back to a closed one. */
  async recentlyFixed(): Promise<string[]> {
    const fixes = (await this.claims()).filter(({ result }) => result === 'fixed');
    return unique(fixes.flatMap(({ attempt }) => incidentPathOf(attempt) ?? []));
  }
}

/** The operations repository as a stage sees it: typed records, for one environment. */
export class Store {
  readonly environment: string;
  readonly repository: Repository;
  /** The push budget, with which a stage pays for a pull request's branch. */
  readonly budget: Pick<Records, 'pushes' | 'payForBranch'>;
  readonly #records: Records;

  constructor(records: Records, environment: string) {
    this.environment = environment;
    this.repository = records.repository;
    this.budget = records;
    this.#records = records;
  }

  /** The newest commit that has been seen. */
  get latest(): View {
    return new View(this.#records.latest, this.environment);
  }

  /** The newest commit on the forge. */
  async sync(): Promise<View> {
    return new View(await this.#records.sync(), this.environment);
  }

  /** Every incident that may have work left: those that are open, and those changed since the checkpoint. */
  async activeIncidents(view = this.latest): Promise<Incident[]> {
    const changed = await changedSince(view.snapshot, this.#records.handled);
    const incidents = [...(await view.openIncidents()), ...changed.incidents.filter(view.owns)];
    return uniqueBy(incidents, ({ path }) => path);
  }

  /** For text on its way to git, the forge or a notice. */
  redact<T>(outside: T): Promise<T> {
    return this.#records.latest.redact(outside);
  }

  /** As `Records.write`: the plan may run again, so it must only read. */
  write(
    priority: Priority,
    plan: (tip: View) => Promise<NewCommit[]>,
    withdraw?: AbortSignal,
  ): Promise<boolean> {
    return this.#records.write(priority, (tip) => plan(new View(tip, this.environment)), withdraw);
  }

  /** Writes about an attempt as it is at the push, which may not be how the caller last saw it. */
  writeAttempt(
    priority: Priority,
    seen: { incident: Incident; attempt: Attempt },
    plan: (attempt: Attempt, incident: Incident, tip: View) => NewCommit[] | Promise<NewCommit[]>,
  ): Promise<boolean> {
    return this.write(priority, async (tip) => {
      const incident = await tip.incident(seen.incident.path);
      const attempt = attemptOf(incident, seen.attempt.number);
      return incident && attempt ? plan(attempt, incident, tip) : [];
    });
  }

  /** Ends an attempt whose proposal is not on the default branch. If it has got there since, it is the reconciler's. */
  endUnmerged(
    seen: { incident: Incident; attempt: Attempt },
    { result, reason }: OutcomeSummary,
  ): Promise<boolean> {
    return this.writeAttempt('routine', seen, (attempt, incident) => {
      const outcome = { at: this.#records.clock.now(), result, reason, written: 0 };
      return phaseOf(attempt) === 'proposed' ? [outcomeCommit(incident, attempt, outcome)] : [];
    });
  }
}
