import { sum } from '../base/lists.ts';
import { MINUTE, SECOND, type Duration, type Time } from '../base/time.ts';
import { TemplateMiner, templateText } from '../logs/miner.ts';
import { WILDCARD } from '../logs/words.ts';
import { safeTemplate } from '../redact/log-lines.ts';
import { redactAndCap } from '../redact/redact.ts';
import type { SecretNames } from '../redact/secret-names.ts';
import { REDACTED } from '../redact/secret-values.ts';
import type { LogGroup, LogStream } from './log-patterns.ts';

/** A group of log lines, in a form that can be kept and compared. */
export interface Tally extends LogGroup {
  /** These two are redacted. */
  template: string;
  sample: string;
  /** The runs of the containers that logged it, in every pod that was read. */
  streams: LogStream[];
}

/** Limit: This many of a log's patterns are compared with a baseline, errors first. */
const MAX_TALLIED = 100;

/** Enough lines for a template to have become as general as it will. */
const MINED = 50;
/** A template is cut by words, since a cut by length would move with the values in a line. */
const OPENING = /^(?:\s*\S{1,60}){0,30}/;

/** `ranked` has the groups that matter most first. */
export async function tallyLogs(
  ranked: LogGroup[],
  streams: LogStream[],
  redact: string[],
  spared: SecretNames,
): Promise<Tally[]> {
  const groups = ranked.slice(0, MAX_TALLIED);
  const firsts = groups.map(({ samples: [first = ''] }) => first);
  const { value: redacted } = await redactAndCap(firsts, redact, spared);
  return groups.map((group, index) => {
    const miner = new TemplateMiner();
    const mined = group.entries.slice(0, MINED).map(({ message }) => miner.add(message));
    const [text = ''] = mined.slice(-1).map(templateText);
    const sample = redacted[index] ?? '';
    const containers = new Set(group.entries.map(({ container }) => container));
    return {
      ...group,
      sample,
      template: OPENING.exec(safeTemplate(text, sample))?.[0] ?? '',
      streams: streams.filter(({ container }) => containers.has(container)),
    };
  });
}

/** Gives, for any template, those of `known` that the same statement may have printed. */
export function templateMatcher<T extends { template: string }>(
  known: T[],
): (template: string) => T[] {
  const miner = new TemplateMiner();
  // To the miner, a number is a value.
  const idOf = (template: string): string =>
    miner.add(template.replaceAll(WILDCARD, '0').replaceAll(REDACTED, '0')).id;
  const ids = known.map(({ template }) => idOf(template));
  return (template) => {
    const id = idOf(template);
    return known.filter((_, index) => ids[index] === id);
  };
}

/** How much log there is between two times, added up over the pods. */
export function covered(streams: LogStream[], from = -Infinity, to = Infinity): Duration {
  const spans = streams.flatMap((stream) => stream.spans ?? []);
  return sum(spans.map((span) => Math.max(0, Math.min(to, span.to) - Math.max(from, span.from))));
}

export function timesOf({ entries }: LogGroup, from = -Infinity, to = Infinity): Time[] {
  return entries.map(({ at }) => at).filter((at) => at >= from && at < to);
}

/** Over less log than this, a line or two would make a high rate. */
const LEAST_COVERED = 10 * SECOND;

/** Lines a minute in each pod. */
export function rateOf(tally: Tally, from = -Infinity, to = Infinity): number {
  const time = Math.max(LEAST_COVERED, covered(tally.streams, from, to));
  return Number(((timesOf(tally, from, to).length * MINUTE) / time).toPrecision(3));
}

/** Whether lines at these times are still coming at `now`: the silence since the last is no longer than a few of their gaps. */
export function goesOn(times: Time[], now: Time): boolean {
  const [first = 0, last = -Infinity] = [times[0], times.at(-1)];
  return now - last <= Math.max(3 * SECOND, (5 * (last - first)) / Math.max(1, times.length - 1));
}
