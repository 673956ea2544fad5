import { MINUTE, type Duration, type Time } from '../base/time.ts';
import { TemplateMiner, type MinerState } from './miner.ts';
import { PatternWatch, type PatternDetection, type PatternWatchState } from './watch.ts';
import { WILDCARD } from './words.ts';

/** Limit: A log source keeps this many templates for each service, and then drops rare ones. */
const MAX_TEMPLATES = 500;
/** A log that should have had this many entries, and had none, is not being delivered. */
const SURELY_SOME = 20;

export interface ServiceLogState {
  miner: MinerState;
  watch: PatternWatchState;
  heardAt: Time;
  broken: boolean;
}

export type Judgement =
  | { kind: 'too-soon' | 'unmeasured' }
  | { kind: 'judged'; length: Duration; ended: string[]; rateOf: (id: string) => number };

/** What has been learned of one service's log. A noisy service cannot push out another's templates. */
export class ServiceLog {
  readonly #miner: TemplateMiner;
  readonly #watch: PatternWatch;
  #counts = new Map<string, number>();
  #broken: boolean;
  heardAt: Time;

  constructor(now: Time, state?: ServiceLogState) {
    this.#miner = new TemplateMiner(state?.miner, MAX_TEMPLATES);
    // More than the miner holds, so that a template it dropped is not new when it comes back.
    this.#watch = new PatternWatch(state?.watch, 2 * MAX_TEMPLATES);
    this.#broken = state?.broken ?? false;
    this.heardAt = state?.heardAt ?? now;
  }

  add(message: string): void {
    const template = this.#miner.add(message);
    this.#watch.count(template, message);
    if (this.#counts.size < 2 * MAX_TEMPLATES || this.#counts.has(template.id))
      this.#counts.set(template.id, (this.#counts.get(template.id) ?? 0) + 1);
  }

  /** The id under which this miner counts a template that another one made. */
  idOf(template: string): string {
    return this.#miner.add(template.replaceAll(WILDCARD, '0')).id;
  }

  /** Lines were lost, so the stretch that they were in says nothing of rates. */
  noteGap(): void {
    this.#broken = true;
  }

  /** Call it only when the log has been read up to `at`. */
  judge(at: Time): Judgement {
    const length = at - (this.#watch.judgedAt ?? -Infinity);
    if (length < MINUTE) return { kind: 'too-soon' };
    const counts = this.#counts;
    this.#counts = new Map();
    if (counts.size > 0) this.heardAt = at;
    const silent = counts.size === 0 && (this.#watch.usualRate() * length) / MINUTE >= SURELY_SOME;
    if (this.#broken || silent || length === Infinity) {
      this.#broken = false;
      this.#watch.skipTo(at);
      return { kind: 'unmeasured' };
    }
    const ended = this.#watch
      .judge(at)
      .flatMap(({ change, finding }) => (change === 'ended' ? finding.id : []));
    const rateOf = (id: string): number => ((counts.get(id) ?? 0) * MINUTE) / length;
    return { kind: 'judged', length, ended, rateOf };
  }

  isWarm(): boolean {
    return this.#watch.isWarm();
  }

  open(): PatternDetection[] {
    return this.#watch.open();
  }

  snapshot(): ServiceLogState {
    const [miner, watch] = [this.#miner.snapshot(), this.#watch.snapshot()];
    return { miner, watch, heardAt: this.heardAt, broken: this.#broken };
  }
}
