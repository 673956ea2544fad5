import type { Oid } from '../api/v1/fields.ts';
import type { RulesVerdict } from '../api/v1/rules-review.ts';
import { groupBy } from '../base/lists.ts';
import { count } from '../base/text.ts';
import { formatTime, SECOND } from '../base/time.ts';
import { doubtsOf, type Doubts, type LoadedConfig, type Problem } from '../config/config.ts';
import { roleOf } from '../config/files.ts';
import { unknownServices } from '../config/unknown-services.ts';
import { newAllowances } from './allowances.ts';
import { judgeApproval } from './approval.ts';
import { backtestRules } from './backtest.ts';
import { check, type Case, type Decision, type FileChange, type Reason } from './decision.ts';
import { sameRules, tighter } from './tighten.ts';

export function isSingleOperator(rules: LoadedConfig): boolean {
  return rules.ok && [...rules.config.policies.values()].every((policy) => policy.singleOperator);
}

/** How many people a change of these rules needs. */
export function approvalsFor(rules: LoadedConfig): number {
  const policies = rules.ok ? [...rules.config.policies.values()] : [];
  return Math.max(1, ...policies.map(({ approvals }) => approvals.reversible));
}

/** What holds when `written` has skipped review, and `reviewed` was in force before. */
export function withoutLoosening(reviewed: LoadedConfig, written: LoadedConfig): LoadedConfig {
  if (!written.ok || written === reviewed || isSingleOperator(reviewed)) return written;
  if (!reviewed.ok)
    return {
      ok: false,
      problems: reviewed.problems.map((problem) => ({
        ...problem,
        message: `in the last reviewed rules, ${problem.message}`,
        fix: 'Merge a pull request that changes the rules, and passes the checks.',
      })),
    };
  const config = tighter(reviewed.config, written.config);
  if (sameRules(config, written.config)) return written;
  const allowances = newAllowances(config, written.config);
  const waiting = allowances.length > 0 ? allowances : ['changes of settings, or of the catalog'];
  return { ...written, config, waiting };
}

/** `before` is what `verdict` leaves in force. */
export function afterSkippedReview(
  verdict: RulesVerdict,
  before: LoadedConfig,
  { commit, written, reason }: { commit: Oid; written: LoadedConfig; reason?: string },
): RulesVerdict {
  const after = withoutLoosening(before, written);
  const next = { ...verdict, commit, skipped: verdict.skipped.concat(reason ?? []) };
  if (!after.ok || !before.ok) return next;
  if (!after.waiting) return { ...next, reviewed: commit, tightened: [] };
  return sameRules(after.config, before.config)
    ? next
    : { ...next, tightened: [...verdict.tightened, commit] };
}

/** Stopping everything must never wait for a second person. */
export function onlyStops(changes: FileChange[], after: LoadedConfig | undefined): boolean {
  return (
    changes.length === 1 &&
    roleOf(changes[0]?.path ?? '') === 'kill-switch' &&
    after?.ok === true &&
    after.config.killSwitch.engaged
  );
}

/** An approval accepts what skipped review only if that was there to be seen. */
function consentAfter({ consent, unreviewed }: Case): Case['consent'] {
  // The forge counts in whole seconds.
  const since = Math.floor((unreviewed?.since ?? 0) / SECOND) * SECOND;
  const reviews = consent.reviews.map((review) =>
    review.at < since ? { ...review, current: false } : review,
  );
  return { ...consent, reviews };
}

function unreviewedNote({ since, reviewed, paths }: NonNullable<Case['unreviewed']>): string {
  return `It also accepts what has skipped review since commit ${reviewed.slice(0, 12)}, so an approval from before ${formatTime(since)} does not count. That changed ${paths.join(', ')}`;
}

/** Lines move, so what was there before is known by its words and by how often they came. */
function added<T extends { line: number }>(before: T[], after: T[]): T[] {
  const keyOf = (item: T): string => JSON.stringify({ ...item, line: 0, fix: '' });
  const earlier = groupBy(before, keyOf);
  return [...groupBy(after, keyOf)].flatMap(([key, alike]) =>
    alike.slice(earlier.get(key)?.length),
  );
}

/** A change answers only for what it adds, so an old slip never holds up an urgent one. */
export function newDoubts({ rules, nextRules }: Case): Doubts {
  const [was, now] = [doubtsOf(rules), doubtsOf(nextRules)];
  return {
    mistakes: added(was.mistakes, now.mistakes),
    warnings: added(was.warnings, now.warnings),
    undeclared: added(was.undeclared, now.undeclared),
  };
}

function placed({ file, line, message }: Omit<Problem, 'fix'>): string {
  return `${file}:${line}: ${message}`;
}

/** Decides a change of settings, catalog or policy. It is approved under the rules that it replaces. */
export function decideRules(facts: Case): Decision {
  const { changes, rules, nextRules, past = [], unreviewed } = facts;
  const before = rules.ok ? rules.config : undefined;
  const after = nextRules?.ok ? nextRules.config : undefined;
  const { mistakes, warnings, undeclared } = newDoubts(facts);
  // Rules load with these mistakes. So none holds up a repair, or undoes a merge that an older check passed.
  const [refused, noted] = before && !facts.consent.merge ? [mistakes, []] : [[], mistakes];
  const problems = nextRules && !nextRules.ok ? nextRules.problems : refused;
  const reasons = problems.map((problem): Reason => ({
    rule: 'config',
    message: placed(problem),
    clear: problem.fix,
  }));
  const unknown = after ? unknownServices(undeclared, after, facts.running ?? new Map()) : [];
  // It needs no approval, and so accepts nothing.
  const stops = before !== undefined && onlyStops(changes, nextRules);
  const notes =
    before && after && !stops
      ? newAllowances(before, after).map((line) => `Newly allows: ${line}`)
      : [];

  const approval = judgeApproval(consentAfter(facts), {
    quorums: [{ count: stops ? 0 : approvalsFor(rules) }],
    singleOperator: isSingleOperator(rules),
  });

  const allowed = notes.length > 0 ? count(notes.length, 'new thing') : 'nothing new';
  const passed = before ? `The rules stay valid, and allow ${allowed}` : 'The rules become valid';
  return {
    kind: 'rules',
    governance: check(reasons, passed),
    approval: approval.check,
    approvers: approval.approvers,
    notes: [
      ...(unreviewed && !stops ? [unreviewedNote(unreviewed)] : []),
      ...[...noted, ...unknown, ...warnings].map((doubt) => `${placed(doubt)}. ${doubt.fix}`),
      ...notes,
      ...(before && after ? backtestRules(past, before, after) : []),
    ],
  };
}
