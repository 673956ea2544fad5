import { confidenceFor, type Change, type Detection, type Ending } from '../base/detection.ts';
import { DAY, HOUR, MINUTE, timeOfDayApart, type Duration, type Time } from '../base/time.ts';
import { mentionsError } from './likeness.ts';
import { templateText, type Template } from './miner.ts';

const WARM_UP: Duration = HOUR;
/** How long a pattern counts as new, and how long one must be calm to have ended. */
export const SETTLE: Duration = 10 * MINUTE;
const ADOPT_AFTER: Duration = DAY;
const MEAN_MEMORY: Duration = DAY;
const PEAK_MEMORY: Duration = 7 * DAY;

/** `value` and `baseline` are entries a minute. */
export interface PatternDetection extends Detection<'new' | 'surge'> {
  id: string;
  /** Not redacted. */
  template: string;
  /** One of its lines, not yet redacted. */
  sample: string;
  /** Whether it has a word such as "error" or "refused". */
  trouble: boolean;
}

interface Pattern {
  id: string;
  /** Entries since the last judgement, and the template's text while there are any. */
  count: number;
  text?: string;
  sample?: string;
  lastSeen: Time;
  /** Entries a minute, outside findings. */
  mean: number;
  peak: number;
  /** While it is new, and has not been raised. */
  debut?: { at: Time; count: number };
  open?: { finding: PatternDetection; peak: number; calm: Duration };
  /** The last finding that mentioned no error, in case it comes back at the same time of day. */
  earlier?: { at: Time; peak: number };
}

export interface PatternWatchState {
  judgedAt?: Time;
  /** How long the log has been watched, without gaps. */
  watched: Duration;
  patterns: Pattern[];
}

interface Interval {
  now: Time;
  length: Duration;
  /** Before this interval. */
  watched: Duration;
}

/** Decides when a template is new, or far above its usual rate. */
export class PatternWatch {
  readonly #capacity: number;
  readonly #patterns: Map<string, Pattern>;
  #judgedAt: Time | undefined;
  #watched: Duration;

  constructor(state: PatternWatchState | undefined, capacity: number) {
    this.#capacity = capacity;
    const patterns = structuredClone(state?.patterns ?? []);
    this.#patterns = new Map(patterns.map((pattern) => [pattern.id, pattern]));
    this.#judgedAt = state?.judgedAt;
    this.#watched = state?.watched ?? 0;
  }

  /** Counts one entry towards the next judgement. */
  count(template: Readonly<Template>, message: string): void {
    const pattern = this.#patterns.get(template.id) ?? this.#admit(template.id);
    if (!pattern) return;
    pattern.count++;
    pattern.text ??= templateText(template);
    // A copy, since a slice would keep its whole batch alive.
    pattern.sample ??= structuredClone(message);
  }

  /**
   * Judges what was counted since the last judgement, at most once a minute. Call it only when the
   * log has been read up to `now`: a source that is down must not look like a quiet one.
   */
  judge(now: Time): Change<PatternDetection>[] {
    const length = now - (this.#judgedAt ?? -Infinity);
    if (length < MINUTE) return [];
    const interval = { now, length, watched: this.#watched };
    // The first call only starts the clock: what came before it is a backlog of unknown length.
    const started = this.#judgedAt !== undefined;
    const changes = [...this.#patterns.values()].flatMap((pattern) => {
      const change = started ? judgePattern(pattern, interval) : undefined;
      if (pattern.count > 0) pattern.lastSeen = now;
      pattern.count = 0;
      delete pattern.text;
      delete pattern.sample;
      return change ?? [];
    });
    this.#judgedAt = now;
    if (started) this.#watched += length;
    return changes;
  }

  /** Moves on to `now` without judging, when the log up to then cannot be read any more. */
  skipTo(now: Time): void {
    this.#judgedAt = now;
    for (const pattern of this.#patterns.values()) pattern.count = 0;
  }

  get judgedAt(): Time | undefined {
    return this.#judgedAt;
  }

  isWarm(): boolean {
    return this.#watched >= WARM_UP;
  }

  /** Entries a minute, of all patterns together. */
  usualRate(): number {
    return [...this.#patterns.values()].reduce((sum, { mean }) => sum + mean, 0);
  }

  open(): PatternDetection[] {
    return [...this.#patterns.values()].flatMap(({ open }) => open?.finding ?? []);
  }

  snapshot(): PatternWatchState {
    const patterns = structuredClone([...this.#patterns.values()]);
    return { judgedAt: this.#judgedAt, watched: this.#watched, patterns };
  }

  #admit(id: string): Pattern | undefined {
    if (this.#patterns.size >= this.#capacity) {
      const idle = [...this.#patterns.values()].filter(({ open }) => !open);
      if (idle.length === 0) return undefined;
      idle.sort((a, b) => a.mean - b.mean || a.lastSeen - b.lastSeen);
      for (const pattern of idle.slice(0, this.#capacity / 10)) this.#patterns.delete(pattern.id);
    }
    const at = this.#judgedAt ?? 0;
    const pattern: Pattern = { id, count: 0, lastSeen: at, mean: 0, peak: 0 };
    if (this.isWarm()) pattern.debut = { at, count: 0 };
    this.#patterns.set(id, pattern);
    return pattern;
  }
}

/** The rate that is far above usual: five times the mean, twice the peak, and no chance cluster. */
function surgeRate({ mean, peak }: Pattern, minutes: number): number {
  const expected = mean * minutes;
  return Math.max(5 * mean, 2 * peak, (expected + 6 * Math.sqrt(expected) + 10) / minutes);
}

function judgePattern(pattern: Pattern, interval: Interval): Change<PatternDetection> | undefined {
  if (pattern.open) return follow(pattern, pattern.open, interval);
  const { now, length, watched } = interval;
  const rate = pattern.count / (length / MINUTE);
  const finding = pattern.count > 0 && watched >= WARM_UP ? examine(pattern, interval) : undefined;
  if (finding) {
    delete pattern.debut;
    pattern.open = { finding, peak: rate, calm: 0 };
    return { change: 'began', at: now, finding };
  }
  if (pattern.debut && now - pattern.debut.at >= SETTLE) delete pattern.debut;
  pattern.mean +=
    (rate - pattern.mean) * Math.min(1, length / Math.min(watched + length, MEAN_MEMORY));
  pattern.peak = Math.max(rate, pattern.peak * 0.5 ** (length / PEAK_MEMORY));
  return undefined;
}

function examine(
  pattern: Pattern,
  { now, length, watched }: Interval,
): PatternDetection | undefined {
  const { id, count, debut, earlier, text: template = '', sample = '' } = pattern;
  const value = count / (length / MINUTE);
  const trouble = mentionsError(template);
  // Much that is harmless happens only once a day, so the first day's findings are less sure.
  const weight = (trouble ? 1 : 0.6) * (watched < DAY ? 0.8 : 1);
  const facts = { id, template, sample, trouble, value, startedAt: now - length };

  if (debut) {
    debut.count += count;
    // Every start and release prints a few new lines, so a harmless one must keep coming.
    const excess = debut.count / (trouble ? 1 : 10);
    if (excess < 1) return undefined;
    const confidence = confidenceFor(excess, weight);
    return { ...facts, reason: 'new', startedAt: debut.at, baseline: 0, confidence };
  }
  const excess = value / surgeRate(pattern, length / MINUTE);
  const daily =
    earlier !== undefined &&
    now - earlier.at > DAY / 2 &&
    timeOfDayApart(now, earlier.at) <= HOUR &&
    value <= 2 * earlier.peak;
  if (excess < 1 || daily) return undefined;
  const confidence = confidenceFor(excess, weight);
  return { ...facts, reason: 'surge', baseline: pattern.mean, confidence };
}

function follow(
  pattern: Pattern,
  open: NonNullable<Pattern['open']>,
  { now, length }: Interval,
): Change<PatternDetection> | undefined {
  const { finding } = open;
  const rate = pattern.count / (length / MINUTE);
  const calm = finding.reason === 'new' ? rate === 0 : rate < surgeRate(pattern, 1) / 2;
  open.calm = calm ? open.calm + length : 0;
  open.peak = Math.max(open.peak, rate);

  let ending: Ending;
  if (open.calm >= SETTLE) ending = 'recovered';
  else if (!finding.trouble && now - finding.startedAt >= ADOPT_AFTER) ending = 'adopted';
  else return undefined;

  if (ending === 'adopted') [pattern.mean, pattern.peak] = [rate, open.peak];
  else if (!finding.trouble) pattern.earlier = { at: finding.startedAt, peak: open.peak };
  delete pattern.open;
  return { change: 'ended', at: now, finding, ending };
}
