import { UNSET, type NotedField } from '../../api/v1/change.ts';
import type { Swap } from '../../api/v1/step.ts';
import { same } from '../../base/json.ts';
import type { Path, Segment } from '../../base/path.ts';
import { truncate } from '../../base/text.ts';
import { isSealed } from '../../edit/sealed.ts';
import { actionOf } from '../../journal/entry.ts';
import { RESTARTED_AT } from '../../kinds/pod-template.ts';
import { isHarmless, isHarmlessUntouched } from '../../redact/harmless.ts';
import type { Sealer } from '../../redact/seal.ts';
import { REDACTED } from '../../redact/secret-values.ts';
import { labelOf, maskSettings, type Setting } from '../../redact/settings.ts';
import { differences, isPosition, type Difference, type Side } from './differences.ts';
import { nameOfField } from './names.ts';
import { cutPair } from './words.ts';

/** Limit: A record shows this many characters of a value that changed. */
const MAX_VALUE = 200;

const IDENTITY = [['apiVersion'], ['kind'], ['metadata', 'name'], ['metadata', 'namespace']];

/** Labels and annotations come last, as a chart's version changes with every release. */
function differencesIn(edits: Swap[]): Difference[] {
  const isMetadata = ({ path }: Difference): number => Number(path.includes('metadata'));
  return edits
    .flatMap(({ path, within = [], before, after }) =>
      differences(before, after, [...path, ...within]),
    )
    .filter(({ path }) => path.at(-1) !== RESTARTED_AT && !IDENTITY.some((own) => same(own, path)))
    .sort((a, b) => isMetadata(a) - isMetadata(b));
}

/** Whether the edits do nothing but restart the pods. */
export function onlyRestarts(edits: Swap[]): boolean {
  const inTemplate = edits.length > 0 && edits.every(({ path }) => path.includes('template'));
  return inTemplate && differencesIn(edits).length === 0;
}

function textOf({ value }: Side): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

/** Gives a text with its secrets masked. */
type Mask = (setting: Setting) => string;

/** Whether what `Mask` left of a value may be shown. */
type MayShow = (masked: Setting, side: Side) => boolean;

function maskedSide(side: Side, path: Path, mask: Mask, mayShow: MayShow): string {
  if (side.value === null) return UNSET;
  if (side.summary !== undefined) return side.summary;
  const { follows, lineOf } = side;
  const text = mask({ text: textOf(side), path, follows });
  // A line is shown only as the whole text's masking left it, since a secret can span lines.
  const isOpen = lineOf === undefined || mask({ text: lineOf, path }).split('\n').includes(text);
  return isOpen && mayShow({ text, path, follows }, side) ? text : REDACTED;
}

function noted(
  { path, before, after }: Difference,
  mask: Mask,
  mayShow: MayShow,
  sealer?: Sealer,
): NotedField {
  // A key can be a secret too, as in a map from tokens to users.
  const shownPath = path.map((segment, at) => {
    const text = labelOf(segment);
    const above = path[0] === 'data' ? path.slice(0, at) : [];
    return isPosition(segment) || mask({ text, path: above }) === text ? truncated(segment) : '…';
  });
  const [old, next] = [before, after].map((side) => {
    const text = maskedSide(side, path, mask, mayShow);
    const hash =
      side.value !== null && text !== textOf(side) ? sealer?.hash(textOf(side)) : undefined;
    const isUnclear =
      typeof side.value === 'string' &&
      hash === undefined &&
      (text === '' || text === UNSET || textOf(before).trim() === textOf(after).trim());
    return { text: isUnclear ? JSON.stringify(text) : text.trim(), hash };
  }) as [Shown, Shown];
  const [from, to] = cutPair(old.text, next.text, MAX_VALUE);
  const sealed =
    (old.hash ?? next.hash) === undefined ? {} : { sealed: { from: old.hash, to: next.hash } };
  return { field: nameOfField(shownPath), from, to, ...sealed };
}

interface Shown {
  text: string;
  hash?: string;
}

function truncated(segment: Segment): Segment {
  const label = labelOf(segment);
  return label.length > MAX_VALUE / 2 ? truncate(label, MAX_VALUE / 2) : segment;
}

export interface Edited {
  edits: Swap[];
  /** For an object that was deleted and created again: the edits from the one to the other. */
  remade?: Swap[];
}

/** A creation or a deletion touches none of the object's values, unless it is made again with others. */
function recordMayShow({ edits, remade = [] }: Edited): MayShow {
  const isWhole = actionOf({ edits }) !== 'edited';
  const touched = differencesIn(remade).flatMap(({ before, after }) => [before.value, after.value]);
  return (masked, { value, lineOf }) =>
    isWhole && !touched.includes(value)
      ? isHarmlessUntouched(masked)
      : isHarmless(masked, lineOf !== undefined);
}

/** Several changes at once, since redacting has a cost for each call. `most` is for each of them. */
export async function fieldsOfEach(
  changes: Edited[],
  sealer: Sealer,
  most: number,
): Promise<{ fields: NotedField[]; more: number }[]> {
  const found = changes.map((change) => ({
    all: differencesIn(change.edits),
    mayShow: sealer.reveals ? () => true : recordMayShow(change),
  }));
  const describe = (mask: Mask): { fields: NotedField[]; more: number }[] =>
    found.map(({ all, mayShow }) => ({
      fields: all.slice(0, most).map((difference) => noted(difference, mask, mayShow, sealer)),
      more: Math.max(0, all.length - most),
    }));
  // The first pass gathers what the second will ask for, in the same order.
  const asked: Setting[] = [];
  describe((setting) => (asked.push(setting), setting.text));
  const answers = (await maskSettings(asked, sealer.patterns)).reverse();
  return describe(() => answers.pop() ?? REDACTED);
}

/** Limit: A record shows this many of the fields that one change touched. */
export const MAX_FIELDS = 24;

/** Raw edits as a person reads them, with nothing that could be a secret. */
export async function fieldChanges(edits: Swap[], sealer: Sealer): Promise<NotedField[]> {
  const [only] = await fieldsOfEach([{ edits }], sealer, MAX_FIELDS);
  return only?.fields ?? [];
}

/** The same for a step's edits, which hold no secret, so that it needs no key. */
export function fieldsOfSealed(edits: Swap[]): NotedField[] {
  const readable = JSON.parse(JSON.stringify(edits), (_key, value: unknown) =>
    isSealed(value) ? `a sealed value, ${value.$sealed.slice(0, 8)}` : value,
  ) as Swap[];
  const [unmasked, always]: [Mask, MayShow] = [({ text }) => text, () => true];
  return differencesIn(readable).map((difference) => noted(difference, unmasked, always));
}
