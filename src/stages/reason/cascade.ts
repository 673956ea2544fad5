import type { Diagnosis } from '../../core/api/v1/diagnosis.ts';
import type { Config } from '../../core/config/config.ts';
import { viewsOf } from '../../core/incident/cascade.ts';
import type { Incident } from '../../core/incident/fold.ts';
import type { Due } from '../../core/reason/attempts.ts';

/** Bounds the reads, and a model's cost, when a whole graph is alerting. */
const MAX_VIEWS = 5;

/**
 * Diagnoses a cascade from its deepest service up, and takes the first that leads to a change. If
 * none does, the reason given is the deepest's.
 */
export async function deepestCause<F extends Pick<Diagnosis, 'choice'>>(
  incident: Incident,
  config: Config,
  { request }: Due,
  diagnose: (view: Incident) => Promise<F>,
): Promise<F> {
  const asked =
    request?.command.name === 'propose'
      ? (request.command.service ?? incident.opening.service?.name)
      : undefined;
  const [deepest = incident, ...callers] = viewsOf(incident, config, asked).slice(0, MAX_VIEWS);
  const first = await diagnose(deepest);
  for (const caller of first.choice ? [] : callers) {
    const found = await diagnose(caller);
    if (found.choice) return found;
  }
  return first;
}
