import type { Impact } from '../../api/v1/prediction.ts';
import { same } from '../../base/json.ts';
import { itemsAt, textAt } from '../../base/select.ts';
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
  editable: true,
  journal: { notes: 'fields' },
  restore: { loosens },
  alerts: { labels: ['poddisruptionbudget'], configurable: true },
  references: ({ metadata: { namespace }, spec: { selector } }) =>
    selector
      ? [
          {
            to: { kind: 'Pod', namespace, selector },
            field: 'spec.selector',
            role: 'acts-on',
            how: 'limits evictions of',
            optional: true,
          },
        ]
      : [],
};

/** A count and a percentage cannot be compared, so a move from one to the other may loosen it. */
function loosens(from: unknown, to: unknown): boolean {
  if (from === undefined) return false;
  if (!same(itemsAt(from, 'spec.selector'), itemsAt(to, 'spec.selector'))) return true;
  return Object.entries({ minAvailable: -1, maxUnavailable: 1 }).some(([field, outwards]) => {
    const [was, is] = [from, to].map((budget) => textAt(budget, `spec.${field}`));
    if (was === undefined) return false;
    if (is?.endsWith('%') !== was.endsWith('%')) return true;
    return (Number.parseInt(is, 10) - Number.parseInt(was, 10)) * outwards > 0;
  });
}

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
