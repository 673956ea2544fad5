import type { Swap } from '../api/v1/step.ts';
import { digest, same } from '../base/json.ts';
import { textAt } from '../base/select.ts';
import { SECOND, toTime, type Time } from '../base/time.ts';
import { stampsOn } from '../edit/stamp.ts';
import type { KubeObject, Metadata, ObjectRef } from '../kinds/objects.ts';
import { ownerOf } from '../kinds/ownership.ts';
import { refOf } from '../kinds/reference.ts';
import {
  authorsOf,
  manages,
  writersOf,
  writeTimes,
  wroteSince,
  type Writer,
  type WriteTimes,
} from './attribution.ts';
import { holdsSecrets } from './authored.ts';
import type { Authored, Entry } from './entry.ts';
import { editsBetween, REPLICAS } from './swaps.ts';

/** What the journal remembers of an object besides its authored state, to explain its next change. */
export interface Marks {
  uid: string;
  version: string;
  written: WriteTimes;
  stamps?: string[];
  owner?: Entry['owner'];
}

export interface Sighting {
  now: Time;
  /** Set when the change is learnt of afterwards: the last time that it had not been made. */
  unseenSince?: Time;
  /** It comes from comparing two lists, so it may be the sum of several writes. */
  compared?: boolean;
}

export interface Known {
  authored: Authored;
  marks: Marks;
}

export function marksOf(ref: ObjectRef, metadata: Metadata): Marks {
  const stamps = [...stampsOn(metadata).keys()];
  return {
    uid: metadata.uid,
    version: metadata.resourceVersion,
    written: writeTimes(writersOf(metadata)),
    stamps: stamps.length > 0 ? stamps : undefined,
    owner: ownerOf(ref, metadata),
  };
}

/** Pods and events are timed in whole seconds, and a change must not seem to follow what it caused. */
function wholeSecond(time: Time): Time {
  return time - (time % SECOND);
}

/** `written` is by the server's clock. With `exact` it is the time of this change, and else the latest. */
function when(
  { now, unseenSince }: Sighting,
  written: Time | undefined,
  exact: boolean,
): Pick<Entry, 'at' | 'notBefore'> {
  const at = wholeSecond(Math.min(now, written ?? now));
  if (unseenSince === undefined || (exact && written !== undefined)) return { at };
  return { at, notBefore: Math.min(at, wholeSecond(unseenSince)) };
}

const OWN_MANAGER = /^pullcord(?:$|-)/;

function entryOf(
  { authored, marks }: Known,
  edits: Swap[],
  rest: Pick<Entry, 'at' | 'notBefore' | 'by'>,
  stamped = false,
): Entry {
  const deleted = edits.some(({ path, after }) => path.length === 0 && after === null);
  return {
    id: digest([marks.uid, deleted ? 'deleted' : marks.version], 12),
    target: { ...refOf(authored), uid: marks.uid },
    ...rest,
    own: stamped || OWN_MANAGER.test(rest.by ?? '') || undefined,
    owner: marks.owner,
    edits,
  };
}

function soleManager(writers: Writer[]): string | undefined {
  const [manager, ...others] = new Set(writers.map(({ manager }) => manager));
  return others.length > 0 || manager === '' ? undefined : manager;
}

export function noteCreation(is: Known, { metadata }: KubeObject, sighting: Sighting): Entry {
  const created = toTime(metadata.creationTimestamp) || undefined;
  const by = soleManager(writersOf(metadata).filter(({ time }) => time === created));
  return entryOf(is, editsBetween(null, is.authored), { ...when(sighting, created, true), by });
}

/** `asked` is when the deletion was asked for, which an object with finalizers shows. */
export function noteDeletion(was: Known, sighting: Sighting, asked?: Time): Entry {
  return entryOf(was, editsBetween(was.authored, null), when(sighting, asked, true));
}

const AUTOSCALING_MANAGER = /controller-manager|autoscal|^(?:k3s|keda|vpa-recommender)/;

/** `autoscaler` is the one that targets the workload, if any does. */
function isAutoscaled({ after }: Swap, [author]: Writer[], autoscaler?: Authored): boolean {
  // A count of zero has no manager. Kubernetes' own autoscaler never sets it, and KEDA does.
  if (!author)
    return after === 0 && textAt(autoscaler, 'metadata.name')?.startsWith('keda-') === true;
  if (author.subresource !== 'scale') return false;
  return (
    AUTOSCALING_MANAGER.test(author.manager) ||
    (autoscaler !== undefined && !author.manager.startsWith('kubectl'))
  );
}

/** Its values are never seen, so any write counts, unless it is by someone who manages none of them. */
function secretEdit(was: Marks, writers: Writer[]): Writer[] | undefined {
  const fresh = wroteSince(writers, was.written);
  const authors = fresh.filter(({ fields }) =>
    ['data', 'stringData'].some((field) => manages(fields, [field])),
  );
  return fresh.length > 0 && authors.length === 0 ? undefined : authors;
}

/** Nothing, if no one has changed what is authored. */
export function noteEdit(
  was: Known,
  is: Known,
  { metadata }: KubeObject,
  sighting: Sighting,
  autoscaler: () => Authored | undefined,
): Entry | undefined {
  // Nobody wrote it, though an upgraded server may fill in new defaults.
  if (was.marks.version === is.marks.version) return undefined;
  const [writers, isOneWrite] = [writersOf(metadata), !sighting.compared];
  const authorsFor = (some: Swap[]): Writer[] =>
    authorsOf(some, writers, was.marks.written, isOneWrite);
  const edits = editsBetween(was.authored, is.authored).filter(
    (edit) => !(same(edit.path, REPLICAS) && isAutoscaled(edit, authorsFor([edit]), autoscaler())),
  );
  const isSecret = holdsSecrets(is.authored.kind);
  const authors = isSecret ? secretEdit(was.marks, writers) : authorsFor(edits);
  if (!authors || (edits.length === 0 && !isSecret)) return undefined;

  // A time that has not moved may be that of an earlier write.
  const times = wroteSince(authors, was.marks.written).map(({ time = 0 }) => time);
  const isTimed = times.length > 0 && times.length === authors.length;
  const written = isTimed ? Math.max(...times) : undefined;
  const stamped = is.marks.stamps?.some((name) => !was.marks.stamps?.includes(name));
  const by = soleManager(authors);
  return entryOf(is, edits, { ...when(sighting, written, isOneWrite), by }, isOneWrite && stamped);
}

/** Times are rounded, and come from two clocks, so an entry is held back from passing its object's last. */
export function inOrder(entry: Entry, previous: Time): Entry {
  if (entry.at >= previous) return entry;
  const notBefore = entry.notBefore ?? (previous - entry.at > SECOND ? entry.at : undefined);
  return { ...entry, at: previous, notBefore };
}
