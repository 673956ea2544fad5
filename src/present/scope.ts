import { incidentIdOf } from '../core/api/v1/paths.ts';
import { servicesOf } from '../core/incident/cascade.ts';
import { causeOf } from '../core/incident/cause.ts';
import type { Incident } from '../core/incident/fold.ts';
import { firing, isHeard } from '../core/incident/status.ts';

const MAX_NAMED = 10;

function named(label: string, names: string[]): string[] {
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : '';
  return names.length > 0 ? [`${label}: ${names.slice(0, MAX_NAMED).join(', ')}${more}.`] : [];
}

/** Sentences on what else an incident takes in, and what it repeats. They are not yet escaped. */
export function scopeOf(incident: Incident): string[] {
  const { affects = [], recurs } = incident.opening;
  const others = servicesOf(incident.signals)
    .map(({ name }) => name)
    .filter((name) => name !== causeOf(incident)?.name);
  const silenced = firing(incident).length > 0 && !incident.signals.some(isHeard);
  return [
    ...named('It also takes in alerts on', others),
    ...named('Services that use it', affects),
    ...(recurs === undefined ? [] : [`It is a recurrence of ${incidentIdOf(recurs)}.`]),
    ...(silenced ? ['Its alerts are silenced or inhibited, so nothing new is proposed.'] : []),
  ];
}
