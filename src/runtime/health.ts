import { decodeRecord } from '../core/api/v1/codec.ts';
import { Outcome, Undo, type Result } from '../core/api/v1/execution.ts';
import { same } from '../core/base/json.ts';
import { SECOND, type Time } from '../core/base/time.ts';
import type { Drop } from '../core/detect/drops.ts';
import { HealthReport, HEARTBEAT, type Checkup, type SourceHealth } from '../core/detect/health.ts';
import { redactAndCap } from '../core/redact/redact.ts';
import type { Clock } from '../ports/clock.ts';
import type { LocalState } from '../ports/local-state.ts';
import type { NewCommit } from '../store/records.ts';
import type { Context } from './context.ts';
import { controller, waitUntil, type Controller, type StalledWork } from './queue.ts';

/** How one process is doing now. What it cannot know is left out. */
export interface ProcessStatus {
  leads: boolean;
  stalled: StalledWork[];
  sources: SourceHealth[];
  configValid?: boolean;
  killSwitch?: boolean;
  openIncidents?: number;
}

/** Reads only the local clone, and answers even when that cannot be read. */
export async function readProcessStatus(
  { store: { latest } }: Context,
  known: Pick<ProcessStatus, 'leads' | 'stalled' | 'sources'>,
): Promise<ProcessStatus> {
  const [rules, open] = await Promise.all([
    latest.snapshot.rules().catch(() => undefined),
    latest.openIncidents().catch(() => undefined),
  ]);
  const inRepository = rules?.ok ? rules.config.killSwitch.engaged : undefined;
  const inCluster = known.stalled.some(({ controller }) => controller === 'kill-switch');
  return {
    ...known,
    configValid: rules?.ok,
    killSwitch: inRepository === undefined ? undefined : inRepository || inCluster,
    openIncidents: open?.length,
  };
}

/** The results of the outcomes and undos that these commits record. */
export function resultsIn(commits: NewCommit[]): { outcomes: Result[]; undos: Undo['result'][] } {
  const files = (name: string): [string, string][] =>
    commits
      .flatMap((commit) => Object.entries(commit.files))
      .flatMap(([path, text]) => (text !== null && path.endsWith(name) ? [[path, text]] : []));
  return {
    outcomes: files('/outcome.yaml').map((file) => decodeRecord(Outcome, ...file).result),
    undos: files('/undo.yaml').map((file) => decodeRecord(Undo, ...file).result),
  };
}

/** Processes that split the stages can share a folder, so each files its report under its first. */
export async function readHealth(
  state: LocalState,
  stages: readonly string[],
): Promise<HealthReport[]> {
  const saved = await Promise.all(stages.map((stage) => state.load(`health.${stage}`)));
  return saved.flatMap((report) => HealthReport.safeParse(report).data ?? []);
}

/** How each source is doing, pulled or pushed. */
export class Health {
  readonly stages: readonly string[];
  readonly #clock: Clock;
  readonly #sources: Map<string, SourceHealth>;
  readonly #unread = new Map<string, Time>();

  /** Goes on from the last report, so that totals outlast a restart. */
  static async open(state: LocalState, clock: Clock, stages: readonly string[]): Promise<Health> {
    const [last] = await readHealth(state, stages.slice(0, 1));
    return new Health(clock, stages, last?.sources ?? []);
  }

  private constructor(clock: Clock, stages: readonly string[], sources: SourceHealth[]) {
    this.stages = stages;
    this.#clock = clock;
    this.#sources = new Map(sources.map((source) => [source.name, source]));
  }

  /** A copy, which stays as it is. */
  get sources(): SourceHealth[] {
    return structuredClone([...this.#sources.values()]).sort((a, b) =>
      a.name.localeCompare(b.name),
    );
  }

  note(name: string, { cursor, counts = {}, error }: Checkup): void {
    const [source, now] = [this.#of(name), this.#clock.now()];
    for (const [what, added] of Object.entries(counts))
      if (added > 0) source.counts[what] = (source.counts[what] ?? 0) + added;
    source.cursor = cursor ?? source.cursor;
    source.failing = error !== undefined;
    if (error === undefined) source.lastSuccess = now;
    else source.lastError = { at: now, reason: error };
    // One that says how far it got has been read, whatever else is wrong with it.
    if (error === undefined || cursor !== undefined) this.#unread.delete(name);
    else this.#unread.set(name, this.#unread.get(name) ?? now);
  }

  /** Since when every look at a source has failed. */
  readonly unreadSince = (name: string): Time | undefined => this.#unread.get(name);

  noteDrop(name: string, { reason, matcher }: Drop): void {
    const dropped = (this.#of(name).dropped ??= []);
    const known = dropped.find((each) => each.reason === reason && each.matcher === matcher);
    if (known) known.total++;
    else dropped.push({ reason, matcher, total: 1 });
  }

  #of(name: string): SourceHealth {
    const source = this.#sources.get(name) ?? { name, failing: false, counts: {} };
    this.#sources.set(name, source);
    return source;
  }

  forget(name: string): void {
    this.#sources.delete(name);
    this.#unread.delete(name);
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
      await state.save(`health.${stages[0] ?? ''}`, report);
      last = { at, seen };
    }
    return waitUntil(at - (at % EVERY) + EVERY);
  });
}
