import { stringify } from 'csv-stringify/sync';
import { formatTime, toInstant } from '../core/base/time.ts';
import type { AuditedChange, FilteredAudit, Remark } from '../core/govern/audit.ts';
import { count } from '../core/metrics/measure.ts';
import { describeStep } from '../core/verbs/steps.ts';
import { oneLine } from './escape.ts';
import { blocks, list, sentence, type Style } from './style.ts';

const COLUMNS = [
  'at',
  'environment',
  'service',
  'action',
  'steps',
  'mode',
  'forced',
  'forcedReason',
  'approvers',
  'approverIds',
  'requestedBy',
  'mergedBy',
  'pullRequest',
  'result',
  'undo',
  'verdict',
  'record',
  'commit',
] as const;

type Row = Record<(typeof COLUMNS)[number], string | string[] | number | boolean | null>;

function rowOf({ execution, outcome, undo, verdict, record, commit }: AuditedChange): Row {
  const { proposal, approvers } = execution;
  return {
    at: toInstant(execution.at),
    environment: proposal.environment,
    service: proposal.service.name,
    action: proposal.action,
    // The steps of a claim that failed may be anything at all.
    steps: execution.steps.map((step) =>
      verdict === 'failed' ? JSON.stringify(step) : describeStep(step),
    ),
    mode: proposal.mode,
    forced: proposal.forced !== undefined,
    forcedReason: proposal.forced ?? null,
    approvers: approvers.map(({ login }) => login),
    approverIds: approvers.map(({ id }) => id),
    requestedBy: proposal.requestedBy?.login ?? null,
    mergedBy: execution.consent.merge?.by.login ?? null,
    pullRequest: execution.pullRequest,
    result: outcome?.result ?? null,
    undo: undo?.result ?? null,
    verdict,
    record,
    commit,
  };
}

export function auditData(audit: FilteredAudit): object {
  const dated = (remarks: Remark[]): object[] =>
    remarks.map((remark) => ({ ...remark, at: toInstant(remark.at) }));
  return {
    ok: audit.findings.length === 0,
    head: audit.head,
    commits: audit.commits,
    changes: audit.changes.map(rowOf),
    blocked: dated(audit.blocked),
    notes: dated(audit.notes),
    findings: dated(audit.findings),
    findingsLeftOut: audit.findingsLeftOut,
  };
}

function cellOf(value: Row[keyof Row]): string {
  return oneLine([value].flat().join(', '));
}

/** The byte order mark is how a spreadsheet knows that it is UTF-8. */
export function auditCsv({ changes }: FilteredAudit): string {
  const rows = changes.map(rowOf).map((row) => COLUMNS.map((column) => cellOf(row[column])));
  return stringify(rows, {
    header: true,
    columns: [...COLUMNS],
    bom: true,
    escape_formulas: true,
    // Where the separator is a semicolon, a spreadsheet would start a cell inside unquoted text.
    quoted_string: true,
  });
}

function section(title: string, lines: string[], style: Style): string | false {
  return lines.length > 0 && `${style.heading(title)}\n${list(lines)}`;
}

function describeChange(
  { execution, outcome, undo, verdict }: AuditedChange,
  style: Style,
): string {
  const { action, service, environment, forced } = execution.proposal;
  const approvers = execution.approvers.map(({ login }) => login).join(', ');
  return [
    formatTime(execution.at),
    verdict === 'failed' && style.strong('FAILED THE AUDIT'),
    forced !== undefined && style.strong('FORCED'),
    style.text(`${action} on ${service.name} in ${environment},`),
    `pull request ${execution.pullRequest},`,
    style.text(approvers ? `approved by ${approvers}:` : 'with no approver:'),
    `${outcome?.result ?? 'running'}${undo?.result === 'undone' ? ', then undone' : ''}`,
  ]
    .filter(Boolean)
    .join(' ');
}

function describeRemark({ record, commit, message }: Remark, style: Style): string {
  return `${style.code(record)} in ${style.code(commit.slice(0, 12))}\n  ${style.text(sentence(message))}`;
}

/** What an export leaves unsaid. The verdict is last, where a terminal leaves it in view. */
export function describeVerdict(audit: FilteredAudit, style: Style): string {
  const { changes, findings, findingsLeftOut } = audit;
  const remarks = (title: string, items: Remark[]): string | false =>
    section(
      title,
      items.map((remark) => describeRemark(remark, style)),
      style,
    );
  const scope = `${count(changes.length, 'execution')}, and ${count(audit.commits, 'commit')} up to ${audit.head.slice(0, 12)}`;
  const proof = changes.some(({ verdict }) => verdict === 'consistent')
    ? ' The records agree with each other. Only --online checks the approvals against GitHub.'
    : changes.length > 0 &&
      ` ${audit.confirmedBy ?? 'The forge'} confirms each merge and approval.`;
  return blocks([
    remarks('Blocked by the reconciler', audit.blocked),
    remarks('Notes', audit.notes),
    remarks('Findings', findings),
    findings.length > 0
      ? `✗ ${style.strong(count(findings.length, 'finding'))} in ${scope}.`
      : `✓ ${style.strong('No findings')} in ${scope}.${proof || ''}`,
    findingsLeftOut > 0 && `The filter leaves out ${count(findingsLeftOut, 'finding')}.`,
  ]);
}

export function describeAudit(audit: FilteredAudit, style: Style): string {
  const changes = audit.changes.map((change) => describeChange(change, style));
  return blocks([section('Executions', changes, style), describeVerdict(audit, style)]);
}
