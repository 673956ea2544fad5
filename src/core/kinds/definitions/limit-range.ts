import { itemsAt, mappingAt, textAt } from '../../base/select.ts';
import type { KindDefinition } from '../definition.ts';
import { widens } from '../quantity.ts';
import { admitsPodsOf } from '../reference.ts';

export const limitRange: KindDefinition<'LimitRange'> = {
  kind: 'LimitRange',
  description: 'Bounds what each pod or container of a namespace may ask for, and sets defaults.',
  api: { group: '', version: 'v1', plural: 'limitranges' },
  reads: [],
  editable: true,
  journal: { notes: 'fields' },
  restore: { admitsPods: true, loosens },
  references: ({ metadata }) =>
    admitsPodsOf(metadata.namespace, 'spec.limits', 'bounds the resources of'),
};

function loosens(from: unknown, to: unknown): boolean {
  return itemsAt(from, 'spec.limits.*').some((was) => {
    const is = itemsAt(to, 'spec.limits.*').find(
      (each) => textAt(each, 'type') === textAt(was, 'type'),
    );
    return ['min', 'max', 'default', 'maxLimitRequestRatio'].some((bound) =>
      widens(bound === 'min' ? 'least' : 'most', mappingAt(was, bound), mappingAt(is, bound)),
    );
  });
}
