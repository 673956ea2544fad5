import { z } from 'zod';
import type { WorkloadRef } from '../../core/api/v1/refs.ts';
import { isWorkload, traitsOf } from '../../core/kinds/kinds.ts';
import { Refusal } from '../../core/base/errors.ts';
import { same } from '../../core/base/json.ts';
import { valueAt } from '../../core/base/path.ts';
import type { Time } from '../../core/base/time.ts';
import {
  describeRef,
  selects,
  type KubeObject,
  type Metadata,
  type ObjectRef,
  type Workload,
} from '../../core/kinds/objects.ts';
import { timestamp } from './store.ts';

const Strings = z.record(z.string(), z.string()).optional();
const ValidMetadata = z.object({ labels: Strings, annotations: Strings });
const ValidObject = z.object({ metadata: ValidMetadata, data: Strings });
const ValidWorkload = ValidObject.extend({
  spec: z.object({
    replicas: z.int().min(0, 'must be greater than or equal to 0').optional(),
    template: z.object({
      metadata: ValidMetadata,
      spec: z.object({
        containers: z.array(z.object({ name: z.string().min(1), image: z.string().min(1) })).min(1),
      }),
    }),
  }),
});

/** Validates an update and tidies `after` in place, as the API server does before it stores one. */
export function admit(ref: ObjectRef, before: KubeObject, after: KubeObject): void {
  const issue = (isWorkload(ref) ? ValidWorkload : ValidObject).safeParse(after).error?.issues[0];
  if (issue) throw invalid(ref, `${issue.path.join('.')}: ${issue.message}`);
  for (const field of ['name', 'namespace', 'uid'] as const) {
    if (before.metadata[field] !== after.metadata[field]) {
      throw invalid(ref, `metadata.${field}: field is immutable`);
    }
  }
  if ('immutable' in before && !same(valueAt(before, ['data']), valueAt(after, ['data'])))
    throw invalid(ref, 'data: Forbidden: field is immutable when `immutable` is set');
  dropEmptyMaps(after.metadata);
  if (isWorkload(ref)) admitWorkload(ref, before as Workload, after as Workload);
}

/** Notes who wrote last, and when. Which fields each manager owns is not kept. */
export function noteManager(
  { metadata }: { metadata: Partial<Metadata> },
  manager: string,
  time: Time,
): void {
  const others = metadata.managedFields?.filter((entry) => entry.manager !== manager) ?? [];
  const entry = { manager, operation: 'Update', time: timestamp(time), fieldsV1: {} };
  metadata.managedFields = [...others, entry];
}

export function invalid(ref: ObjectRef, reason: string): Refusal {
  return new Refusal(`${describeRef(ref)} is invalid: ${reason}`);
}

function admitWorkload(ref: WorkloadRef, before: Workload, after: Workload): void {
  const { selector, template } = after.spec;
  if (!same(before.spec.selector, selector)) {
    throw invalid(ref, 'spec.selector: field is immutable');
  }
  if (!selects(selector, template.metadata?.labels)) {
    const reason = 'spec.template.metadata.labels: `selector` does not match template `labels`';
    throw invalid(ref, reason);
  }
  dropEmptyMaps(template.metadata ?? {});
  const { scalable, revisions } = traitsOf(ref.kind);
  if (scalable) after.spec.replicas ??= 1;

  // A Deployment's annotations count, because its controller copies them onto a ReplicaSet.
  const annotated =
    revisions === 'ReplicaSet' && !same(before.metadata.annotations, after.metadata.annotations);
  if (annotated || !same(before.spec, after.spec)) {
    after.metadata.generation = (before.metadata.generation ?? 0) + 1;
  }
}

function dropEmptyMaps(metadata: { labels?: object; annotations?: object }): void {
  if (same(metadata.labels, {})) delete metadata.labels;
  if (same(metadata.annotations, {})) delete metadata.annotations;
}
