import { UNSET, type NotedChange, type NotedField } from '../core/api/v1/change.ts';
import type { DiffLine } from '../core/api/v1/step.ts';
import { present } from '../core/base/lists.ts';
import { count } from '../core/base/text.ts';
import { formatTime, MINUTE, toInstant, type Time } from '../core/base/time.ts';
import { whoDidWhat } from '../core/evidence/changes/words.ts';
import type { Coverage } from '../core/journal/reader.ts';
import { describeBlind } from './cause.ts';
import { blocks, list, type Style } from './style.ts';

/** Enough of a hash to see whether two values are the same. */
const SHOWN_HASH = 8;

export function fieldDiff({
  field,
  from,
  to,
  sealed,
}: Partial<NotedField> & { field: string }): DiffLine[] {
  const line = (sign: '-' | '+', value = '', hash?: string): DiffLine | false =>
    value !== UNSET && {
      sign,
      text: `${field}: ${value}${hash === undefined ? '' : ` (sealed as ${hash.slice(0, SHOWN_HASH)})`}`,
    };
  return present(line('-', from, sealed?.from), line('+', to, sealed?.to));
}

/** Changes come in bursts, so their seconds matter. */
function exactTime(time: Time): string {
  return toInstant(time).slice(0, 19).replace('T', ' ');
}

/** Of a whole object, a few fields say what it was. */
const FIELDS_OF_WHOLE = 6;

function describeOne(change: NotedChange, style: Style): string {
  const { action, at, notBefore, fields, more = 0, tie, undoneAt } = change;
  const when = `${notBefore === undefined ? '' : `${exactTime(notBefore)} to `}${exactTime(at)} UTC`;
  const shown = action === 'edited' ? fields : fields.slice(0, FIELDS_OF_WHOLE);
  const left = fields.length + more - shown.length;
  const notes = present(
    left > 0 && `And ${count(left, 'more field')}.`,
    action === 'edited' && !change.restart && fields.length === 0 && 'What it holds is not kept.',
    notBefore !== undefined && 'Nothing was watching, so this may be the sum of several changes.',
    tie?.atStart && 'Only pods that start after it are affected.',
    undoneAt !== undefined && `It was undone at ${exactTime(undoneAt)} UTC.`,
  );
  const lines = [
    ...shown.flatMap(fieldDiff),
    ...notes.map((text) => ({ sign: ' ' as const, text })),
  ];
  const head = `${when}  ${style.strong(whoDidWhat(change))}${tie ? ` ${style.text(`(it ${tie.how})`)}` : ''}  ${style.code(`change=${change.id}`)}`;
  return lines.length > 0 ? `${head}\n${style.diff(lines)}` : head;
}

/** A running journal is written far more often than this. */
const STALE = 5 * MINUTE;

export interface ChangeList extends Coverage {
  environment: string;
  /** Left out, it is about every service. */
  service?: string;
  /** How far back it was asked to look. */
  from: Time;
  /** Newest first. */
  changes: NotedChange[];
  /** How many older ones are left out. */
  more: number;
}

export function describeChanges(found: ChangeList, now: Time, style: Style): string {
  const {
    environment,
    service,
    from,
    changes,
    more,
    since = now,
    until,
    partial = [],
    blind,
  } = found;
  const subject = `${service === undefined ? '' : `that reach ${service} `}in ${environment} since ${formatTime(Math.max(from, since))}`;
  const unseen = present(
    since > from && `Changes before ${formatTime(since)}, when the journal began.`,
    until !== undefined &&
      now - until > STALE &&
      `Changes after ${formatTime(until)}, when the journal was last written. Is pullcord run running?`,
    ...partial
      .filter((part) => part.since > from)
      .slice(0, 5)
      .map(
        ({ kind, name, since: began }) =>
          `Changes to ${name === undefined ? `a ${kind}` : `${kind} ${name}`} before ${formatTime(began)}.`,
      ),
    ...describeBlind(blind),
  );
  return blocks([
    style.text(
      changes.length === 0
        ? `There are no changes ${subject}.`
        : `Changes ${subject}, newest first:`,
    ),
    ...changes.map((change) => describeOne(change, style)),
    more > 0 && `And ${more} older. Name a service, or raise --limit.`,
    unseen.length > 0 &&
      `${style.strong('Not seen')}\n${list(unseen.map((line) => style.text(line)))}`,
  ]);
}
