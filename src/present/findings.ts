import { count } from '../core/base/text.ts';
import type { Style } from './style.ts';

/** What `pullcord doctor` found about one link. `skip` means that it could not be looked at. */
export type Finding = { link: string; message: string } & (
  { status: 'ok' | 'skip' } | { status: 'warn' | 'fail'; fix: string }
);

export function formatFindings(findings: Finding[], style: Style): string {
  const width = Math.max(...findings.map(({ link }) => link.length));
  return findings
    .flatMap((finding) => {
      const status = finding.status === 'fail' ? style.strong('FAIL') : finding.status.padEnd(4);
      const line = `${status}  ${finding.link.padEnd(width)}  ${style.text(finding.message)}`;
      return 'fix' in finding
        ? [line, `${' '.repeat(width + 8)}Fix: ${style.text(finding.fix)}`]
        : line;
    })
    .join('\n');
}

export function summariseFindings(findings: Finding[]): string {
  const total = (wanted: Finding['status']): number =>
    findings.filter(({ status }) => status === wanted).length;
  const skipped = total('skip') > 0 ? `, ${total('skip')} not checked` : '';
  return `${count(total('fail'), 'failure')}, ${count(total('warn'), 'warning')}${skipped}.`;
}
