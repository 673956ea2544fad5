import { same } from '../core/base/json.ts';
import { SECOND } from '../core/base/time.ts';
import type { Drop } from '../core/detect/drops.ts';
import {
  afterCheckup,
  afterDrop,
  HealthReport,
  HEARTBEAT,
  type Checkup,
  type SourceHealth,
} from '../core/detect/health.ts';
import { redactAndCap } from '../core/redact/redact.ts';
import type { Clock } from '../ports/clock.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { Context } from './context.ts';
import { controller, waitUntil, type Controller } from './queue.ts';

/** Processes that split the stages can share a folder, so each files its report under its first. */
function healthName(stages: readonly string[]): string {
  return `health.${stages[0] ?? ''}`;
}

async function readReport(
  state: LocalState,
  stages: readonly string[],
): Promise<HealthReport | undefined> {
  return HealthReport.safeParse(await state.load(healthName(stages))).data;
}

export async function readHealth(
  state: LocalState,
  stages: readonly string[],
): Promise<HealthReport[]> {
  const reports = await Promise.all(stages.map((stage) => readReport(state, [stage])));
  return reports.filter((report) => report !== undefined);
}

/** How each source is doing, pulled or pushed. */
export class Health {
  readonly stages: readonly string[];
  readonly #clock: Clock;
  readonly #sources: Map<string, SourceHealth>;

  /** Goes on from the last report, so that totals outlast a restart. */
  static async open(state: LocalState, clock: Clock, stages: readonly string[]): Promise<Health> {
    return new Health(clock, stages, (await readReport(state, stages))?.sources ?? []);
  }

  private constructor(clock: Clock, stages: readonly string[], sources: SourceHealth[]) {
    this.stages = stages;
    this.#clock = clock;
    this.#sources = new Map(sources.map((source) => [source.name, source]));
  }

  get sources(): SourceHealth[] {
    return [...this.#sources.values()].sort((a, b) => a.name.localeCompare(b.name));
  }

  note(name: string, checkup: Checkup): void {
    this.#sources.set(name, afterCheckup(this.#of(name), checkup, this.#clock.now()));
  }

  noteDrop(name: string, drop: Drop): void {
    this.#sources.set(name, afterDrop(this.#of(name), drop));
  }

  #of(name: string): SourceHealth {
    return this.#sources.get(name) ?? { name, failing: false, counts: {} };
  }

  forget(name: string): void {
    this.#sources.delete(name);
  }
}

const EVERY = 10 * SECOND;
const MAX_PROBLEMS = 100;

/** Leaves the health of sources and stages where `pullcord status`, another process, finds it. */
export function reportHealth(
  { environment, clock }: Context,
  state: LocalState,
  health: Health,
  problems: () => string[],
): Controller {
  let last = { at: -Infinity, seen: {} };
  return controller('health', async () => {
    const at = clock.now();
    const seen = { sources: health.sources, troubles: problems().slice(0, MAX_PROBLEMS) };
    if (at >= last.at + HEARTBEAT || !same(seen, last.seen)) {
      const shown = seen.troubles.length > 0 ? (await redactAndCap(seen.troubles)).value : [];
      const stages = [...health.stages];
      const report: HealthReport = { at, environment, stages, ...seen, troubles: shown };
      await state.save(healthName(health.stages), report);
      last = { at, seen };
    }
    return waitUntil(at - (at % EVERY) + EVERY);
  });
}
