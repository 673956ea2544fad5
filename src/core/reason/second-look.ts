import type { Diagnosis, Hypothesis } from '../api/v1/diagnosis.ts';
import { MINUTE, SECOND, type Time } from '../base/time.ts';
import { abstained } from '../incident/cause.ts';
import { phaseOf, type Incident } from '../incident/fold.ts';
import { mutedUntil } from '../incident/mute.ts';
import { isHeard, resolveCommand } from '../incident/status.ts';
import { causeKey, whySpent } from './attempts.ts';

// Evidence takes time to appear, so a declined incident is looked at again. A look is recorded only
// if it finds something new.

const SOONEST = 5 * SECOND;

/** Limit: A declined incident is looked at again for this long, and after that only when something changes. */
const PATIENCE = 30 * MINUTE;

/** Limit: Once an incident has this many attempts, a second look is recorded only if it finds a fix. */
const MAX_EXPLANATIONS = 6;

type Conclusion = Pick<Diagnosis, 'hypotheses' | 'choice' | 'declined'>;

/** The decline that the incident stands at, if more evidence could overturn it. */
export function openDecline(incident: Incident, now: Time): Diagnosis | undefined {
  const last = incident.attempts.at(-1);
  const { diagnosis } = last ?? {};
  const isWanted =
    incident.signals.some(isHeard) &&
    mutedUntil(incident) <= now &&
    !(incident.resolution ?? resolveCommand(incident));
  if (!last || !diagnosis || phaseOf(last) !== 'declined' || !isWanted) return undefined;
  const isFinal = diagnosis.request ?? diagnosis.declined?.code === 'no-service';
  return isFinal || whySpent(incident) !== undefined ? undefined : diagnosis;
}

/**
 * When to look next. The pause is half the time since the decline, or since the last change if that
 * is later: a change's harm takes time to appear too.
 */
export function nextLookAt(declinedAt: Time, lookedAt: Time, changedAt: Time): Time {
  // Changes that never cease must not put the look off for ever.
  if (changedAt > lookedAt) return Math.min(changedAt, lookedAt + SOONEST);
  const age = lookedAt - Math.max(declinedAt, changedAt);
  return age > PATIENCE ? Infinity : lookedAt + Math.max(SOONEST, age / 2);
}

/** Whether a conclusion is worth an attempt of its own. */
export function isNews(found: Conclusion, { attempts }: Incident): boolean {
  const [cause] = found.hypotheses;
  if (!cause || abstained(found)) return false;
  const earlier = attempts.flatMap(({ diagnosis }) => diagnosis ?? []);
  const isCause = (other: Hypothesis | undefined): boolean =>
    other !== undefined && causeKey(other) === causeKey(cause);

  // A model that doubted this cause is not asked again until there is more to show it.
  const last = earlier.at(-1);
  const doubted = last?.model && abstained(last) ? last.hypotheses.find(isCause) : undefined;
  const shown = doubted?.evidence.map(({ handle }) => handle);
  if (shown && cause.evidence.every(({ handle }) => shown.includes(handle))) return false;

  if (found.choice) return true;
  return (
    attempts.length < MAX_EXPLANATIONS &&
    !earlier.some((each) => !abstained(each) && isCause(each.hypotheses[0]))
  );
}

/** Whether it would only repeat the open decline. A failed source and a model's cost are still recorded. */
export function repeats(found: Conclusion & Pick<Diagnosis, 'model'>, last: Diagnosis): boolean {
  const gist = ({ declined, hypotheses }: Conclusion): string =>
    [declined?.code, declined?.reason, ...hypotheses.slice(0, 1).map(causeKey)].join(' ');
  return !found.model && found.declined?.code !== 'source-failed' && gist(found) === gist(last);
}
