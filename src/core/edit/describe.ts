import { RevisionRef, type ClusterEdit } from '../api/v1/step.ts';
import type { Json } from '../base/json.ts';
import { describePath } from '../base/path.ts';
import { describeRef } from '../kinds/objects.ts';
import { isTemplateSwap } from './edit.ts';

export function describeValue(edit: ClusterEdit, value: Json): string {
  if (isTemplateSwap(edit)) {
    const ref = RevisionRef.safeParse(value).data;
    if (ref) return `revision ${ref.revision} (${ref.images.join(', ')})`;
  }
  if (value === null) return 'not set';
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}

/** The field as a person would name it: `replicas`, or `env[MODE] of cart`. */
export function describeField({ verb, path, within = [] }: ClusterEdit): string {
  if (verb === 'restart') return 'restarted at';
  const container = path.findIndex((segment) => typeof segment === 'object');
  if (container < 0) return describePath([...path.slice(-1), ...within]);
  const rest = path.slice(container + 1, verb === 'setEnv' ? -1 : undefined);
  return `${describePath(rest)} of ${describePath(path.slice(container, container + 1)).slice(1, -1)}`;
}

export function describeEdit(edit: ClusterEdit): string {
  return `${describeRef(edit.target)}: ${describeField(edit)} ${describeValue(edit, edit.before)} → ${describeValue(edit, edit.after)}`;
}
