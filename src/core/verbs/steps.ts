import { RevisionRef, Sealed, type ClusterEdit, type GitEdit, type Step } from '../api/v1/step.ts';
import type { Json } from '../base/json.ts';
import { describePath } from '../base/path.ts';
import { someOf, truncate } from '../base/text.ts';
import type { Time } from '../base/time.ts';
import { containerIn, fieldOf, wholeChange } from '../edit/edit.ts';
import { fieldsOfSealed } from '../evidence/changes/fields.ts';
import { describeRef } from '../kinds/objects.ts';
import { findVerb } from './verbs.ts';

// What the verbs' definitions say of stored steps.

/** What a revert does to a step. */
export function undoMeans(step: Step): 'restores' | 'nothing' | 'impossible' {
  if ('argv' in step) return step.reverse ? 'restores' : 'impossible';
  if ('pods' in step) return 'nothing';
  return findVerb(step)?.undo ?? 'restores';
}

/** The claim fixes every value, so that a retry writes the very same thing. */
export function fixSteps(steps: Step[], claimedAt: Time): Step[] {
  return steps.map((step) => {
    const after = findVerb(step)?.valueAtClaim?.(claimedAt);
    return after !== undefined && 'after' in step ? { ...step, after } : step;
  });
}

export function describeValue(edit: ClusterEdit, value: Json): string {
  const ref = fieldOf(edit) === 'template' && RevisionRef.safeParse(value).data;
  if (ref) return `revision ${ref.revision} (${ref.images.join(', ')})`;
  if (value === null) return 'not set';
  if (Sealed.safeParse(value).success) return 'a sealed value';
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}

/** The field as a person would name it: `replicas`, or `env[MODE] of cart`. */
export function describeField(edit: ClusterEdit): string {
  const { path, within = [] } = edit;
  const label = findVerb(edit)?.label;
  if (label !== undefined) return label;
  const start = path.findIndex((segment) => typeof segment === 'object') + 1;
  // A key says little without its map, as in `selector.app`.
  if (start === 0) return describePath([...path.slice(path.length === 3 ? 1 : -1), ...within]);
  const rest = path.slice(start, fieldOf(edit) === 'env' ? -1 : undefined);
  return `${describePath(rest)} of ${containerIn(edit) ?? '…'}`;
}

export function describeEdit(edit: ClusterEdit): string {
  return `${describeRef(edit.target)}: ${describeField(edit)} ${describeValue(edit, edit.before)} → ${describeValue(edit, edit.after)}`;
}

/** Quoted only for reading. No shell ever sees it. */
export function commandLine(argv: string[]): string {
  const quoted = argv.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : JSON.stringify(word)));
  return truncate(quoted.join(' '), 600);
}

export function describeRepository({ manifests }: GitEdit): string {
  const { repository = 'this repository', branch } = manifests;
  return branch === undefined ? repository : `${repository}, branch ${branch}`;
}

export function describeStep(step: Step): string {
  if ('argv' in step) return `${describeRef(step.target)}: run ${commandLine(step.argv)}`;
  if ('pods' in step)
    return `${describeRef(step.target)}: ${step.pods === 'all' ? 'restart its pods' : 'replace its stuck pods'}`;
  if ('edits' in step) {
    const whole = wholeChange(step);
    const fields = (step.fields?.length ? step.fields : fieldsOfSealed(step.edits)).map(
      ({ field, from, to }) => `${field} ${truncate(from, 100)} → ${truncate(to, 100)}`,
    );
    return `${describeRef(step.target)}: ${whole ? `${whole} it` : someOf(fields, 6)}`;
  }
  return 'files' in step
    ? `${step.shows.map(describeEdit).join('; ')}, through git in ${describeRepository(step)}`
    : describeEdit(step);
}
