import type { NotedChange } from '../api/v1/change.ts';
import type { Revision } from '../api/v1/workload.ts';
import { present } from '../base/lists.ts';
import { DAY, SECOND, type Time } from '../base/time.ts';
import type { ServiceView } from '../evidence/definition.ts';
import { latestRelease } from '../kinds/revisions.ts';
import { RECENT_CHANGE, resultOf } from './investigation.ts';

/** Trouble may be dated by the very change that caused it, a moment before its revision is made. */
const SAME_MOMENT = 5 * SECOND;

interface Trouble {
  at: Time;
  until: Time;
}

/** The present trouble, and that of past incidents. One that drags on says nothing of later releases. */
function troublesOf(view: ServiceView): Trouble[] {
  const past = resultOf(view, 'history')?.data ?? [];
  return present(
    view.alertedAt !== undefined && { at: view.alertedAt, until: Infinity },
    ...past.map(({ at, until }) => until !== undefined && { at, until }),
  ).map(({ at, until }) => ({ at, until: Math.min(until, at + DAY) }));
}

/** Why the release of a revision is known not to have been well, if it is. */
export function whyUnwell(view: ServiceView, { release, number }: Revision): string | undefined {
  const revisions = resultOf(view, 'rollouts')?.data ?? [];
  // A restart makes a revision, and no release.
  const own = revisions.filter((each) => each.release === release);
  const next = revisions.findLast((each) => each.number > number && each.release !== release);
  if (!next) return undefined;
  if (own.every(({ createdAt }) => createdAt > next.createdAt))
    return `revision ${number} was rolled back`;
  const isBlamed = ({ id, template }: NotedChange): boolean =>
    own.some(({ digest }) => digest === template?.after) &&
    (view.guilty ?? []).some(({ change }) => change === id);
  if (resultOf(view, 'changes')?.data.changes.some(isBlamed))
    return `revision ${number} was blamed for an incident`;
  const since = Math.min(...own.map(({ rolledOutAt }) => rolledOutAt));
  const endedIn = ({ at, until }: Trouble): boolean =>
    since >= at - RECENT_CHANGE && next.rolledOutAt > at + SAME_MOMENT && next.rolledOutAt <= until;
  return troublesOf(view).some(endedIn)
    ? `revision ${number} was new when the service was in trouble`
    : undefined;
}

/**
 * Goes back from the release before the blamed one, or else from the previous one, to the last that
 * is not known to be bad. `passed` says why each on the way is.
 */
export function lastWell(
  view: ServiceView,
  change?: string,
): { well?: Revision; passed: string[] } {
  const revisions = resultOf(view, 'rollouts')?.data ?? [];
  const blamed = resultOf(view, 'changes')?.data.changes.find(({ id }) => id === change);
  const start =
    revisions.find(({ digest }) => digest === blamed?.template?.before) ??
    latestRelease(revisions)?.previous;
  const passed: string[] = [];
  for (const revision of start ? revisions.slice(revisions.indexOf(start)) : []) {
    const why = whyUnwell(view, revision);
    if (why === undefined) return { well: revision, passed };
    passed.push(why);
  }
  return { passed };
}
