import { isObject, type Json } from '../base/json.ts';
import { operationsToSet, valueAt, type PatchOperation, type Path } from '../base/path.ts';
import { SECOND, type Time } from '../base/time.ts';
import type { Metadata } from '../kinds/objects.ts';

/**
 * The stamp of an edit is a label, which holds the time of its write. An annotation would not do:
 * `kubectl rollout undo` replaces a Deployment's annotations with those of an old revision.
 */
const STAMP_PREFIX = 'stamp.pullcord/';

/**
 * `kubectl replace` wipes labels, and keeps `managedFields`. So every stamp is listed there, as
 * a field of this manager. The server takes a field from its manager only when the field changes,
 * and these never exist, since no label's key can hold `=`.
 */
export const STAMP_MANAGER = 'pullcord-stamps';
const STAMP_FIELD = /^f:stamp\.pullcord\/([^=]+)=(\d+)(?:,(.+))?$/;

/** In git, a stamp is the first of these trailers, and its note is the second. */
export const STAMP_TRAILER = 'Pullcord-Stamp';
export const NOTE_TRAILER = 'Pullcord-Outcome';

/** More than one claim can make, so a claim that is running never loses one. */
const MAX_STAMPS = 64;

export type Direction = 'do' | 'undo';

/**
 * A command, a creation or a deletion is stamped as begun first. `kept` leaves a step as it is for
 * good: its undo was refused, or its end is unknown.
 */
export const STAMP_KINDS = ['do', 'undo', 'do-begun', 'undo-begun', 'kept'] as const;
export type StampKind = (typeof STAMP_KINDS)[number];

export interface Stamp {
  at: Time;
  /** How the claim ended, on a write that comes before the record of that. */
  note?: string;
}

/** By name. */
export type Stamps = ReadonlyMap<string, Stamp>;

/** Names one write of one claim. */
export function stampName(claim: string, step: number, mark: StampKind): string {
  return `${claim.slice(0, 16)}.${step + 1}.${mark}`;
}

/** `claim` is the start of the claim's hash. */
export function parseStampName(name: string): { claim: string; mark?: string } {
  const [claim = '', , mark] = name.split('.');
  return { claim, mark };
}

export function stampsOn({ labels = {}, managedFields = [] }: Metadata): Stamps {
  const stamps = new Map<string, Stamp>();
  for (const [label, seconds] of Object.entries(labels))
    if (label.startsWith(STAMP_PREFIX) && /^\d+$/.test(seconds))
      stamps.set(label.slice(STAMP_PREFIX.length), { at: Number(seconds) * SECOND });

  const entry = managedFields.find(({ manager }) => manager === STAMP_MANAGER);
  const fields = valueAt(entry, ['fieldsV1', 'f:metadata', 'f:labels']);
  for (const field of isObject(fields) ? Object.keys(fields) : []) {
    const [, name, seconds, note] = STAMP_FIELD.exec(field) ?? [];
    if (name !== undefined) stamps.set(name, { at: Number(seconds) * SECOND, note });
  }
  return stamps;
}

/** Whether a stamp from after that time may have made way for newer ones. */
export function mayHaveDropped(stamps: Stamps, since: Time): boolean {
  return stamps.size >= MAX_STAMPS && [...stamps.values()].every(({ at }) => at + SECOND > since);
}

export function operationsToStamp(
  { apiVersion = 'v1', metadata }: { apiVersion?: string; metadata: Metadata },
  name: string,
  stamp: Stamp,
  label = true,
): PatchOperation[] {
  const earlier = [...stampsOn(metadata)].sort(([, a], [, b]) => b.at - a.at);
  const kept = earlier
    .slice(0, MAX_STAMPS - 1)
    // A claim holds its target until its outcome is recorded, so only the newest note is of use.
    .map(([name, { at, note }]) => [name, { at, note: stamp.note ? undefined : note }] as const);
  const seconds = (at: Time): string => String(Math.floor(at / SECOND));
  const fields = [...kept, [name, stamp] as const].map(
    ([name, { at, note }]) => `f:${STAMP_PREFIX}${name}=${seconds(at)}${note ? `,${note}` : ''}`,
  );
  const entry = {
    manager: STAMP_MANAGER,
    // The server merges old entries of the other kind, `Update`.
    operation: 'Apply',
    apiVersion,
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:metadata': { 'f:labels': Object.fromEntries(fields.map((key) => [key, {}])) } },
  };
  const set = (path: Path, value: Json): PatchOperation[] =>
    operationsToSet({ metadata }, ['metadata', ...path], value);
  return [
    ...(label ? set(['labels', STAMP_PREFIX + name], seconds(stamp.at)) : []),
    ...earlier.slice(kept.length).flatMap(([name]) => set(['labels', STAMP_PREFIX + name], null)),
    ...set(['managedFields', { manager: STAMP_MANAGER }], entry),
  ];
}
