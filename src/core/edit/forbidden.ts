import type { Step } from '../api/v1/step.ts';
import { Refusal } from '../base/errors.ts';
import { describePath } from '../base/path.ts';
import { findKind } from '../kinds/kinds.ts';
import { effectsOf } from './edit.ts';

// What is never written, whatever a record says.

/** Why no object of this kind is created or deleted, if none is. */
function irreplaceable(kind: string): string | undefined {
  const { editable, restore } = findKind(kind) ?? {};
  if (restore?.holdsData) return `Pullcord never creates or deletes a ${kind}, which holds data`;
  return editable && restore ? undefined : `Pullcord never creates or deletes a ${kind}`;
}

export function refuseUnlessReplaceable(kind: string): void {
  const reason = irreplaceable(kind);
  if (reason !== undefined) throw new Refusal(`${reason}.`);
}

export function whyForbidden(step: Step): string | undefined {
  for (const { target, path } of effectsOf(step)) {
    const [part, field] = path;
    if (findKind(target.kind)?.journal?.notes === 'nothing')
      return `Pullcord never writes a ${target.kind}`;
    if (part === undefined) return irreplaceable(target.kind);
    // An owner reference or a finalizer decides when an object is deleted.
    if (part === 'metadata' && field !== 'labels' && field !== 'annotations')
      return `Pullcord never edits ${describePath(path)}`;
  }
  return undefined;
}
