import type { ServiceRef, Signal } from '../api/v1/incident.ts';
import type { Mute, Quiet, QuietEvent, Scope } from '../api/v1/mute.ts';
import { digest, same } from '../base/json.ts';
import { unique, uniqueBy } from '../base/lists.ts';
import type { Time } from '../base/time.ts';
import { workloadPath } from '../evidence/changes/names.ts';
import { causeNamedBy } from '../incident/cause.ts';
import type { Incident } from '../incident/fold.ts';
import { lastQuiet } from '../incident/mute.ts';
import { backgroundOf } from '../incident/problem.ts';
import { isRequest } from '../incident/request.ts';
import { firing, signalsSeenBy } from '../incident/status.ts';
import type { Silence } from './silences.ts';

/** Keeps an event small, however many silences match. */
const MAX_REASONS = 10;

/** What Alertmanager said when it was last asked. */
export interface Silencing {
  silences: Silence[];
  /** The alerts that it holds, by fingerprint. */
  alerts: ReadonlyMap<string, Signal>;
}

/** Knows of no silence, and of no alert that could still be under one. */
export const NO_ALERTMANAGER = 'none';

export interface Covers {
  /** The environment's, whether or not they are in force. */
  mutes: Mute[];
  /** Left out while Alertmanager cannot be read, and then what was silenced stays so until its end. */
  silencing?: Silencing | typeof NO_ALERTMANAGER;
  now: Time;
}

function isInScope(
  { kind, name }: Scope,
  service: ServiceRef | undefined,
  namespace = service?.workload.namespace,
): boolean {
  if (kind !== 'service') return kind === 'environment' || name === namespace;
  return !!service && [service.name, workloadPath(service.workload)].includes(name);
}

function plannedFor({ mutes, now }: Covers, service?: ServiceRef, namespace?: string): Quiet[] {
  return mutes
    .filter(({ from, until }) => from <= now && now < until)
    .filter(({ scope }) => isInScope(scope, service, namespace))
    .map(({ scope, by, reason, from, until }) => ({ scope, by: by.login, reason, from, until }));
}

/** What Alertmanager's word means for one signal. `cause` is the service that it was blamed on. */
function silencesFor(
  signal: Signal,
  cause: ServiceRef | undefined,
  incident: Incident,
  { silencing, now }: Covers,
): Quiet[] {
  if (silencing === NO_ALERTMANAGER) return [];
  // A released version recorded only that an alert was silenced.
  const before = (lastQuiet(incident)?.why ?? [{ from: now }]).filter(
    ({ scope, awaited, until = Infinity }) => signal.silenced && !scope && !awaited && until > now,
  );
  if (!silencing) return before;
  const silences = silencing.silences.filter(({ quiet: { until = Infinity } }) => until > now);
  const those = (test: (silence: Silence) => boolean): Quiet[] =>
    silences.filter(test).map(({ quiet }) => quiet);

  if (signal.source === 'alertmanager') {
    const alert = silencing.alerts.get(signal.fingerprint);
    // It has ended or Alertmanager has restarted, and neither is a reason to wake anyone.
    if (!alert) return before;
    const matching = those(({ matches }) => matches(alert.labels));
    if (matching.length > 0) return matching;
    const isInhibited =
      alert.silenced && !silencing.silences.some(({ matches }) => matches(alert.labels));
    return isInhibited ? [before.find(({ silence }) => !silence) ?? { from: now }] : [];
  }
  const services = [signal.service ?? [], cause ?? []].flat();
  const found = those(
    (silence) =>
      silence.matchesSignal(signal) ||
      services.some((service) => silence.isSameTrouble(signal, service, incident.signals)) ||
      // The alert that it came with may flap, or end a little sooner.
      before.some((quiet) => quiet.silence === silence.quiet.silence),
  );
  if (found.length > 0) return found;
  const awaiting = those((silence) => silence.awaitsAlertOn(signal, incident.signals, now));
  return awaiting.map((quiet) => ({ ...quiet, awaited: true }));
}

/** What covers a service, whatever is wrong with it. */
function coversOf(service: ServiceRef, covers: Covers): Quiet[] {
  const silences = typeof covers.silencing === 'object' ? covers.silencing.silences : [];
  const silenced = silences
    .filter((silence) => silence.isForAllOf(service))
    .map(({ quiet }) => quiet)
    .filter(({ until = Infinity }) => until > covers.now);
  return [...plannedFor(covers, service), ...silenced];
}

/** The service that the last diagnosis blamed, the signals that it explained, and what covers that service. */
function blameOf(
  incident: Incident,
  covers: Covers,
): { service?: ServiceRef; explains: Set<string>; why: Quiet[] } {
  const { diagnosis } = incident.attempts.findLast((attempt) => attempt.diagnosis) ?? {};
  const service = causeNamedBy(diagnosis)?.service;
  if (!diagnosis || !service) return { explains: new Set(), why: [] };
  // A decline is still told of if it also suspects a change to something that is not muted.
  const hasRival =
    !diagnosis.choice &&
    diagnosis.hypotheses.some(
      (other) => other.change !== undefined && coversOf(other.service, covers).length === 0,
    );
  return {
    service,
    explains: new Set(signalsSeenBy(incident, diagnosis).map(({ fingerprint }) => fingerprint)),
    why: hasRival ? [] : coversOf(service, covers),
  };
}

/** Spares the usual case, in which nothing is or was quiet, the work of judging each signal. */
function isUntouched(incident: Incident, { mutes, silencing }: Covers): boolean {
  const { silences, alerts } = typeof silencing === 'object' ? silencing : {};
  return (
    mutes.length + (silences?.length ?? 0) + (lastQuiet(incident)?.why.length ?? 0) === 0 &&
    incident.signals.every((each) => !each.silenced && !alerts?.get(each.fingerprint)?.silenced)
  );
}

/** The event that brings an incident's records up to date with what covers it, if they are not. */
export function quietEvent(incident: Incident, covers: Covers): QuietEvent | undefined {
  if (incident.resolution ?? incident.recovery ?? isUntouched(incident, covers)) return undefined;
  // It has no symptom to be quiet about, and is often made for the very work that is muted.
  if (isRequest(incident)) return undefined;
  const { now } = covers;
  const last = lastQuiet(incident);
  const { opening } = incident;
  const blame = blameOf(incident, covers);
  const judged = incident.signals.map((signal) => {
    const { service = opening.service, labels, fingerprint, startedAt, endedAt } = signal;
    const cause = blame.explains.has(fingerprint) ? blame.service : undefined;
    const namespace = (service?.workload ?? opening.about)?.namespace ?? labels.namespace;
    const why = [
      ...plannedFor(covers, service, namespace),
      ...silencesFor(signal, cause, incident, covers),
    ];
    // One that has ended was quiet only if all of it was covered.
    return { signal, why: why.filter(({ from }) => endedAt === undefined || from <= startedAt) };
  });
  const covered = judged.filter(({ why }) => why.length > 0);
  const open = judged
    .filter(({ signal, why }) => signal.endedAt === undefined && why.length === 0)
    .map(({ signal }) => signal);
  const silenced = covered.flatMap(({ signal }) => (signal.silenced ? [] : signal.fingerprint));
  const heard = open.flatMap(({ silenced, fingerprint }) => (silenced ? fingerprint : []));
  // What has recovered stays as it was, so the end of a mute tells nobody of trouble that is over.
  if (firing(incident).length === 0 && silenced.length === 0) return undefined;

  const reasons = unique([...blame.why, ...covered.flatMap(({ why }) => why)]);
  const why = uniqueBy(reasons, (quiet) => digest(quiet)).slice(0, MAX_REASONS);
  const background = new Set(backgroundOf(incident, now));
  const isLoud = open.some((signal) => !background.has(signal) || signal.silenced);
  // The signals of a muted service's callers stay heard, so a fault of their own is still looked for.
  const held = blame.why.length > 0 || (why.length > 0 && !isLoud);
  const isNews =
    silenced.length + heard.length > 0 ||
    !same([why, held], [last?.why ?? [], last?.held ?? false]);
  return isNews ? { kind: 'quiet', at: now, why, held, silenced, heard } : undefined;
}
