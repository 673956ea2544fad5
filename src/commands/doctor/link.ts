import { messageOf } from '../../core/base/errors.ts';
import { formatFindings, summariseFindings, type Finding } from '../../present/findings.ts';
import type { Style } from '../../present/style.ts';
import type { Answer } from '../shared/context.ts';

/** Makes the findings of one link in the chain from an alert to a fix. */
interface Link {
  ok(message: string): Finding;
  skip(message: string): Finding;
  warn(message: string, fix: string): Finding;
  fail(message: string, fix: string): Finding;
  /** The faults among these or, with none, one finding that says `fine`. */
  judge(faults: (Finding | false | undefined)[], fine: string): Finding[];
  /** An error becomes a failure of this link alone, so that it hides no other. */
  guard(fix: string, check: () => Promise<Finding | Finding[]>): Promise<Finding[]>;
}

export function link(name: string): Link {
  const self: Link = {
    ok: (message) => ({ link: name, status: 'ok', message }),
    skip: (message) => ({ link: name, status: 'skip', message }),
    warn: (message, fix) => ({ link: name, status: 'warn', message, fix }),
    fail: (message, fix) => ({ link: name, status: 'fail', message, fix }),
    judge(faults, fine) {
      const found = faults.filter((fault) => typeof fault === 'object');
      return found.length > 0 ? found : [self.ok(fine)];
    },
    async guard(fix, check) {
      try {
        return [await check()].flat();
      } catch (error) {
        return [self.fail(messageOf(error), fix)];
      }
    },
  };
  return self;
}

export function anyFailed(findings: Finding[]): boolean {
  return findings.some(({ status }) => status === 'fail');
}

/** `next` is added when nothing failed. */
export function describeFindings(findings: Finding[], style: Style, next = ''): Answer {
  const failed = anyFailed(findings);
  const text = `${formatFindings(findings, style)}\n\n${summariseFindings(findings)}${failed ? '' : next}`;
  return { text, data: { ok: !failed, findings }, failed };
}
