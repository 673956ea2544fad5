import { SCOPE_KINDS, type Scope } from '../api/v1/mute.ts';
import { UserError } from '../base/errors.ts';
import { DAY, formatTime, MINUTE, parseDuration, type Time } from '../base/time.ts';
import { quote, suggest } from '../config/mistake.ts';
import { Timestamp } from './alerts.ts';

/** Limit: A mute lasts this long at most. */
const LONGEST_MUTE = 7 * DAY;

/** Limit: A mute starts this far ahead at most. */
const FURTHEST_START = 90 * DAY;

// A phone turns two hyphens into a dash, and straight quotes into curly ones.
const FLAG = '(?:^| )(?:--|[–—])';
const FROM = new RegExp(`${FLAG}from(?:[ =](.*)|$)`, 'i');
const REASON = new RegExp(
  `${FLAG}reason(?:[ =](?:["'“‘](.*)["'”’]|(.*?))|)(?=${FLAG}from\\b|$)`,
  'is',
);

export interface MuteWords {
  /** Left out, it starts at once. */
  from?: Time;
  until: Time;
  reason?: string;
}

/** A time with no zone would mean one thing at a terminal, and another on the server. */
function parseStart(text: string, now: Time): Time {
  const wait = parseDuration(text.toLowerCase());
  const instant = text
    .toUpperCase()
    .replace(/ ?UTC$/, 'Z')
    .replace(/[ T](\d\d:\d\d)(:\d\d)?/, (_, time: string, seconds = ':00') => `T${time}${seconds}`);
  const start = wait === undefined ? Timestamp.safeParse(instant).data : now + wait;
  if (start === undefined)
    throw new UserError(
      `After --from, say how long from now, such as 3h, or give a time with its zone, such as ${formatTime(now + DAY)}.`,
    );
  if (start < now - MINUTE) throw new UserError(`${formatTime(start)} has passed.`);
  if (start > now + FURTHEST_START) throw new UserError('A mute can start at most 90d from now.');
  return start;
}

/** Reads `2h --from 3h --reason "moving the database"`. */
export function parseMute(words: string[], now: Time): MuteWords {
  const text = words.join(' ');
  const [withReason = '', quoted, plain = ''] = REASON.exec(text) ?? [];
  const rest = text.replace(withReason, '');
  const [withStart = '', start = ''] = FROM.exec(rest) ?? [];
  const length = parseDuration(rest.replace(withStart, '').replaceAll(' ', '').toLowerCase());
  if (length === undefined || length > LONGEST_MUTE)
    throw new UserError(
      'Say how long to mute it, such as 2h, and put any reason after --reason. The most is 7d, and 0s unmutes.',
    );
  const from = withStart ? parseStart(start.trim(), now) : undefined;
  return { from, until: (from ?? now) + length, reason: (quoted ?? plain).trim() || undefined };
}

/** Reads `namespace/shop`. A name with no slash says nothing of what it is. */
export function parseScope(text: string): Scope | undefined {
  const [, word, name = ''] = /^([^/]*)\/(.*)$/.exec(text) ?? [];
  if (word === undefined) return undefined;
  const kind = SCOPE_KINDS.find((known) => known === word.toLowerCase());
  if (!kind) throw new UserError(`A ${quote(word)} cannot be muted. ${suggest(word, SCOPE_KINDS)}`);
  if (name === '') throw new UserError(`Name the ${kind} after the slash.`);
  return { kind, name };
}
