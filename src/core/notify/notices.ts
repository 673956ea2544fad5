import type { Account } from '../api/v1/fields.ts';
import type { LinkedEvent } from '../api/v1/incident.ts';
import { present } from '../base/lists.ts';
import type { Duration, Time } from '../base/time.ts';
import { ownerName } from '../config/backstage.ts';
import type { Config } from '../config/config.ts';
import { declarationOf } from '../config/services.ts';
import type { Route } from '../config/settings.ts';
import { servicesOf } from '../incident/cascade.ts';
import { serviceAtFault } from '../incident/cause.ts';
import { phaseOf, type Attempt, type Incident } from '../incident/fold.ts';
import { isHeldBack, isMuted, unmutedAt, wasAskedFor } from '../incident/mute.ts';
import { isRequest } from '../incident/request.ts';
import {
  awaitedLink,
  countsAsIncident,
  heard,
  recoveredAt,
  worseSince,
} from '../incident/status.ts';

export type NoticeKind =
  | 'proposed'
  | 'reminder'
  | 'escalation'
  | 'declined'
  | 'linked'
  | 'outcome'
  | 'undo'
  | 'ignored'
  | 'restore'
  | 'resolved'
  | 'trouble';

/** The notices that ask someone to come. Whoever gets one is told when it is over. */
export function isCall({ kind }: { kind: NoticeKind }): boolean {
  return ['proposed', 'reminder', 'escalation', 'declined'].includes(kind);
}

/** A moment in an incident that people should hear of. It may lie in the future. */
export interface DueNotice {
  kind: NoticeKind;
  attempt: Attempt;
  at: Time;
  /** The lack of a route for its owner does not keep it quiet. */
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
const URGENT_RESULTS = ['blocked', 'failed', 'unknown', 'unmeasured'];

/** What the records alone do not say. */
interface Timing {
  now: Time;
  /** When the pull request that is now open was opened. */
  offeredAt?: Time;
  /** The forge has no pull request for the proposal that is due one. */
  unopened?: boolean;
  /** By attempt number: when a proposal was merged although its attempt had already ended. */
  mergedLate: Map<number, Time>;
}

/** When an attempt stopped waiting for anybody. An acknowledgement is for the attempt that it follows. */
function answeredAt(incident: Incident, { number, diagnosis, execution, outcome }: Attempt): Time {
  const { events, attempts, resolution } = incident;
  const ack = events
    .slice(diagnosis?.eventsSeen)
    .filter((event) => event.kind === 'command')
    .find(({ command, at }) => command.name === 'ack' && at >= (diagnosis?.at ?? 0));
  const next = attempts.find((each) => each.number > number)?.diagnosis;
  const ends = present<{ at: Time }>(ack, execution, outcome, next, resolution).map(({ at }) => at);
  return Math.min(...ends, heard(incident).length > 0 ? Infinity : (recoveredAt(incident) ?? 0));
}

/** An attempt's calls. One that a mute puts off, or that comes later, is made only if it is still true. */
export function callsFor(
  incident: Incident,
  attempt: Attempt,
  config: Config,
  offeredAt: Time | undefined,
): DueNotice[] {
  const { remindAfter, escalateAfter } = config.settings.notifications;
  const { declined, at: diagnosedAt } = attempt.diagnosis ?? {};
  const from = declined ? diagnosedAt : offeredAt;
  if (from === undefined) return [];
  const after = (wait: Duration): Time => unmutedAt(incident, attempt, from + wait);
  const first = wasAskedFor(incident, attempt) ? from : after(0);
  // Whoever was told of a warning may have left it for the morning.
  const worseAt = attempt.diagnosis && worseSince(incident, attempt.diagnosis)?.at;
  const worsensAfter = worseAt !== undefined && worseAt > from ? worseAt - from : Infinity;
  const calls: [NoticeKind, Time][] = declined
    ? [['declined', first]]
    : [
        ['proposed', first],
        ['reminder', after(Math.min(remindAfter, worsensAfter))],
        ['escalation', after(escalateAfter)],
      ];
  const answered = answeredAt(incident, attempt);
  const urgent = declined !== undefined && countsAsIncident(incident);
  return calls
    .filter(([, at], index) => at < answered || (index === 0 && at === from))
    .map(([kind, at]) => ({ kind, attempt, at, urgent }));
}

/** The calls that may be made now, or later. What was due before a mute or an answer has missed its turn. */
function openCalls(
  incident: Incident,
  attempt: Attempt,
  config: Config,
  { offeredAt, unopened, now }: Timing,
): DueNotice[] {
  if (standDownOf(incident)) return [];
  const isOffered = phaseOf(attempt) === 'proposed';
  const calls = callsFor(incident, attempt, config, isOffered ? offeredAt : undefined);
  if (isOffered && unopened && attempt.diagnosis) {
    const waited = attempt.diagnosis.at + config.settings.notifications.escalateAfter;
    const at = unmutedAt(incident, attempt, waited);
    calls.push({ kind: 'escalation', attempt, at, urgent: false, unopened });
  }
  return calls.filter(({ kind }) =>
    kind === 'proposed' || kind === 'declined'
      ? !isHeldBack(incident, attempt, now)
      : !isMuted(incident, attempt, now) && answeredAt(incident, attempt) === Infinity,
  );
}

/** Who asked for a proposal that has gone stale. Nothing asks again for them, so no mute keeps it from them. */
export function askerOfStale({ diagnosis, outcome }: Attempt): Account | undefined {
  return outcome?.result === 'stale' ? diagnosis?.request?.by : undefined;
}

export function dueNotices(incident: Incident, config: Config, timing: Timing): DueNotice[] {
  return incident.attempts.flatMap((attempt) => {
    const { merged, outcome, undo } = attempt;
    const due = openCalls(incident, attempt, config, timing);
    const isOwed = askerOfStale(attempt) !== undefined;
    const add = (kind: NoticeKind, at: Time, urgent = false): void => {
      if (urgent || isOwed || unmutedAt(incident, attempt, at) === at)
        due.push({ kind, attempt, at, urgent });
    };
    const late = timing.mergedLate.get(attempt.number);
    if (
      outcome &&
      (isOwed || !QUIET_RESULTS.includes(outcome.result) || (merged && late === undefined))
    )
      add('outcome', outcome.at, URGENT_RESULTS.includes(outcome.result));
    if (undo && undo.result !== 'nothing-to-undo')
      add('undo', undo.at, undo.result !== 'undone' || undo.verified === false);
    const link = awaitedLink(incident, attempt);
    // Whoever merged or reverted takes it to be under way, and nothing moves until they hear this.
    if (link) due.push({ kind: 'linked', attempt, at: link.at, urgent: true, link });
    if (late !== undefined) add('ignored', late, true);
    return due;
  });
}

/** The word that an incident is over. No mute holds it back, since it goes only to those who were called. */
export function standDownOf(incident: Incident): DueNotice | undefined {
  const { attempts, recovery, resolution } = incident;
  const [attempt, at] = [attempts.at(-1), (recovery ?? resolution)?.at];
  if (!attempt || at === undefined || isRequest(incident)) return undefined;
  return { kind: 'resolved', attempt, at, urgent: true };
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
    serviceAtFault(incident, attempt),
    incident.opening.service,
    ...(bystanders ? servicesOf(incident.signals) : []),
  ];
  return [...new Set(services.map((each) => each && declarationOf(config, each.name)?.owner))];
}

/** Every owner with an alert in the incident gets its notices, but not all are reminded to review. */
export function routesOf(incident: Incident, due: DueNotice, config: Config): Route[] {
  const isForAll = due.kind !== 'reminder' && due.kind !== 'escalation';
  const owners = ownersOf(incident, due.attempt, config, isForAll);
  return routesFor(config.settings.notifications.routes, owners, due);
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
