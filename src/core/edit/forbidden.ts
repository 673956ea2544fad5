import type { Step } from '../api/v1/step.ts';
import { Refusal } from '../base/errors.ts';
import { describePath } from '../base/path.ts';
import { findKind } from '../kinds/kinds.ts';
import { sameRef } from '../kinds/objects.ts';
import { REDACTED } from '../redact/secret-values.ts';
import { effectsOf } from './edit.ts';
import { hasSealed, isSealed, textsIn } from './sealed.ts';

// What is never written, whatever a record says.

/** Why no object of this kind is created or deleted, if none is. */
export function whyIrreplaceable(kind: string): string | undefined {
  const { editable, restore } = findKind(kind) ?? {};
  if (restore?.holdsData) return `Pullcord never creates or deletes a ${kind}, which holds data`;
  return editable && restore ? undefined : `Pullcord never creates or deletes a ${kind}`;
}

export function refuseUnlessReplaceable(kind: string): void {
  const reason = whyIrreplaceable(kind);
  if (reason !== undefined) throw new Refusal(`${reason}.`);
}

export function whyForbidden(step: Step): string | undefined {
  const effects = effectsOf(step);
  const values = [...effects, ...('files' in step ? step.files : [])].map(({ after }) => after);
  const hasMask = textsIn(values).some((text) => !isSealed(text) && text.includes(REDACTED));
  if (hasMask || (!('edits' in step) && hasSealed(step)))
    return 'it would write a mask or a hash in place of a value';
  if ('anchor' in step && step.anchor && sameRef(step.anchor, step.target))
    return 'its stamps would go with the object that it creates or deletes';
  for (const { target, path } of effects) {
    const [part, field] = path;
    if (findKind(target.kind)?.journal?.notes === 'nothing')
      return `Pullcord never writes a ${target.kind}`;
    if (part === undefined) return whyIrreplaceable(target.kind);
    // An owner reference or a finalizer decides when an object is deleted.
    if (part === 'metadata' && field !== 'labels' && field !== 'annotations')
      return `Pullcord never edits ${describePath(path)}`;
  }
  return undefined;
}
