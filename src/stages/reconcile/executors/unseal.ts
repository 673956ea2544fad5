import type { ObjectEdit, Swap } from '../../../core/api/v1/step.ts';
import { unique } from '../../../core/base/lists.ts';
import { hasSealed, textsIn, unseal } from '../../../core/edit/sealed.ts';
import { documentsIn, TextError } from '../../../core/edit/yaml-text.ts';
import { describeRef, sameRef, type KubeObject } from '../../../core/kinds/objects.ts';
import { refOf } from '../../../core/kinds/reference.ts';
import type { StepContext } from './executor.ts';

function plainTextsIn(value: unknown): string[] {
  return unique(textsIn(value).filter((text) => typeof text === 'string'));
}

/** The texts inside one of JSON or YAML. */
function textsInside(text: string): string[] {
  try {
    return plainTextsIn(documentsIn(text));
  } catch (error) {
    if (error instanceof TextError) return [];
    throw error;
  }
}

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
  const known = plainTextsIn([
    live,
    entries.filter((entry) => sameRef(entry.target, target)).map((entry) => entry.edits),
    objects.filter((object) => sameRef(refOf(object), target)),
  ]);
  const inside = edits.some(({ within }) => within) ? known.flatMap(textsInside) : [];
  const texts = new Map([...known, ...inside].map((text) => [journal.hash(text), text]));
  return edits.map((edit) => ({
    ...edit,
    before: unseal(edit.before, texts),
    after: unseal(edit.after, texts),
  }));
}

export function sealedReason({ target }: ObjectEdit): string {
  return `a sealed value of ${describeRef(target)} is not in this replica's journal, as when its entry has expired or the state folder is new. Put it back by hand, from your own copy`;
}
