import { same } from '../../base/json.ts';
import { itemsAt } from '../../base/select.ts';
import type { KindDefinition } from '../definition.ts';
import type { KubeObject, LabelSelector } from '../objects.ts';

interface NetworkPolicy extends KubeObject {
  spec?: { podSelector?: LabelSelector };
}

export const networkPolicy: KindDefinition<'NetworkPolicy', NetworkPolicy> = {
  kind: 'NetworkPolicy',
  description: 'Says which connections the pods that it selects may make and take.',
  api: { group: 'networking.k8s.io', version: 'v1', plural: 'networkpolicies' },
  reads: [],
  editable: true,
  journal: { notes: 'fields' },
  restore: { guarded: () => 'a connection may have been blocked or allowed on purpose', loosens },
  references: ({ metadata: { namespace }, spec }) => [
    {
      to: { kind: 'Pod', namespace, selector: spec?.podSelector ?? {} },
      field: 'spec.podSelector',
      role: 'acts-on',
      how: 'filters the connections of',
      optional: true,
    },
  ],
};

/** Each rule allows something, so a policy is sure to be no looser only if it covers the same pods with no new rule. */
function loosens(from: unknown, to: unknown): boolean {
  const [was, is] = [from, to].map((each) => itemsAt(each, 'spec.podSelector|policyTypes'));
  if (from !== undefined && !same(was, is)) return true;
  return ['spec.ingress.*', 'spec.egress.*'].some((rules) =>
    itemsAt(to, rules).some((rule) => !itemsAt(from, rules).some((old) => same(old, rule))),
  );
}
