import { UNSET, type NotedChange } from '../../api/v1/change.ts';
import type { Target } from '../../api/v1/diagnosis.ts';
import type { FieldChange } from '../../api/v1/workload.ts';
import { groupBy, uniqueBy } from '../../base/lists.ts';
import { MINUTE, SECOND, type Time } from '../../base/time.ts';
import { namesIn } from '../../evidence/changes/names.ts';
import { whoDidWhat } from '../../evidence/changes/words.ts';
import type { Change, ServiceView } from '../../evidence/definition.ts';
import { readObservation } from '../../evidence/results.ts';
import { describeRef, sameRef } from '../../kinds/objects.ts';
import { resultOf } from '../investigation.ts';

/** A change, whichever tool tells of it. */
export interface SeenChange extends Change {
  handle: string;
  target: Target;
  action: NotedChange['action'];
  fields: FieldChange[];
  /** The earliest that it can have been made. `at` is the latest. */
  from: Time;
  /** Set when only pods that start after it read it. */
  atStart?: boolean;
  entry?: NotedChange;
  undoneAt?: Time;
  /** Set when it put back what an earlier change had changed. */
  undoes?: boolean;
  /** Set for an object that the journal is blind to, which may not have changed at all. */
  unseen?: boolean;
}

/** The cluster keeps whole seconds, and a deletion has only the time at which it was noticed. */
const CLOCKS = 2 * SECOND;

/** Charts and reloaders change these so that pods restart and read their config again, or with every upgrade. */
const RELOADS =
  /annotations\..*(?:checksum|hash|reloade|rollme)|\.env\.STAKATER_|labels\.(?:helm\.sh\/chart|chart|app\.kubernetes\.io\/version)$/i;

/** A field's name in one spelling, such as `containers.app.env.MODE`. */
export function dotted({ field }: FieldChange): string {
  return namesIn(field).join('.');
}

function isReload({ sort, fields }: SeenChange): boolean {
  return sort === 'rollout' && fields.every((field) => RELOADS.test(dotted(field)));
}

/** Whether undoing one would touch what the other changed. */
export function overlap(a: SeenChange, b: SeenChange): boolean {
  if (!sameRef(a.target, b.target) || a.sort !== b.sort) return false;
  const isWhole = ({ sort, action, fields }: SeenChange): boolean =>
    sort === 'rollout' || action !== 'edited' || fields.length === 0;
  const shares = ({ field }: FieldChange): boolean => b.fields.some((its) => its.field === field);
  return isWhole(a) || isWhole(b) || a.fields.some(shares);
}

/** A release that was made while nothing watched is dated by its revision. */
function madeAt({ at, notBefore = at, template }: NotedChange, view: ServiceView): Time {
  const revision = resultOf(view, 'rollouts')?.data.find(
    ({ digest }) => digest === template?.after,
  );
  const { rolledOutAt = at } = revision ?? {};
  return rolledOutAt >= notBefore ? Math.min(at, rolledOutAt) : at;
}

/** One apply can change a workload's pod template and its replicas, which are two causes. */
function fromEntry(entry: NotedChange, handle: string, view: ServiceView): SeenChange[] {
  const { id: item, target, action, at, notBefore = at, tie, undoneAt } = entry;
  const from = notBefore - CLOCKS;
  const seen = { handle, item, target, action, at, from, entry, undoneAt, what: whoDidWhat(entry) };
  if (!sameRef(target, view.service.workload)) {
    const isRead = ({ field }: FieldChange): boolean =>
      tie?.keys?.some((key) => namesIn(field).includes(key)) ?? true;
    const sort = target.kind === 'ConfigMap' ? 'config' : 'other';
    const fields = entry.fields.filter(
      (field) => isRead(field) && !(sort === 'config' && field.field.startsWith('metadata')),
    );
    if (action === 'edited' && entry.fields.length > 0 && fields.length === 0) return [];
    return [{ ...seen, sort, fields, atStart: tie?.atStart }];
  }
  if (action !== 'edited') return [{ ...seen, sort: 'other', fields: [] }];
  const rest = entry.fields.filter(({ field }) => /^(?:spec|metadata)\b/.test(field));
  const ofPods = entry.fields.filter((field) => !rest.includes(field));
  return [
    ...(entry.template
      ? [{ ...seen, sort: 'rollout', fields: ofPods, at: madeAt(entry, view) } as const]
      : []),
    ...(rest.length > 0 ? [{ ...seen, sort: 'other', fields: rest } as const] : []),
  ];
}

/** Adds what only an object's other entries show. */
function inContext(change: SeenChange, all: SeenChange[]): SeenChange {
  const earlier = all.slice(all.indexOf(change) + 1).filter((other) => overlap(other, change));
  const undoneSince = earlier.flatMap(({ undoneAt = 0 }) =>
    undoneAt >= change.at ? undoneAt : [],
  );
  return {
    ...change,
    // Going back past a change undoes those that were made on top of it.
    undoneAt: change.undoneAt ?? undoneSince.find((at) => at > change.at),
    undoes: undoneSince.includes(change.at),
  };
}

/** An object that is deleted and made again was edited, and the way back is to before its deletion. */
function asEdit(deletion: SeenChange, creation: SeenChange): SeenChange {
  // Two values that are both masked differ only in their hashes.
  const hashOf = ({ entry }: SeenChange, name: string, side: 'from' | 'to'): string | undefined =>
    entry?.fields.find(({ field }) => field === name)?.sealed?.[side];
  const fields = uniqueBy([...deletion.fields, ...creation.fields], ({ field }) => field)
    .map(({ field }) => ({
      field,
      from: deletion.fields.find((each) => each.field === field)?.from ?? UNSET,
      to: creation.fields.find((each) => each.field === field)?.to ?? UNSET,
    }))
    .filter(
      ({ field, from, to }) =>
        from !== to || hashOf(deletion, field, 'from') !== hashOf(creation, field, 'to'),
    );
  const what = `${describeRef(deletion.target)} was deleted and created again`;
  return { ...deletion, action: 'edited', at: creation.at, fields, what };
}

function journalled(view: ServiceView): SeenChange[] {
  const seen = resultOf(view, 'changes');
  const noted = seen?.data.changes.flatMap((entry) => fromEntry(entry, seen.handle, view)) ?? [];
  const all = [...groupBy(noted, ({ target }) => describeRef(target)).values()].flatMap((some) =>
    some.flatMap((change, index) => {
      const [newer, older] = [some[index - 1], some[index + 1]];
      if (change.action === 'created' && older?.action === 'deleted') return [];
      return change.action === 'deleted' && newer?.action === 'created'
        ? asEdit(change, newer)
        : change;
    }),
  );
  return all.map((change) => inContext(change, all));
}

/** What revisions, field managers and git tell, which is all there is of the time before the journal. */
function inferred({ observations, service }: ServiceView): SeenChange[] {
  return observations.map(readObservation).flatMap((seen) =>
    (seen?.tool.changes?.suspects?.(seen.data, service.workload) ?? []).map((change) => ({
      handle: seen?.handle ?? '',
      target: service.workload,
      action: 'edited',
      fields: [],
      from: change.at,
      ...change,
    })),
  );
}

export interface Timeline {
  /** Newest first. Pullcord's own are not among them. */
  changes: SeenChange[];
  /** When pods are known to have started, oldest first. */
  starts: Time[];
}

/** One list of a service's changes. A restart is none: it is when earlier ones took effect. */
export function timelineOf(view: ServiceView): Timeline {
  const entries = resultOf(view, 'changes')?.data.changes ?? [];
  const isNoted = ({ target, sort, at }: SeenChange): boolean =>
    sort !== 'commit' &&
    entries.some(
      (entry) =>
        sameRef(entry.target, target) &&
        (sort === 'config' || entry.template !== undefined) &&
        at >= (entry.notBefore ?? entry.at) - MINUTE &&
        at <= entry.at + MINUTE,
    );
  const all = [...journalled(view), ...inferred(view).filter((change) => !isNoted(change))];
  const state = resultOf(view, 'workload')?.data;
  const starts = [
    ...all.filter(({ sort }) => sort === 'rollout').map(({ at }) => at),
    ...(resultOf(view, 'rollouts')?.data ?? []).map(({ rolledOutAt }) => rolledOutAt),
    ...[state?.oldestTroubledPod, state?.firstStart, state?.lastStart].flatMap((at) => at ?? []),
  ];
  return {
    changes: all
      .filter((change) => !change.entry?.own && !isReload(change))
      .sort((a, b) => b.at - a.at),
    starts: starts.sort((a, b) => a - b),
  };
}

/** The Secrets that its pods read and the journal is blind to, as if each had changed just before `at`. */
export function unseenSecrets(at: Time, view: ServiceView): SeenChange[] {
  const seen = resultOf(view, 'changes');
  const secrets = (seen?.data.unseen ?? []).filter(({ target }) => target.kind === 'Secret');
  return secrets.map(({ target }) => ({
    handle: seen?.handle ?? '',
    item: '',
    sort: 'other',
    target,
    action: 'edited',
    fields: [],
    at,
    from: at - CLOCKS,
    unseen: true,
    what: `${describeRef(target)} may have changed: its pods read it when they started`,
  }));
}
