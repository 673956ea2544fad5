import { select, textAt, valueUnder } from '../base/select.ts';
import type { LabelSelector, ObjectRef } from './objects.ts';

/** An object with its kind, from the cluster or the journal. Nothing else about it is taken for granted. */
export interface Declared {
  kind: string;
  metadata: { name: string; namespace: string; labels?: Record<string, string> };
}

export function refOf({ kind, metadata: { namespace, name } }: Declared): ObjectRef {
  return { kind, namespace, name };
}

/** For a sentence, in which the namespace goes without saying. */
export function named({ kind, name }: ObjectRef): string {
  return `${kind} ${name}`;
}

export function describeSelector({
  matchLabels = {},
  matchExpressions = [],
}: LabelSelector): string {
  return [
    ...Object.entries(matchLabels).map((label) => label.join('=')),
    ...matchExpressions.map(({ key, operator, values }) =>
      [key, operator, ...(values ? [`(${values.join(', ')})`] : [])].join(' '),
    ),
  ].join(', ');
}

/** The objects of a kind that have some labels. With no namespace, they may be in any. */
export interface Selection {
  kind: 'Pod' | 'Node' | 'ServiceAccount';
  namespace: string;
  selector: LabelSelector;
}

/** One field of an object that points at others. */
export interface Reference {
  to: ObjectRef | Selection;
  /** Such as `spec.template.spec.volumes[flags].configMap`. */
  field: string;
  /** A pod needs its ConfigMap, which so bears on it. A Service acts on pods, and so bears on them. */
  role: 'needs' | 'acts-on';
  /** What the one that bears does to the other, such as `is mounted by` or `scales`. */
  how: string;
  /** The key, or the port. */
  key?: string;
  /** It is no fault if it leads nowhere. */
  optional?: boolean;
  /** A change reaches only the pods that start after it. */
  atStart?: boolean;
}

/** What a pattern matches, each with its field. An item of a list goes by its name, if it has one. */
export function fieldsAt(
  object: unknown,
  pattern: string,
  within = '',
): { field: string; value: unknown }[] {
  return select(object, pattern).map(({ path, value }) => {
    const parts = path.map((key, index) =>
      typeof key === 'number'
        ? `[${textAt(valueUnder(object, path.slice(0, index + 1)), 'name') ?? key}]`
        : `.${String(key)}`,
    );
    return { field: (within + parts.join('')).replace(/^\./, ''), value };
  });
}

/** For what has a say in whether any pod of a namespace is created. */
export function admitsPodsOf(namespace: string, field: string, how: string): Reference[] {
  const to = { kind: 'Pod', namespace, selector: {} } as const;
  return [{ to, field, role: 'acts-on', how, optional: true, atStart: true }];
}
