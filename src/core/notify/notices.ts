import type { LinkedEvent } from '../api/v1/incident.ts';
import type { Time } from '../base/time.ts';
import type { Config } from '../config/config.ts';
import { declarationOf } from '../config/services.ts';
import type { Route } from '../config/settings.ts';
import { servicesOf } from '../incident/cascade.ts';
import { causeOf } from '../incident/cause.ts';
import { phaseOf, type Attempt, type Incident } from '../incident/fold.ts';
import { mutedUntil } from '../incident/mute.ts';
import { awaitedLink, lastCommand } from '../incident/status.ts';

export type NoticeKind =
  | 'proposed'
  | 'reminder'
  | 'escalation'
  | 'declined'
  | 'linked'
  | 'outcome'
  | 'undo'
  | 'ignored'
  | 'trouble';

/** A moment in an incident that people should hear of. It may lie in the future. */
export interface DueNotice {
  kind: NoticeKind;
  attempt: Attempt;
  at: Time;
  /** Neither a mute nor the lack of a route for its owner keeps it quiet. */
  urgent: boolean;
  /** Where a person should go, if not to the attempt's own pull request. */
  link?: LinkedEvent;
  /** It is about a proposal that has no pull request yet. */
  unopened?: boolean;
  /** Why policy refuses the proposal that it is about. */
  refusal?: string;
}

/** Before a merge nobody needs telling of these: a person did it, or a fresh proposal says it. */
const QUIET_RESULTS = ['rejected', 'withdrawn', 'stale'];

/** What the records alone do not say. */
interface Timing {
  /** When the pull request that is now open was opened. */
  offeredAt?: Time;
  /** The forge has no pull request for the proposal that is due one. */
  unopened?: boolean;
  /** By attempt number: when a proposal was merged although its attempt had already ended. */
  mergedLate: Map<number, Time>;
}

/** By the mute that was in force then, so that a later one neither hides nor releases anything. */
function wasMuted({ events }: Incident, at: Time): boolean {
  const ends = events.flatMap((event) =>
    event.kind === 'command' && event.command.name === 'mute' && event.at <= at
      ? event.command.until
      : [],
  );
  return at < (ends.at(-1) ?? 0);
}

export function dueNotices(
  incident: Incident,
  config: Config,
  { offeredAt, unopened, mergedLate }: Timing,
): DueNotice[] {
  const { remindAfter, escalateAfter } = config.settings.notifications;
  const muted = mutedUntil(incident);
  const ackedAt = lastCommand(incident, 'ack')?.at ?? -Infinity;
  return incident.attempts.flatMap((attempt) => {
    const { diagnosis, merged, outcome, undo } = attempt;
    const due: DueNotice[] = [];
    const add = (kind: NoticeKind, at: Time, urgent = false): void => {
      if (urgent || !wasMuted(incident, at)) due.push({ kind, attempt, at, urgent });
    };
    const late = mergedLate.get(attempt.number);
    if (diagnosis?.declined) add('declined', diagnosis.at, true);
    if (outcome && (!QUIET_RESULTS.includes(outcome.result) || (merged && late === undefined)))
      add(
        'outcome',
        outcome.at,
        ['blocked', 'failed', 'unknown', 'unmeasured'].includes(outcome.result),
      );
    if (undo && undo.result !== 'nothing-to-undo')
      add('undo', undo.at, undo.result !== 'undone' || undo.verified === false);
    const link = awaitedLink(incident, attempt);
    // Whoever merged or reverted takes it to be under way, and nothing moves until they hear this.
    if (link) due.push({ kind: 'linked', attempt, at: link.at, urgent: true, link });
    if (late !== undefined) add('ignored', late, true);
    // Nobody has acknowledged a proposal that was made after they spoke.
    const acked = ackedAt >= (diagnosis?.at ?? 0);
    if (phaseOf(attempt) === 'proposed' && offeredAt !== undefined) {
      add('proposed', offeredAt);
      if (!acked) {
        add('reminder', Math.max(offeredAt + remindAfter, muted));
        add('escalation', Math.max(offeredAt + escalateAfter, muted));
      }
    }
    if (phaseOf(attempt) === 'proposed' && diagnosis && unopened && !acked) {
      const at = Math.max(diagnosis.at + escalateAfter, muted);
      due.push({ kind: 'escalation', attempt, at, urgent: false, unopened });
    }
    return due;
  });
}

/**
 * The owners who are asked to act on an attempt: the cause's, and that of the service which alerted
 * first. A service that has none is `undefined`, which the route for everything else takes.
 */
export function ownersOf(
  incident: Incident,
  attempt: Attempt,
  config: Config,
  bystanders = false,
): (string | undefined)[] {
  const services = [
    causeOf(incident, attempt),
    incident.opening.service,
    ...(bystanders ? servicesOf(incident.signals) : []),
  ];
  return [...new Set(services.map((each) => each && declarationOf(config, each.name)?.owner))];
}

/** Every owner with an alert in the incident gets its notices, but not all are reminded to review. */
export function audienceOf(
  incident: Incident,
  { kind, attempt }: DueNotice,
  config: Config,
): (string | undefined)[] {
  return ownersOf(incident, attempt, config, kind !== 'reminder' && kind !== 'escalation');
}

function ownerName(reference: string): string {
  return (reference.split(/[:/]/).at(-1) ?? reference).toLowerCase();
}

export function routesFor(
  routes: Route[],
  audience: (string | undefined)[],
  { kind, urgent }: Pick<DueNotice, 'kind' | 'urgent'>,
): Route[] {
  const pick = (escalation: boolean): Route[] => {
    const candidates = routes.filter((route) => route.escalation === escalation);
    return audience.flatMap((owner) => {
      const owned = candidates.filter(
        ({ owners }) => owner !== undefined && owners?.map(ownerName).includes(ownerName(owner)),
      );
      return owned.length > 0 ? owned : candidates.filter(({ owners }) => !owners);
    });
  };
  const chosen = new Set(kind === 'escalation' ? [...pick(true), ...pick(false)] : pick(false));
  return chosen.size === 0 && urgent ? routes : [...chosen];
}
