import type { Account } from '../../core/api/v1/fields.ts';
import { UserError } from '../../core/base/errors.ts';
import type { Environment } from '../../core/config/settings.ts';
import type { ClusterReader } from '../../core/kinds/cluster-reader.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Repository } from '../../ports/repository.ts';
import type { Style } from '../../present/style.ts';
import type { Records } from '../../store/records.ts';
import { Snapshot } from '../../store/snapshot.ts';

/** What a person at a terminal works with. The forge acts as them. */
export interface CommandContext {
  records: Records;
  forge: Forge;
  clock: Clock;
  operator: Account;
  /** Throws where there is no such cluster to talk to. It gives up quickly, since a person is waiting. */
  cluster: (settings: Environment) => Promise<ClusterReader>;
  /** What to tell a person who has not signed in to the forge. */
  signInAdvice?: string;
  style: Style;
}

/** What a command found: as text for a person, and as data for `--json`. */
export interface Answer {
  text: string;
  data?: unknown;
  /** Goes to standard error. */
  warning?: string;
  /** Makes the exit code 1. */
  failed?: boolean;
}

export async function fetchLatest(repository: Repository): Promise<Snapshot> {
  const head = await repository.fetch(repository.main);
  if (head === undefined) throw new UserError(`The repository has no ${repository.main} yet.`);
  return new Snapshot(repository, head);
}
