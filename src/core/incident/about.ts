import { present, unique } from '../base/lists.ts';
import { servicesOf } from './cascade.ts';
import { serviceAtFault } from './cause.ts';
import type { Incident } from './fold.ts';

/** The services that a person would look for an incident under: its cause's, and each that alerted. */
export function serviceNamesOf(incident: Incident): string[] {
  const services = present(serviceAtFault(incident), ...servicesOf(incident.signals));
  return unique(services.map(({ name }) => name));
}
