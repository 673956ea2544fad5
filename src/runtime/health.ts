import type { Drop } from '../core/detect/drops.ts';
import {
  afterCheckup,
  afterDrop,
  HealthReport,
  type Checkup,
  type SourceHealth,
} from '../core/detect/health.ts';
import type { Clock } from '../ports/clock.ts';
import type { LocalState } from '../ports/local-state.ts';
import { STAGES, type StageName } from './stages.ts';

/** Processes that split the stages can share a folder, so each files its report under its first. */
export function healthName(stages: readonly StageName[]): string {
  return `health.${STAGES.find((stage) => stages.includes(stage)) ?? ''}`;
}

async function readReport(
  state: LocalState,
  stages: readonly StageName[],
): Promise<HealthReport | undefined> {
  return HealthReport.safeParse(await state.load(healthName(stages))).data;
}

export async function readHealth(state: LocalState): Promise<HealthReport[]> {
  const reports = await Promise.all(STAGES.map((stage) => readReport(state, [stage])));
  return reports.filter((report) => report !== undefined);
}

/** How each source is doing, pulled or pushed. */
export class Health {
  readonly stages: readonly StageName[];
  readonly #clock: Clock;
  readonly #sources: Map<string, SourceHealth>;

  /** Goes on from the last report, so that totals outlast a restart. */
  static async open(
    state: LocalState,
    clock: Clock,
    stages: readonly StageName[] = STAGES,
  ): Promise<Health> {
    return new Health(clock, stages, (await readReport(state, stages))?.sources ?? []);
  }

  private constructor(clock: Clock, stages: readonly StageName[], sources: SourceHealth[]) {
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
