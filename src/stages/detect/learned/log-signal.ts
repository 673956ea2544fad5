import type { Signal } from '../../../core/api/v1/incident.ts';
import { digest } from '../../../core/base/json.ts';
import type { PatternDetection } from '../../../core/logs/watch.ts';
import { formatValue } from '../../../core/metrics/measure.ts';
import { safeTemplate } from '../../../core/redact/log-lines.ts';
import { maskOwn } from '../../../core/redact/own-patterns.ts';
import { redact, redactAndCap } from '../../../core/redact/redact.ts';
import type { Owner } from './log-owner.ts';
import { rounded } from './measure.ts';

export function logFingerprint(source: string, owner: Owner, pattern: string): string {
  return digest([source, owner.key, pattern]);
}

export function severityOf({ trouble }: Pick<PatternDetection, 'trouble'>): Signal['severity'] {
  return trouble ? 'warning' : 'info';
}

/** The template is redacted here, beside its line: with its numbers gone, it may match no pattern. */
export async function logSignal(
  source: string,
  owner: Owner,
  { id, reason, value, baseline, confidence, startedAt, ...finding }: PatternDetection,
  patterns: string[] = [],
): Promise<Signal> {
  const { value: template } = await redactAndCap(
    safeTemplate(finding.template, maskOwn(await redact(finding.sample), patterns)),
  );
  const { service, namespace } = owner;
  const usually =
    reason === 'new' ? 'never seen before' : `usually ${formatValue(baseline, 'number')}`;
  return {
    source,
    fingerprint: logFingerprint(source, owner, id),
    name: reason === 'new' ? 'LogPatternNew' : 'LogPatternSurge',
    severity: severityOf(finding),
    summary: `${formatValue(value, 'number')} a minute, ${usually}: ${template}`,
    labels: { ...(namespace && { namespace }), ...(service && { service: service.name }) },
    ...(service && { service }),
    facts: { value: rounded(value), pattern: id, template },
    baseline: rounded(baseline),
    confidence,
    startedAt,
  };
}

/** Whether a signal's pattern has gone, or fallen to half of the rate that it was raised at. */
export function isCalm({ name, facts }: Signal, rate: number): boolean {
  return name === 'LogPatternNew' ? rate === 0 : rate < Number(facts?.value) / 2;
}
