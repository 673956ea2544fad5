import { stringify } from 'csv-stringify/sync';
import type { Proposal } from '../core/api/v1/proposal.ts';
import { count } from '../core/base/text.ts';
import { formatTime, toInstant } from '../core/base/time.ts';
import { logins } from '../core/govern/approval.ts';
import type { AuditedChange, FilteredAudit, Remark } from '../core/govern/audit.ts';
import { describeStep } from '../core/verbs/steps.ts';
import { oneLine } from './escape.ts';
import { blocks, list, sentence, type Style } from './style.ts';

type Cell = string | string[] | number | boolean | null;

const COLUMNS: Record<string, (change: AuditedChange & { proposal: Proposal }) => Cell> = {
  at: ({ execution }) => toInstant(execution.at),
  environment: ({ proposal }) => proposal.environment,
  service: ({ proposal }) => proposal.service.name,
  action: ({ proposal }) => proposal.action,
  // The steps of a claim that failed may be anything at all.
  steps: ({ execution, verdict }) =>
    execution.steps.map((step) =>
      verdict === 'failed' ? JSON.stringify(step) : describeStep(step),
    ),
  mode: ({ proposal }) => proposal.mode,
  forced: ({ proposal }) => proposal.forced !== undefined,
  forcedReason: ({ proposal }) => proposal.forced ?? null,
  approvers: ({ execution }) => execution.approvers.map(({ login }) => login),
  approverIds: ({ execution }) => execution.approvers.map(({ id }) => id),
  requestedBy: ({ proposal }) => proposal.requestedBy?.login ?? null,
  mergedBy: ({ execution }) => execution.consent.merge?.by.login ?? null,
  pullRequest: ({ execution }) => execution.pullRequest,
  result: ({ outcome }) => outcome?.result ?? null,
  undo: ({ undo }) => undo?.result ?? null,
  verdict: ({ verdict }) => verdict,
  record: ({ record }) => record,
  commit: ({ commit }) => commit,
};

function rowOf(change: AuditedChange): Record<string, Cell> {
  const facts = { ...change, proposal: change.execution.proposal };
  return Object.fromEntries(Object.entries(COLUMNS).map(([name, cell]) => [name, cell(facts)]));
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

/** The byte order mark is how a spreadsheet knows that it is UTF-8. */
export function auditCsv({ changes }: FilteredAudit): string {
  const rows = changes.map((change) =>
    Object.values(rowOf(change)).map((cell) => oneLine([cell].flat().join(', '))),
  );
  return stringify(rows, {
    header: true,
    columns: Object.keys(COLUMNS),
    bom: true,
    escape_formulas: true,
    // Where the separator is a semicolon, a spreadsheet would start a cell inside unquoted text.
    quoted_string: true,
  });
}

function section(title: string, lines: string[], style: Style): string | false {
  return lines.length > 0 && `${style.heading(title)}\n${list(lines)}`;
}

function describeChange(change: AuditedChange, style: Style): string {
  const { execution, outcome, undo, verdict } = change;
  const { action, service, environment, forced } = execution.proposal;
  const approvers = logins(execution.approvers, '');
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

/** What an export leaves unsaid. The conclusion is last, where a terminal leaves it in view. */
export function describeConclusion(audit: FilteredAudit, style: Style): string {
  const { changes, findings, findingsLeftOut } = audit;
  const line = ({ record, commit, message }: Remark): string =>
    `${style.code(record)} in ${style.code(commit.slice(0, 12))}\n  ${style.text(sentence(message))}`;
  const scope = `${count(changes.length, 'execution')}, and ${count(audit.commits, 'commit')} up to ${audit.head.slice(0, 12)}`;
  const proof = changes.some(({ verdict }) => verdict === 'consistent')
    ? ' The records agree with each other. Only --online checks the approvals against GitHub.'
    : changes.length > 0 &&
      ` ${audit.confirmedBy ?? 'The forge'} confirms each merge and approval.`;
  return blocks([
    section('Blocked by the reconciler', audit.blocked.map(line), style),
    section('Notes', audit.notes.map(line), style),
    section('Findings', findings.map(line), style),
    findings.length > 0
      ? `✗ ${style.strong(count(findings.length, 'finding'))} in ${scope}.`
      : `✓ ${style.strong('No findings')} in ${scope}.${proof || ''}`,
    findingsLeftOut > 0 && `The filter leaves out ${count(findingsLeftOut, 'finding')}.`,
  ]);
}

export function describeAudit(audit: FilteredAudit, style: Style): string {
  const changes = audit.changes.map((change) => describeChange(change, style));
  return blocks([section('Executions', changes, style), describeConclusion(audit, style)]);
}
