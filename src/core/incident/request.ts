import type { Hypothesis } from '../api/v1/diagnosis.ts';
import type { CommandEvent, Signal } from '../api/v1/incident.ts';
import type { Time } from '../base/time.ts';
import { isInFlight, type Attempt, type Incident } from './fold.ts';

// A request is a change that a person asks for on a service with no incident. It has an incident's
// folder, so that it is reviewed, run, undone and audited in the same way. It has no symptom.

/** No source of alerts can have this name. */
const SOURCE = 'pullcord/request';

/** An opening must have a signal. This one is over as it starts, and is about no service, so no alert joins it. */
export function requestSignal(at: Time): Signal {
  const signal = {
    source: SOURCE,
    fingerprint: SOURCE,
    name: 'Request',
    labels: {},
    confidence: 1,
  };
  return { ...signal, severity: 'info', startedAt: at, endedAt: at };
}

export function isRequest({ opening }: Pick<Incident, 'opening'>): boolean {
  return opening.signals[0]?.source === SOURCE;
}

/** The commands that an attempt answers. Each is answered once, by the first diagnosis that sees it. */
export function commandsAnswered(
  { attempts, events }: Incident,
  { number, diagnosis }: Attempt,
): CommandEvent[] {
  const before = attempts.findLast((other) => other.number < number && other.diagnosis);
  return events
    .slice(before?.diagnosis?.eventsSeen, diagnosis?.eventsSeen ?? 0)
    .filter((event) => event.kind === 'command');
}

/** A request is over once all that was asked for has been answered, and nothing is under way. */
export function requestEndsAt({ attempts, events }: Incident): Time | undefined {
  const { diagnosis, outcome } = attempts.findLast((attempt) => attempt.diagnosis) ?? {};
  const isAsking = events
    .slice(diagnosis?.eventsSeen)
    .some((event) => event.kind === 'command' && event.command.name === 'propose');
  return isAsking || attempts.some(isInFlight) ? undefined : (outcome ?? diagnosis)?.at;
}

/** Stands for the failure class where a person names an action and Pullcord names no cause. No catalog can use it. */
export const NO_CAUSE = 'no known cause';

/** Whether a hypothesis or a proposal has a real failure class and confidence. */
export function namesCause({ failureClass }: Pick<Hypothesis, 'failureClass'>): boolean {
  return failureClass !== NO_CAUSE;
}
