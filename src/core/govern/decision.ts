import type { Consent, RecentClaim } from '../api/v1/execution.ts';
import type { Account, Oid } from '../api/v1/fields.ts';
import type { Proposal } from '../api/v1/proposal.ts';
import { present } from '../base/lists.ts';
import type { Time } from '../base/time.ts';
import type { LoadedConfig } from '../config/config.ts';
import type { Running } from '../config/unknown-services.ts';
import type { Incident } from '../incident/fold.ts';

export interface FileVersion {
  oid: Oid;
  /** False for a symlink, a submodule or an executable. */
  plain: boolean;
  /** A symlink or a submodule, whose content is somewhere else. */
  link?: true;
}

export interface FileChange {
  path: string;
  before?: FileVersion;
  after?: FileVersion;
}

/** All that a decision rests on. Rules and records are the base branch's, never the head's. */
export interface Case {
  changes: FileChange[];
  rules: LoadedConfig;
  /** The incidents whose proposals the changes add or remove. */
  incidents: Incident[];
  claims: RecentClaim[];
  /** When a proposal is added: its text, and the rules at the commit that its diagnosis names. */
  added?: { text: string; basisRules?: LoadedConfig; setbackAt?: Time };
  /** When rules are changed: what they would become. */
  nextRules?: LoadedConfig;
  /** When rules are changed: what skipped review earlier, and would come into force with this. */
  unreviewed?: { since: Time; reviewed: Oid; paths: string[] };
  /** When rules are changed: recent incidents that had a proposal, to try the new rules on. */
  past?: Incident[];
  /** When rules are changed: the workloads that the checker can see, if it has a cluster. */
  running?: Running;
  consent: Consent;
  now: Time;
}

export type Rule =
  | 'scope'
  | 'config'
  | 'catalog'
  | 'evidence'
  | 'prediction'
  | 'stale'
  | 'expiry'
  | 'floor'
  | 'freeze'
  | 'rate'
  | 'breaker'
  | 'held'
  | 'kill-switch'
  | 'undo'
  | 'approval';

export interface Reason {
  rule: Rule;
  message: string;
  /** What would clear it. */
  clear: string;
}

/** A reason for each message whose condition holds. */
export function reasonsFor(
  rule: Rule,
  clear: string,
  ...messages: (string | false | undefined)[]
): Reason[] {
  return present(...messages).map((message) => ({ rule, message, clear }));
}

export interface Check {
  state: 'success' | 'pending' | 'failure';
  summary: string;
  reasons: Reason[];
}

export interface Decision {
  kind: 'proposal' | 'revert' | 'rules' | 'records' | 'unrelated';
  governance: Check;
  approval: Check;
  approvers: Account[];
  /** Worth knowing, and no obstacle: what a revert restores, or what new rules allow. */
  notes: string[];
  /** What could not be checked of a proposal that another version drafted. */
  unchecked?: string;
  proposal?: Proposal;
  /** Policy lets this proposal merge by itself. */
  autoMerge?: boolean;
}

export function check(
  reasons: Reason[],
  passed: string,
  otherwise: Check['state'] = 'failure',
): Check {
  const [first] = reasons;
  if (!first) return { state: 'success', summary: passed, reasons };
  const more = reasons.length > 1 ? ` (and ${reasons.length - 1} more)` : '';
  return { state: otherwise, summary: first.message + more, reasons };
}

export function passes({ governance, approval }: Decision): boolean {
  return governance.state === 'success' && approval.state === 'success';
}

export function reasonsOf({ governance, approval }: Decision): Reason[] {
  return [...governance.reasons, ...approval.reasons];
}
