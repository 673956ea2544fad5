import { confidenceFor, type Change, type Detection, type Ending } from '../base/detection.ts';
import { DAY, HOUR, MINUTE, type Duration, type Time } from '../base/time.ts';
import { baselineAt, beforeRamp, type Baseline } from './baseline.ts';
import { isHarmless, type Direction, type MetricOptions } from './bounds.ts';
import { addSample, median, type Bucket, type Sample } from './buckets.ts';
import { forecast, isClear, REACH } from './forecast.ts';
import { patience, remember, type Excursion } from './precedent.ts';
import { isBack, read } from './reading.ts';

export const WARM_UP: Duration = 2 * HOUR;
export const WARM_UP_SAMPLES = 24;
/** A week and a day, so that it holds the same weekday. */
const HISTORY_HOURS = 8 * 24;
const RECENT_WIDTH: Duration = 5 * MINUTE;
const RECENT_BUCKETS = 73;
/** Anything shorter is a blip. */
const MIN_DURATION: Duration = MINUTE;
/** This many times as far from the expected value as the threshold is. */
const PLAINLY_OUT = 1.5;
const RECOVER_AFTER: Duration = 15 * MINUTE;
const ADOPT_AFTER: Duration = DAY;
/** An excursion that a person accepted is raised again when it is this many times as large. */
const OUTGROWN = 1.5;

export interface MetricDetection extends Detection<Direction | 'running-out'> {
  /** What `value` went past. For `running-out`, the limit. */
  threshold: number;
  runsOutAt?: Time;
}

/** An excursion that has not ended. Its samples are kept apart from the history. */
interface Episode extends Excursion {
  expected: number;
  hours: Bucket[];
  samples: number;
  calm: Duration;
  finding?: MetricDetection;
  /** How large it was when a person accepted it. Its finding has ended, though it has not. */
  accepted?: number;
}

/** Plain JSON, of bounded size. */
export interface MetricState {
  /** Hours of normal samples. */
  history: Bucket[];
  /** The last six hours, normal or not. */
  recent: Bucket[];
  precedents: Excursion[];
  samples: number;
  highest: number;
  /** Whether every value has been a whole number, as counts are. */
  whole: boolean;
  firstAt?: Time;
  lastAt?: Time;
  /** The last few intervals between samples. */
  steps: Duration[];
  /** The baseline is drawn once an hour. */
  cached?: { hour: Time; baseline: Baseline };
  episode?: Episode;
  episodeEndedAt?: Time;
  runningOut?: MetricDetection;
}

/** Watches one golden signal. It sees each sample once, in order, and so looks only backwards. */
export class MetricDetector {
  readonly #options: MetricOptions;
  readonly #state: MetricState;

  constructor(options: MetricOptions, state?: MetricState) {
    this.#options = options;
    this.#state = state
      ? structuredClone(state)
      : { history: [], recent: [], precedents: [], steps: [], samples: 0, highest: 0, whole: true };
  }

  /** A value that isn't finite is a gap. A sample no later than the last one changes nothing. */
  observe(time: Time, value: number): Change<MetricDetection>[] {
    const state = this.#state;
    if (!Number.isFinite(value) || !(time > (state.lastAt ?? -Infinity))) return [];
    const sample = { time, value };
    const warm = this.isWarm();
    const covers = this.#note(sample);
    if (!warm) {
      addSample(state.history, sample, HOUR, HISTORY_HOURS);
      return [];
    }
    return [this.#watchLimit(sample), this.#watchBounds(sample, covers)].flatMap((c) => c ?? []);
  }

  isWarm(): boolean {
    const { samples, firstAt = 0, lastAt = 0 } = this.#state;
    return samples >= WARM_UP_SAMPLES && lastAt - firstAt >= WARM_UP;
  }

  open(): MetricDetection[] {
    const { runningOut, episode } = this.#state;
    const finding = episode?.accepted === undefined ? episode?.finding : undefined;
    return [runningOut, finding].flatMap((found) => found ?? []);
  }

  /**
   * Ends the finding because a person says that its level is fine. The level becomes the baseline
   * only once it has lasted a day, so an outage that was resolved early teaches nothing.
   */
  adopt(at: Time): Change<MetricDetection> | undefined {
    const { episode } = this.#state;
    if (!episode?.finding || episode.accepted !== undefined) return undefined;
    episode.accepted = episode.size;
    return { change: 'ended', at, finding: episode.finding, ending: 'adopted' };
  }

  snapshot(): MetricState {
    return structuredClone(this.#state);
  }

  /** Returns the time that the sample stands for, which a gap before it does not lengthen. */
  #note(sample: Sample): Duration {
    const state = this.#state;
    const step = sample.time - (state.lastAt ?? sample.time);
    if (step > 0) state.steps = [...state.steps.slice(-8), step];
    state.firstAt ??= sample.time;
    state.lastAt = sample.time;
    state.samples++;
    state.highest = Math.max(state.highest, sample.value);
    state.whole &&= Number.isInteger(sample.value);
    addSample(state.recent, sample, RECENT_WIDTH, RECENT_BUCKETS);
    const usual = median(state.steps);
    return step > 3 * usual ? usual : step;
  }

  #limit(): number | undefined {
    const { kind, limit } = this.#options;
    if (kind !== 'saturation') return undefined;
    return limit ?? [1, 100].find((full) => this.#state.highest <= full);
  }

  #baseline(time: Time): Baseline {
    const hour = Math.floor(time / HOUR) * HOUR;
    if (this.#state.cached?.hour === hour) return this.#state.cached.baseline;
    const { history, recent } = this.#state;
    const baseline = baselineAt(beforeRamp(history, recent, time), hour);
    if (baseline.level) this.#state.cached = { hour, baseline };
    return baseline;
  }

  /** The last hour, but nothing from before the last finding ended. */
  #lastHour(time: Time): Bucket[] {
    const { recent, episodeEndedAt = -Infinity } = this.#state;
    const since = Math.max(time - HOUR, episodeEndedAt);
    return recent.filter(({ start }) => start > since);
  }

  #watchBounds(sample: Sample, covers: Duration): Change<MetricDetection> | undefined {
    const state = this.#state;
    const baseline = this.#baseline(sample.time);
    const reading = read(this.#options, baseline, this.#lastHour(sample.time), sample.value);
    const { direction } = reading;
    if (reading.excess >= 1 && !state.episode?.finding && state.episode?.direction !== direction) {
      const fresh = { lasted: 0, size: 0, samples: 0, calm: 0, hours: [] };
      const { expected, level } = baseline;
      state.episode = { ...fresh, direction, startedAt: sample.time, expected, unfamiliar: !level };
    }
    const { episode } = state;
    addSample(episode?.hours ?? state.history, sample, HOUR, HISTORY_HOURS);
    if (!episode) return undefined;

    const { finding } = episode;
    if (finding ? isBack(this.#options, finding, baseline, reading) : reading.excess < 1) {
      episode.calm += covers;
      const needed = finding
        ? Math.max(RECOVER_AFTER, 2 * covers)
        : Math.min(RECOVER_AFTER, episode.lasted);
      return episode.calm >= needed ? this.#end(episode, sample.time, 'recovered') : undefined;
    }
    episode.lasted += episode.calm + covers;
    episode.calm = 0;
    episode.samples++;
    episode.size = Math.max(episode.size, Math.abs(sample.value - baseline.expected));
    if (episode.size > OUTGROWN * (episode.accepted ?? Infinity)) {
      Object.assign(episode, { accepted: undefined, finding: undefined, startedAt: sample.time });
    }
    if (episode.finding) {
      return this.#hasSettled(episode) ? this.#end(episode, sample.time, 'adopted') : undefined;
    }
    if (!this.#isDue(episode, reading.excess)) return undefined;
    episode.finding = {
      reason: direction,
      startedAt: episode.startedAt,
      value: sample.value,
      baseline: baseline.expected,
      threshold: reading.threshold,
      confidence: confidenceFor(reading.excess, baseline.level ? 1 : 0.7),
    };
    return { change: 'began', at: sample.time, finding: episode.finding };
  }

  #isDue(episode: Episode, excess: number): boolean {
    const { whole, precedents } = this.#state;
    const { kind } = this.#options;
    // A count that is off by a few, or within Poisson noise, is chance unless it stays off.
    const isCount = kind === 'errors' || kind === 'traffic';
    const chance = 3 + (isCount ? 3 * Math.sqrt(Math.abs(episode.expected)) : 0);
    if (whole && episode.size <= chance && episode.samples < 3) return false;
    // The other kinds are taken over requests, so a quiet minute's few can put one sample just out.
    if (kind !== 'saturation' && episode.samples < 2 && excess < PLAINLY_OUT) return false;
    const wait = patience(precedents, episode, kind);
    return episode.lasted >= MIN_DURATION && episode.lasted > wait;
  }

  #hasSettled({ lasted, hours, expected, accepted }: Episode): boolean {
    if (lasted < ADOPT_AFTER || this.#state.runningOut) return false;
    if (accepted !== undefined) return true;
    const level = median(hours.slice(-24).map((bucket) => bucket.mean));
    return isHarmless(this.#options.kind, level, expected, this.#limit());
  }

  #end(episode: Episode, at: Time, ending: Ending): Change<MetricDetection> | undefined {
    const state = this.#state;
    const { finding, hours, direction, startedAt, lasted, size, unfamiliar } = episode;
    delete state.episode;
    if (finding) state.episodeEndedAt = at;
    // Only a daily habit is waited out for an hour, and that is part of the rhythm.
    if (ending === 'adopted' || (!finding && lasted >= HOUR)) {
      // The first hour holds the jump itself, and often an overshoot.
      const settled = hours.length > 2 ? hours.slice(1) : hours;
      // Traffic keeps its old level too, or the return to it would be a collapse.
      const replaces = lasted >= ADOPT_AFTER && this.#options.kind !== 'traffic';
      state.history = [...(replaces ? [] : state.history), ...settled].slice(-HISTORY_HOURS);
      delete state.cached;
    }
    if (ending === 'recovered' && lasted >= MIN_DURATION) {
      const excursion = { direction, startedAt, lasted, size, unfamiliar };
      state.precedents = remember(state.precedents, excursion);
    }
    return finding && episode.accepted === undefined
      ? { change: 'ended', at, finding, ending }
      : undefined;
  }

  #watchLimit(sample: Sample): Change<MetricDetection> | undefined {
    const state = this.#state;
    const limit = this.#limit();
    const { time: at, value } = sample;
    const past = {
      recent: state.recent,
      hours: [...state.history, ...(state.episode?.hours ?? [])],
    };
    if (state.runningOut) {
      const finding = state.runningOut;
      if (limit !== undefined && !isClear(past, sample, limit)) return undefined;
      delete state.runningOut;
      return { change: 'ended', at, finding, ending: 'recovered' };
    }
    const course = limit && forecast(past, sample, limit);
    if (!course) return undefined;
    state.runningOut = {
      reason: 'running-out',
      startedAt: at,
      value,
      baseline: course.from,
      threshold: limit,
      runsOutAt: Math.round(at + course.left),
      confidence: confidenceFor((REACH * course.window) / course.left, course.fit),
    };
    return { change: 'began', at, finding: state.runningOut };
  }
}
