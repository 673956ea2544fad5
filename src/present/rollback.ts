import type { NotedChange, NotedField } from '../core/api/v1/change.ts';
import type { Observation } from '../core/api/v1/observation.ts';
import { RevisionRef, type ClusterEdit } from '../core/api/v1/step.ts';
import { groupBy, unique } from '../core/base/lists.ts';
import { findData } from '../core/evidence/results.ts';
import { isWorkload } from '../core/kinds/kinds.ts';
import { sameRef } from '../core/kinds/objects.ts';

// A rollback's record names two revisions, which says nothing when they have the same images.

type Field = Pick<NotedField, 'field'> & Partial<NotedField>;

function endsOf({ before, after }: ClusterEdit): (RevisionRef | undefined)[] {
  return [before, after].map((end) => RevisionRef.safeParse(end).data);
}

/** The journal's changes that a rollback takes back, oldest first. None, unless the journal has them all. */
export function changesRolledBack(edit: ClusterEdit, observations: Observation[]): NotedChange[] {
  const { kind, namespace, name } = edit.target;
  const [workload, [current, wanted]] = [{ kind, namespace, name }, endsOf(edit)];
  if (!isWorkload(workload) || !current || !wanted) return [];
  const changes = findData(observations, 'changes', workload)?.changes ?? [];
  const chain: NotedChange[] = [];
  let reached = current.digest;
  for (const change of changes.filter(({ target }) => sameRef(target, workload))) {
    if (change.template?.after !== reached) continue;
    chain.unshift(change);
    reached = change.template.before;
    if (reached === wanted.digest) return chain;
  }
  return [];
}

/** With no journal, the cluster's revisions still say which fields differ, and some of their values. */
function fieldsByRevision(edit: ClusterEdit, observations: Observation[]): Field[] {
  const { kind, namespace, name } = edit.target;
  const [workload, [current, wanted]] = [{ kind, namespace, name }, endsOf(edit)];
  if (!isWorkload(workload) || !current || !wanted) return [];
  return (findData(observations, 'rollouts', workload) ?? [])
    .filter(({ number }) => number > wanted.revision && number <= current.revision)
    .toReversed()
    .flatMap(({ changed, diff = [] }) =>
      diff.length > 0 ? diff : unique(changed).map((field) => ({ field })),
    );
}

/** Each field that a rollback changes, from its present value to the one that it gets back. */
export function fieldsRolledBack(edit: ClusterEdit, observations: Observation[]): Field[] {
  const changes = changesRolledBack(edit, observations);
  const made: Field[] =
    changes.length > 0
      ? changes.flatMap(({ fields }) => fields)
      : fieldsByRevision(edit, observations);
  // The revisions name their images, and what lies outside the template is not rolled back.
  const shown = made.filter(({ field }) => !/^(?:spec|metadata)\.|\.image$/.test(field));
  return [...groupBy(shown, ({ field }) => field)].flatMap(([field, edits]) => {
    const [first, last] = [edits[0], edits.at(-1)];
    const sealed = { from: last?.sealed?.to, to: first?.sealed?.from };
    const isBack = edits.length > 1 && first?.from !== undefined && first.from === last?.to;
    return isBack && sealed.from === sealed.to
      ? []
      : { field, from: last?.to, to: first?.from, sealed };
  });
}
