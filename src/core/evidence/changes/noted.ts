import { Cron } from 'croner';
import type { NotedChange } from '../../api/v1/change.ts';
import type { Swap } from '../../api/v1/step.ts';
import { Refusal } from '../../base/errors.ts';
import { isObject, same, type Json } from '../../base/json.ts';
import { groupBy } from '../../base/lists.ts';
import { valueAt, type Path } from '../../base/path.ts';
import { textAt } from '../../base/select.ts';
import type { Time } from '../../base/time.ts';
import { TEMPLATE } from '../../edit/edit.ts';
import { holdsSecrets } from '../../journal/authored.ts';
import { actionOf, type Authored } from '../../journal/entry.ts';
import { applyEdits, editsBetween, swapEdits } from '../../journal/swaps.ts';
import { isWorkload } from '../../kinds/kinds.ts';
import type { PodTemplate } from '../../kinds/objects.ts';
import { RESTARTED_AT, templateDigest } from '../../kinds/pod-template.ts';
import { maskOwn } from '../../redact/own-patterns.ts';
import { seal, type Sealer } from '../../redact/seal.ts';
import { whyGuarded, whyNever } from '../restoration/off-limits.ts';
import { differences, isPosition } from './differences.ts';
import { fieldsOfEach, onlyRestarts, type Edited } from './fields.ts';
import type { JournalHistory, Transition } from './history.ts';

/** Lines and unnamed items move about, so a difference in one counts for its whole text or list. */
function placesChanged({ path, before }: Swap, now: Json): Path[] {
  return differences(before, now, path)
    .map((difference) => {
      const end = difference.path.findIndex(isPosition);
      return end < 0 ? difference.path : difference.path.slice(0, end);
    })
    .filter((place) => place.at(-1) !== RESTARTED_AT);
}

function overlap(a: Path, b: Path): boolean {
  return same(a.slice(0, b.length), b.slice(0, a.length));
}

/** `later` are the changes to the same object since, newest first. */
function undoneAt({ entry }: Transition, later: Transition[]): Time | undefined {
  if (later.length === 0) return undefined;
  const changed = entry.edits.flatMap((edit) => placesChanged(edit, edit.after));
  const isBack = ({ after }: Transition): boolean =>
    entry.edits
      .flatMap((edit) => placesChanged(edit, valueAt(after, edit.path)))
      .every((place) => !changed.some((own) => overlap(own, place)));
  const end = changed.length === 0 ? 0 : later.findIndex((each) => !isBack(each));
  return (end < 0 ? later : later.slice(0, end)).at(-1)?.entry.at;
}

function templateOf({ entry, before, after }: Transition): NotedChange['template'] {
  const [old, next] = [before, after].map((state) => valueAt(state, TEMPLATE));
  if (!isWorkload(entry.target) || !old || !next || same(old, next)) return undefined;
  const digest = (template: unknown): string => templateDigest(template as PodTemplate);
  return { before: digest(old), after: digest(next) };
}

function dueAt({ entry, before }: Transition): Time | undefined {
  const [schedule, timezone = 'UTC'] = ['schedule', 'timeZone'].map((key) =>
    textAt(before, `spec.${key}`),
  );
  if (schedule === undefined || valueAt(before, ['spec', 'suspend']) === true) return undefined;
  try {
    return new Cron(schedule, { timezone })
      .nextRun(new Date(entry.notBefore ?? entry.at))
      ?.getTime();
  } catch {
    // Kubernetes takes a few schedules that this parser does not, such as `@every 5m`.
    return undefined;
  }
}

/** As RFC 7386 has it. Labels and annotations go one by one, since the journal leaves some out. */
function mergePatch(from: Json, to: Json): Json {
  if (!isObject(from) || !isObject(to)) return to;
  const absent = (key: string): Json => (['labels', 'annotations'].includes(key) ? {} : null);
  return Object.fromEntries(
    Object.keys({ ...from, ...to })
      .filter((key) => !same(from[key], to[key]))
      .map((key) => [key, mergePatch(from[key] ?? null, to[key] ?? absent(key))]),
  );
}

/** Limit: A change keeps the means to undo it by hand only if they take no more characters than this. */
const MAX_UNDO = 600;
/** Limit: The means to undo a change that is always left to a person may take this many characters. */
const MAX_GUARDED_UNDO = 3000;

/** What a person would apply, unless that would write over a later change or show a secret. */
async function undoOf(
  edits: Swap[],
  now: Authored | null,
  sealer: Sealer,
  room: number,
): Promise<Json | undefined> {
  if (!edits.every(({ path, after }) => same(valueAt(now, path), after))) return undefined;
  const patch = mergePatch(now, applyEdits(now, swapEdits(edits)));
  if (JSON.stringify(patch).length > room) return undefined;
  const touched = edits.map(({ before }) => before);
  try {
    return same(await seal(patch, [], touched, sealer), patch) ? patch : undefined;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

async function byHandOf(
  { entry: { target, edits, owner }, key }: Transition,
  { present }: JournalHistory,
  sealer: Sealer,
): Promise<NotedChange['byHand']> {
  const why = whyGuarded(target, edits);
  // An owner would put back what a person undid.
  const isUndoable = !owner && whyNever(target, edits) === undefined && !onlyRestarts(edits);
  const room = why === undefined ? MAX_UNDO : MAX_GUARDED_UNDO;
  const undo = isUndoable ? await undoOf(edits, present.get(key) ?? null, sealer, room) : undefined;
  return why === undefined && undo === undefined ? undefined : { why, undo };
}

/** Some of a history's changes, as a record may hold them, each with up to `mostFields`. */
export async function noteChanges(
  chosen: Transition[],
  history: JournalHistory,
  sealer: Sealer,
  mostFields: number,
): Promise<NotedChange[]> {
  const byObject = groupBy(history.transitions, ({ key }) => key);
  const placed = chosen.map((transition) => {
    const ofObject = byObject.get(transition.key) ?? [];
    const place = ofObject.findIndex(({ entry }) => entry === transition.entry);
    return { transition, later: ofObject.slice(0, place), earlier: ofObject[place + 1] };
  });
  const edited = placed.map(({ transition: { entry, before, after }, later, earlier }): Edited => {
    if (holdsSecrets(entry.target.kind)) return { edits: [] };
    if (before && after) return { edits: entry.edits };
    const [old, next] = [before ?? earlier?.before, after ?? later.at(-1)?.after];
    return { edits: entry.edits, remade: old && next ? editsBetween(old, next) : undefined };
  });
  const described = await fieldsOfEach(edited, sealer, mostFields);
  const noted = placed.map(async ({ transition, later }, index): Promise<NotedChange> => {
    const { entry, tie } = transition;
    const { id, target, at, notBefore, by, own } = entry;
    const { fields = [], more } = described[index] ?? {};
    return {
      id,
      target: { kind: target.kind, namespace: target.namespace, name: target.name },
      action: actionOf(entry),
      ...{ at, notBefore, by: maskOwn(by, sealer.patterns), own, fields, tie },
      more: more === 0 ? undefined : more,
      template: templateOf(transition),
      restart: (fields.length === 0 && onlyRestarts(entry.edits)) || undefined,
      byHand: await byHandOf(transition, history, sealer),
      dueAt: dueAt(transition),
      undoneAt: undoneAt(transition, later),
    };
  });
  return Promise.all(noted);
}
