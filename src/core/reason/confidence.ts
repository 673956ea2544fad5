import type { Evidence } from '../api/v1/diagnosis.ts';
import type { Signal } from '../api/v1/incident.ts';
import type { Observation } from '../api/v1/observation.ts';
import { toolNamed } from '../evidence/list.ts';
import { roleOf } from '../evidence/results.ts';

/** Stands in for the detector's confidence when a person asks and nothing is firing. */
const UNPROMPTED = 0.8;

/** How many independent sources the evidence has. One tool's word on one service is one source. */
export function sourcesOf(evidence: Evidence[], observations: Observation[]): number {
  const sources = observations
    .filter(({ handle }) => evidence.some((cited) => cited.handle === handle))
    .filter((observation) => roleOf(observation) !== 'background')
    .map(({ tool, arguments: { namespace, name } }) =>
      // A commit and the rollout that it led to are one fact.
      [toolNamed(tool)?.changes ? 'change' : tool, namespace, name].join(' '),
    );
  return new Set(sources).size;
}

interface Grounds {
  signals: Signal[];
  /** The independent sources that agree, less one for each thing that speaks against. */
  weight: number;
  /** A model's own figure. */
  stated?: number;
}

/** Each source halves the doubt that is left, starting from the detector's own. A model can only lower it. */
export function confidenceOf({ signals, weight, stated = 1 }: Grounds): number {
  const detector =
    signals.length === 0
      ? UNPROMPTED
      : signals.reduce((best, { confidence }) => Math.max(best, confidence), 0);
  const computed = detector * (1 - 0.5 ** Math.max(0, weight));
  return Math.round(Math.min(computed, stated > 0 ? stated : 0) * 100) / 100;
}
