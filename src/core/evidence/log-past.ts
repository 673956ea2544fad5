import { sum, unique } from '../base/lists.ts';
import { MINUTE, SECOND, type Time } from '../base/time.ts';
import type { Baseline, LogBefore } from './baseline.ts';
import { LEAD } from './definition.ts';
import type { LogPattern, LogStream } from './log-patterns.ts';
import { covered, goesOn, templateMatcher, rateOf, timesOf, type Tally } from './log-rates.ts';

// What a baseline keeps of a log, and what that says of the log as it is now.

/** Limit: A baseline keeps this many log patterns, errors first. */
const MAX_KNOWN = 30;
/** With fewer lines than this, a rate is chance. */
const FEW = 5;
/** A pattern that is this many times as common as it was is no longer what the service always did. */
const RISE = 10;
/** Absence means something once the log would have held this many lines at the present rate. */
const EXPECTED = 3;

/** `streams` end at `at`. */
export function logBefore(tallies: Tally[], streams: LogStream[], at: Time): LogBefore | undefined {
  if (covered(streams) === 0) return undefined;
  const begins = Math.min(...streams.flatMap(({ spans = [] }) => spans.map(({ from }) => from)));
  const earlyEnds = Math.max(at - LEAD, begins + (at - begins) / 3);
  const patterns = tallies.map((tally) => {
    // An average would hide harm that began a moment ago, and a later change would get the blame.
    const lately = [10 * SECOND, MINUTE, LEAD].flatMap((span) => {
      const times = timesOf(tally, at - span);
      return times.length >= FEW && goesOn(times, at) ? rateOf(tally, at - span) : [];
    });
    const perMinute = Math.max(rateOf(tally), ...lately);
    const earlyPerMinute = Math.max(
      ...[Infinity, LEAD].map((span) => rateOf(tally, earlyEnds - span, earlyEnds)),
    );
    const [later] = perMinute < RISE * earlyPerMinute ? [] : timesOf(tally, earlyEnds);
    const { template, trouble, firstAt } = tally;
    return { template, trouble, perMinute, earlyPerMinute, since: later ?? firstAt };
  });
  patterns.sort((a, b) => Number(b.trouble) - Number(a.trouble) || b.perMinute - a.perMinute);
  const containers = unique(streams.map(({ container = '' }) => container));
  return {
    covered: Object.fromEntries(
      containers.map((name) => [name, covered(streams.filter((one) => one.container === name))]),
    ),
    patterns: patterns.slice(0, MAX_KNOWN),
    rest: patterns[MAX_KNOWN]?.perMinute ?? 0,
  };
}

/** A pattern as it is now, beside what one baseline knows of it. */
interface Comparison {
  perMinute: number;
  usual: boolean;
  /** It was usual in the early part of the baseline's log too. */
  settled: boolean;
  since?: Time;
}

/** Gives nothing for a pattern of which the baseline has too little log to tell. */
export function comparedWith({ at, log }: Baseline): (tally: Tally) => Comparison | undefined {
  if (!log) return () => undefined;
  const match = templateMatcher(log.patterns);
  return (tally) => {
    const known = match(tally.template);
    const times = timesOf(tally, at);
    const now = rateOf(tally, times[0] ?? at);
    if (known.length > 0) {
      // What each pod says once as it starts comes in a heap after any rollout.
      const isAbout = (rate: number): boolean =>
        rate > 0 && (times.length < FEW * tally.streams.length || now < RISE * rate);
      const perMinute = sum(known.map((each) => each.perMinute));
      const settled = isAbout(sum(known.map((each) => each.earlyPerMinute)));
      const since = Math.min(...known.map((each) => each.since));
      return { perMinute, usual: isAbout(perMinute), settled, since };
    }
    // A container that is new had logged nothing in all the time of the others.
    const name = tally.streams[0]?.container ?? '';
    const read = Object.hasOwn(log.covered, name)
      ? [log.covered[name] ?? 0]
      : Object.values(log.covered);
    const telling = tally.crashed ?? (now * Math.max(...read)) / MINUTE >= EXPECTED;
    return telling && tally.firstAt >= at - SECOND && now >= RISE * log.rest
      ? { perMinute: 0, usual: false, settled: false }
      : undefined;
  };
}

type Past = Pick<LogPattern, 'age' | 'before' | 'loggedSince'>;

/** What the baselines add to a pattern, for an incident that began at `since`. */
export function pastIn(baselines: Baseline[], since: Time): (tally: Tally) => Past {
  const comparers = baselines.map(comparedWith);
  return (tally) => {
    const all = baselines.map(({ at, routine }, index) => ({
      ...{ at, routine },
      found: comparers[index]?.(tally),
    }));
    const before = all.flatMap(({ at, routine, found }) =>
      found && !routine ? [{ at, perMinute: found.perMinute, usual: found.usual }] : [],
    );
    const lastAbsent = all.findLastIndex(({ found }) => found?.usual === false);
    const starts = all.slice(lastAbsent + 1).flatMap(({ found }) => found?.since ?? []);
    const loggedSince = Math.min(...starts);

    // A routine one may have been taken as the trouble began, and before it was alerted on.
    const earliest = all
      .slice(lastAbsent + 1)
      .find(({ at, routine, found }) => (at < since - LEAD ? found : !routine));
    const isOld = earliest?.found?.usual && earliest.found.settled && earliest.at < since;
    const isNew = (all[lastAbsent]?.at ?? -Infinity) >= since - LEAD;
    return {
      age: isNew ? 'new' : isOld ? 'old' : tally.age,
      ...(before.length > 0 && { before }),
      ...(loggedSince < tally.firstAt && { loggedSince }),
    };
  };
}
