import type { NotedChange } from '../api/v1/change.ts';
import type { Observation } from '../api/v1/observation.ts';
import type { Credited } from '../api/v1/resolution.ts';
import { groupBy, uniqueBy } from '../base/lists.ts';
import { HOUR, MINUTE, type Time } from '../base/time.ts';
import { whatChanged, whenOf, whoDidWhat } from '../evidence/changes/words.ts';
import { resultsOf } from '../evidence/results.ts';
import { isWorkload } from '../kinds/kinds.ts';
import { describeRef, sameRef } from '../kinds/objects.ts';
import type { Incident } from './fold.ts';
import { beganAt, lastEndedAt, recoveredAt } from './status.ts';

// What others changed during an incident, as the journal has it. It knows the tool that made a
// change and never the person, and that a recovery followed it and never why.

/** Limit: A field that is written more often than this in an hour is being kept up by a program, and fixes nothing. */
const MAX_WRITES = 5;

/** Limit: A change is credited with a recovery that follows it within this time. */
const CREDITED_WITHIN = 15 * MINUTE;

const MAX_CREDITED = 3;

/** Every change that these observations tell of, the oldest first. */
export function changesIn(observations: Observation[]): NotedChange[] {
  const all = resultsOf(observations, 'changes').flatMap(({ data }) => data.changes.toReversed());
  return uniqueBy(all, ({ id }) => id).sort((a, b) => a.at - b.at);
}

/** The earliest that it can have been made. */
function earliest({ at, notBefore = at }: NotedChange): Time {
  return notBefore;
}

/** What Pullcord commits reaches the cluster under the name of whatever syncs it. */
function isOwn({ own, target, at }: NotedChange, { attempts }: Incident): boolean {
  return (
    own ??
    attempts.some(({ execution, outcome, undo }) => {
      const edits = execution?.steps.flatMap((step) => ('shows' in step ? step.shows : [])) ?? [];
      const isDuring = at >= (execution?.at ?? 0) && at <= ((undo ?? outcome)?.at ?? Infinity);
      const isShown = edits.some((edit) => sameRef(edit.target, target));
      return isShown && isDuring && outcome?.result !== 'overridden';
    })
  );
}

/** Only a node's or a namespace's labels select anything, and a workload's own annotations reach no pod. */
function isRelabelling({ action, fields, target }: NotedChange): boolean {
  if (action !== 'edited' || ['Node', 'Namespace'].includes(target.kind)) return false;
  const inert = isWorkload(target) ? 'metadata.' : 'metadata.labels';
  return fields.length > 0 && fields.every(({ field }) => field.startsWith(inert));
}

/** Those that could have made a difference. */
export function consequential(all: NotedChange[]): NotedChange[] {
  const keyOf = ({ target, by, fields }: NotedChange): string =>
    JSON.stringify([describeRef(target), by, fields.map(({ field }) => field)]);
  const alike = groupBy(all, keyOf);
  const isRoutine = (change: NotedChange): boolean =>
    (alike.get(keyOf(change)) ?? []).filter(({ at }) => at <= change.at && at > change.at - HOUR)
      .length > MAX_WRITES;
  return all.filter((change) => !isRoutine(change) && !isRelabelling(change));
}

/** Those that others made after `since`, and that could have made a difference. */
export function madeByOthers(all: NotedChange[], incident: Incident, since: Time): NotedChange[] {
  return consequential(all).filter((each) => earliest(each) > since && !isOwn(each, incident));
}

/** Until when Pullcord's own changes account for what happened. One that was overridden accounts for nothing. */
export function lastOwnRunAt({ attempts }: Incident): Time {
  const ends = attempts.map(({ execution, outcome }) => {
    if (!execution || !outcome?.written) return 0;
    return outcome.result === 'overridden' ? execution.at : outcome.at;
  });
  return Math.max(0, ...ends);
}

function isBlamed({ id }: NotedChange, { attempts }: Incident): boolean {
  return attempts.some(({ diagnosis }) => diagnosis?.hypotheses[0]?.change === id);
}

/** `changes` as a record credits them, less those that a later one wrote over. */
export function standing(
  changes: NotedChange[],
  all: NotedChange[],
  incident: Incident,
): Credited[] {
  const writesOver = (later: NotedChange, { target, fields, template }: NotedChange): boolean =>
    sameRef(later.target, target) &&
    !later.restart &&
    ((template !== undefined && later.template !== undefined) ||
      fields.some(({ field }) => later.fields.some((its) => its.field === field)));
  const undoesBlamed = ({ at, target }: NotedChange): boolean =>
    all.some(
      (one) => one.undoneAt === at && sameRef(one.target, target) && isBlamed(one, incident),
    );
  return changes
    .filter((change, index) => !changes.slice(index + 1).some((later) => writesOver(later, change)))
    .slice(-MAX_CREDITED)
    .map((change) => ({ ...change, byHand: undefined, undoes: undoesBlamed(change) || undefined }));
}

/** The changes by others that the incident's recovery followed. */
export function creditedIn(all: NotedChange[], incident: Incident): Credited[] {
  if (recoveredAt(incident) === undefined) return [];
  const ended = lastEndedAt(incident);
  const since = Math.max(beganAt(incident), lastOwnRunAt(incident));
  const before = madeByOthers(all, incident, since)
    .filter((change) => earliest(change) <= ended && change.at > ended - CREDITED_WITHIN)
    .filter((change) => !isBlamed(change, incident));
  return standing(before, all, incident);
}

/** Who changed what, and when, in plain text. */
export function describeMade(change: Credited): string {
  const what = whatChanged(change);
  const undoing = change.undoes ? ', which undid the change that was blamed' : '';
  return `${whoDidWhat(change)} ${whenOf(change)}${what === undefined ? '' : `: ${what}`}${undoing}`;
}
