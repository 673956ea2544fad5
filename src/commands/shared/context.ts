import type { Account } from '../../core/api/v1/fields.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Forge } from '../../ports/forge.ts';
import type { Style } from '../../present/style.ts';
import type { Records } from '../../store/records.ts';

/** What a person at a terminal works with. The forge acts as them. */
export interface CommandContext {
  records: Records;
  forge: Forge;
  clock: Clock;
  operator: Account;
  style: Style;
}

/** What a command found: as text for a person, and as data for `--json`. */
export interface Answer {
  text: string;
  data: unknown;
  /** Makes the exit code 1. */
  failed?: boolean;
}
