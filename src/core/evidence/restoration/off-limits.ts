import type { Swap } from '../../api/v1/step.ts';
import { whyIrreplaceable } from '../../edit/forbidden.ts';
import { findKind } from '../../kinds/kinds.ts';
import type { Metadata, ObjectRef } from '../../kinds/objects.ts';

type Edits = Pick<Swap, 'path'>[];

/** The kill switch and what `pullcord rbac` prints go by their names, and the chart's objects by a label. */
export function isPullcords({ name, labels }: Pick<Metadata, 'name' | 'labels'>): boolean {
  return /^pullcord(?:$|[-:])/.test(name) || labels?.['app.kubernetes.io/name'] === 'pullcord';
}

/** Why these edits are made only where the catalog allows them on purpose, if that is so. */
export function whyGuarded({ kind }: ObjectRef, edits: Edits): string | undefined {
  const paths = edits.length > 0 ? edits.map(({ path }) => path) : [[]];
  return paths.map((path) => findKind(kind)?.restore?.guarded?.(path)).find(Boolean);
}

/** Why no catalog can let Pullcord make these edits, if that is so. */
export function whyNever(target: ObjectRef, edits: Edits): string | undefined {
  const { restore, editable } = findKind(target.kind) ?? {};
  if (!restore || !editable)
    return whyGuarded(target, edits) ?? `Pullcord restores no ${target.kind}`;
  if (isPullcords(target)) return 'Pullcord never changes its own objects';
  return edits.some(({ path }) => path.length === 0) ? whyIrreplaceable(target.kind) : undefined;
}
