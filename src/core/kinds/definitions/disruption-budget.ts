import type { Impact } from '../../api/v1/prediction.ts';
import type { KindDefinition } from '../definition.ts';
import { selects, type KubeObject, type LabelSelector, type Workload } from '../objects.ts';
import { scaled } from '../quantity.ts';

interface DisruptionBudget extends KubeObject {
  spec: {
    minAvailable?: number | string;
    maxUnavailable?: number | string;
    selector?: LabelSelector;
  };
}

export const disruptionBudget: KindDefinition<'PodDisruptionBudget', DisruptionBudget> = {
  kind: 'PodDisruptionBudget',
  description: 'Says how many of the pods that it selects must stay available.',
  api: { group: 'policy', version: 'v1', plural: 'poddisruptionbudgets' },
  reads: ['list'],
  alerts: { labels: ['poddisruptionbudget'], configurable: true },
  references: ({ metadata: { namespace }, spec: { selector } }) =>
    selector ? [{ kind: 'Pod', namespace, selector }] : [],
};

/** The strictest budget that covers the workload's pods. */
export function budgetOf(
  workload: Workload,
  wanted: number,
  budgets: DisruptionBudget[],
): Impact['budget'] {
  return budgets
    .filter(({ spec }) => selects(spec.selector, workload.spec.template.metadata?.labels))
    .map(({ metadata: { name }, spec: { minAvailable = 0, maxUnavailable } }) => ({
      name,
      needs:
        maxUnavailable === undefined
          ? scaled(String(minAvailable), wanted, Math.ceil)
          : Math.max(0, wanted - scaled(String(maxUnavailable), wanted, Math.ceil)),
    }))
    .sort((a, b) => b.needs - a.needs)[0];
}
