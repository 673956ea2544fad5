import jsonPatch from 'fast-json-patch';
import { isScalar, parseAllDocuments, type Document } from 'yaml';
import type { FileSwap, Swap } from '../api/v1/step.ts';
import { messageOf } from '../base/errors.ts';
import { isObject, same, type Json } from '../base/json.ts';
import {
  describePath,
  missingParents,
  operationsToSet,
  removable,
  valueAt,
  type Path,
} from '../base/path.ts';
import { find, insert, remove, replaceScalar, sourceOf } from './yaml-splice.ts';

/** The text cannot be read or changed as asked. The message says why, and quotes none of it. */
export class TextError extends Error {}

/** Limit: A longer manifest is not edited. */
export const MAX_MANIFEST_LENGTH = 4 * 1024 * 1024;

export type Selector = FileSwap['document'];
export type Place = Pick<FileSwap, 'document' | 'path' | 'within'>;

function parse(text: string): { documents: Document[]; values: Json[] } {
  if (text.length > MAX_MANIFEST_LENGTH) throw new TextError('it is larger than 4 MiB');
  // Bytes that are not UTF-8 have been replaced in reading, and writing back would lose them.
  if (text.includes('\ufffd')) throw new TextError('it is not UTF-8');
  const documents = parseAllDocuments(text, { merge: true, prettyErrors: false });
  const [error] = documents.flatMap(({ errors }) => errors);
  if (error)
    throw new TextError(
      `it is not valid YAML or JSON (line ${text.slice(0, error.pos[0]).split('\n').length})`,
    );
  try {
    // Through JSON, so that an alias becomes a copy of its own.
    const json = JSON.stringify(documents.map((document) => document.toJS() as unknown));
    return { documents, values: JSON.parse(json) as Json[] };
  } catch (cause) {
    throw new TextError(`it cannot be read: ${messageOf(cause)}`);
  }
}

export function documentsIn(text: string): Json[] {
  return parse(text).values;
}

export function isDocument(value: Json, { kind, name }: NonNullable<Selector>): boolean {
  return valueAt(value, ['kind']) === kind && valueAt(value, ['metadata', 'name']) === name;
}

function indexOf(values: Json[], selector: Selector): number {
  const indexes = values.flatMap((value, index) =>
    (selector ? isDocument(value, selector) : value !== null) ? [index] : [],
  );
  const [index] = indexes;
  if (index !== undefined && indexes.length === 1) return index;
  throw new TextError(
    `it has ${indexes.length} ${selector ? `of ${selector.kind} ${selector.name}` : 'documents'}, where one is needed`,
  );
}

function innerText(value: Json, path: Path): string {
  if (typeof value === 'string') return value;
  throw new TextError(`${describePath(path)} holds no text`);
}

/** What is at a place now: all of a swap but its `after`. */
export function readText(text: string, { document, path, within }: Place): Omit<Swap, 'after'> {
  const { documents, values } = parse(text);
  const index = indexOf(values, document);
  const before = valueAt(values[index], path);
  if (within) return { ...readText(innerText(before, path), { path: within }), path, within };
  const { node, depth } = find(documents[index]?.contents ?? null, path);
  const source = depth === path.length && isScalar(node) ? sourceOf(text, node) : undefined;
  return {
    path,
    before,
    creates: missingParents(values[index], path) || undefined,
    spelling: source?.includes('\n') ? undefined : source,
  };
}

/** Containers that hold nothing mean nothing to Kubernetes or Helm. */
function pruned(value: Json): Json {
  if (Array.isArray(value)) return value.length === 0 ? null : value.map(pruned);
  if (!isObject(value)) return value;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, pruned(item)] as const)
    .filter(([, item]) => item !== null);
  return entries.length === 0 ? null : Object.fromEntries(entries);
}

interface Setting extends Place, Pick<Swap, 'creates' | 'spelling'> {
  value: Json;
}

/** The smallest change to the text that leaves `value` at the place. Comments and layout are kept. */
export function setText(text: string, setting: Setting): string {
  const { document, path, within, value, creates = 0, spelling } = setting;
  const { documents, values } = parse(text);
  const index = indexOf(values, document);
  if (within) {
    const inner = innerText(valueAt(values[index], path), path);
    const changed = setText(inner, { path: within, value, creates, spelling });
    return setText(text, { document, path, value: changed });
  }

  const root = documents[index]?.contents ?? null;
  const found = find(root, path);
  const exists = found.depth === path.length;
  let changed = text;
  if (value !== null)
    changed = exists
      ? replaceScalar(text, found, value, spelling)
      : insert(text, found, path, value);
  else if (exists)
    changed =
      spelling === undefined
        ? remove(text, find(root, removable(values[index], path, creates)))
        : replaceScalar(text, found, null, spelling);

  const original = pruned(values[index] ?? null) ?? {};
  const patched = jsonPatch.applyPatch(original, operationsToSet(original, path, value, creates));
  if (!same(pruned(valuesOrNothing(changed)), pruned(values.with(index, patched.newDocument))))
    throw new TextError(
      `${describePath(path)} cannot be changed alone, as when an anchor shares it`,
    );
  return changed;
}

function valuesOrNothing(text: string): Json {
  try {
    return documentsIn(text);
  } catch {
    return null;
  }
}
