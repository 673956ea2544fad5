import type { Mute, Quiet, QuietEvent } from '../core/api/v1/mute.ts';
import { someOf, truncate } from '../core/base/text.ts';
import { formatTime } from '../core/base/time.ts';
import type { Incident } from '../core/incident/fold.ts';
import { about, because } from './commit-messages.ts';
import type { Message } from './commit.ts';

// Planned work and silences, in words. They hold outside text, and are not yet escaped.

export function describeMute({ at, by, environment, scope, from, until, reason }: Mute): string {
  const place = scope.kind === 'environment' ? '' : ` in ${environment}`;
  const start = from > at ? ` from ${formatTime(from)}` : '';
  return `${by.login} muted ${scope.kind} ${scope.name}${place}${start} until ${formatTime(until)}${because(reason)}`;
}

export function describeQuiet({ scope, silence, by, reason, until }: Quiet): string {
  const end = until === undefined ? '' : ` until ${formatTime(until)}`;
  const who = truncate(by || 'someone', 80);
  if (scope)
    return `${who} muted ${scope.kind} ${scope.name} for planned work${end}${because(reason)}`;
  return silence === undefined
    ? 'its alerts are silenced or inhibited in Alertmanager'
    : `${who} silenced ${truncate(silence, 200)} in Alertmanager${end}${because(reason)}`;
}

function stateAfter({ why, held }: QuietEvent): string {
  if (why.length === 0) return 'heard again';
  return held ? 'quiet' : 'partly quiet';
}

export function describeQuietEvent(event: QuietEvent): string {
  const why = someOf(event.why.map(describeQuiet), 3) || 'nothing mutes or silences it any more';
  return `${stateAfter(event)}, since ${why}`;
}

export function quietMessage(incident: Incident, event: QuietEvent): Message {
  return about(incident, stateAfter(event), event.why.map(describeQuiet));
}
