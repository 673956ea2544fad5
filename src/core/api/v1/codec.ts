import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { parse, stringify } from 'yaml';
import { z } from 'zod';
import { messageOf, UserError } from '../../base/errors.ts';
import { isObject } from '../../base/json.ts';
import { itemsAt, valueUnder } from '../../base/select.ts';
import { UNKNOWN } from './fields.ts';

/** The newest that this Pullcord reads. */
export const FORMAT_VERSION = 2;

/** The oldest that can hold the record, so that an older Pullcord goes on reading all that it can. */
function versionOf(fields: object): number {
  return itemsAt(fields, 'steps.*.edits|pods').length > 0 ? 2 : 1;
}

// Far above any record that Pullcord writes, since evidence is capped when it is gathered.
/** Limit: An incident with a longer record is reported, and left alone. */
export const MAX_RECORD_LENGTH = 8 * 1024 * 1024;

export class RecordError extends UserError {}

/** Only a storm's records are longer. */
export const LARGE_RECORD = 32 * 1024;

/** An incident is folded again at each new record, and parsing the old ones would be most of that. */
const decoded = new LRUCache<string, { schema: z.ZodType; record: unknown }>({
  max: 4000,
  maxSize: MAX_RECORD_LENGTH,
  sizeCalculation: (_, text) => text.length,
});

/** A storm's records do not fit there. These are known by their hash, for as long as anything holds them. */
const held = new LRUCache<string, { schema: z.ZodType; record: WeakRef<object> }>({ max: 4000 });

export function encodeRecord<S extends z.ZodType<object, object>>(
  schema: S,
  record: z.output<S>,
): string {
  const fields = z.encode(schema, record);
  const text = stringify(
    { version: versionOf(fields), ...fields },
    // A block scalar does not always read back as it was written.
    { aliasDuplicateObjects: false, lineWidth: 0, blockQuote: false, doubleQuotedAsJSON: true },
  );
  // It is about to be read back, and parsing takes several times as long as writing.
  if (text.length > LARGE_RECORD)
    decoded.set(text, { schema, record: schema.parse(JSON.parse(JSON.stringify(fields))) });
  return text;
}

/** The same text gives the same object, so a record is never changed in place. */
export function decodeRecord<S extends z.ZodType>(
  schema: S,
  path: string,
  text: string,
): z.output<S> {
  const key = text.length > LARGE_RECORD ? hash('sha256', text) : undefined;
  const weak = key === undefined ? undefined : held.get(key);
  const alive = weak?.schema === schema ? weak.record.deref() : undefined;
  if (alive) return alive as z.output<S>;
  const known = decoded.get(text);
  const record = known?.schema === schema ? known.record : decodeAfresh(schema, path, text);
  decoded.set(text, { schema, record });
  if (key !== undefined) held.set(key, { schema, record: new WeakRef(record as object) });
  return record as z.output<S>;
}

function decodeAfresh<S extends z.ZodType>(schema: S, path: string, text: string): z.output<S> {
  const { version, ...fields } = parseMapping(path, text);
  if (typeof version === 'number' && version > FORMAT_VERSION) {
    throw new RecordError(
      `${path} has format version ${version}, and this Pullcord reads up to ${FORMAT_VERSION}. Upgrade Pullcord.`,
    );
  }
  if (version !== 1 && version !== 2) throw new RecordError(`${path} has no format version.`);
  if (version !== versionOf(fields))
    throw new RecordError(`${path} has format version ${version}, which does not fit its steps.`);
  const result = schema.safeParse(fields);
  if (result.success) return result.data;
  const known = withoutAdditions(schema, fields, result.error);
  if (known) return known;
  const issues = result.error.issues.map(
    (issue) => `${issue.path.join('.') || 'top level'}: ${issue.message}`,
  );
  throw new RecordError(`${path} is not a valid record (${issues.slice(0, 3).join('; ')}).`);
}

/** Reads a part of a record that has a schema of its own, less what a later version added. */
export function readKnown<T>(schema: z.ZodType<T>, value: unknown): T | undefined {
  const { data, error } = schema.safeParse(value);
  return error ? withoutAdditions(schema, structuredClone(value) as object, error) : data;
}

const partlyRead = new WeakSet<object>();

/** Whether the text held more than this version knows of. */
export function hasAdditions(record: object): boolean {
  return partlyRead.has(record);
}

/**
 * Reads a record less the fields, events and commands that a later version added. A step is acted
 * on, so it is read whole or not at all.
 */
function withoutAdditions<S extends z.ZodType>(
  schema: S,
  fields: object,
  { issues }: z.ZodError,
): z.output<S> | undefined {
  for (const issue of issues) {
    // A union's path ends at its discriminator.
    const isUnion = issue.code === 'invalid_union';
    const holder = valueUnder(fields, isUnion ? issue.path.slice(0, -1) : issue.path);
    if (issue.path.includes('steps') || !isObject(holder)) return undefined;
    if (issue.code === 'unrecognized_keys')
      for (const key of issue.keys) Reflect.deleteProperty(holder, key);
    else if (isUnion && issue.discriminator && isNewKind(holder[issue.discriminator]))
      holder[issue.discriminator] = UNKNOWN;
    else return undefined;
  }
  const { data, error } = schema.safeParse(fields);
  if (error) return withoutAdditions(schema, fields, error);
  partlyRead.add(data as object);
  return data;
}

function isNewKind(value: unknown): boolean {
  return typeof value === 'string' && value !== UNKNOWN;
}

function parseMapping(path: string, text: string): Record<string, unknown> {
  if (text.length > MAX_RECORD_LENGTH) throw new RecordError(`${path} is larger than 8 MiB.`);
  let document: unknown;
  try {
    document = parse(text, { maxAliasCount: 0, logLevel: 'error', prettyErrors: false });
  } catch (error) {
    throw new RecordError(`${path} is not valid YAML (${messageOf(error)}).`);
  }
  if (!isObject(document)) throw new RecordError(`${path} is not a record.`);
  return document;
}

/** For a text that anyone may have written. */
export function tryDecodeRecord<S extends z.ZodType>(
  schema: S,
  path: string,
  text: string,
): z.output<S> | RecordError {
  try {
    return decodeRecord(schema, path, text);
  } catch (error) {
    if (error instanceof RecordError) return error;
    throw error;
  }
}
