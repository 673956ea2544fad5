import { decodeRecord } from '../core/api/v1/codec.ts';
import { Outcome, Undo, type Result } from '../core/api/v1/execution.ts';
import type { SourceHealth } from '../core/detect/health.ts';
import type { NewCommit } from '../store/records.ts';
import type { Context } from './context.ts';
import type { StalledWork } from './queue.ts';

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
