import type { ObjectEdit, Swap } from '../../../core/api/v1/step.ts';
import { hasSealed, isSealed, textsIn, unseal } from '../../../core/edit/sealed.ts';
import { refOf } from '../../../core/journal/swaps.ts';
import { describeRef, sameRef, type KubeObject } from '../../../core/kinds/objects.ts';
import type { StepContext } from './executor.ts';

/** The step's edits, with each sealed text that the journal or the live object still has. They go into no record. */
export async function unsealedEdits(
  { journal, step: { target, edits } }: StepContext<ObjectEdit>,
  live: KubeObject | undefined,
): Promise<Swap[]> {
  if (!journal || !hasSealed(edits)) return edits;
  const [entries, objects] = await Promise.all([
    journal.entries(target.namespace, 0),
    journal.objects(target.namespace, [target.kind]),
  ]);
  const candidates = textsIn([
    live,
    entries.filter((entry) => sameRef(entry.target, target)).map((entry) => entry.edits),
    objects.filter((object) => sameRef(refOf(object), target)),
  ]);
  const texts = new Map(
    [...new Set(candidates)].flatMap((text) =>
      isSealed(text) ? [] : [[journal.hash(text), text]],
    ),
  );
  return edits.map((edit) => ({
    ...edit,
    before: unseal(edit.before, texts),
    after: unseal(edit.after, texts),
  }));
}

export function sealedReason({ target }: ObjectEdit): string {
  return `a sealed value of ${describeRef(target)} is not in this replica's journal, as when its entry has expired or the state folder is new. Put it back by hand, from your own copy`;
}
