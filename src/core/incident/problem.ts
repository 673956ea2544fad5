import type { Signal } from '../api/v1/incident.ts';
import { groupBy, maxOf, minOf, uniqueBy } from '../base/lists.ts';
import { oncePerObject } from '../base/once.ts';
import { isMoreSevere } from '../base/severity.ts';
import { DAY, HOUR, type Time } from '../base/time.ts';
import type { Incident } from './fold.ts';
import { allReported, type KnownSignal } from './signals.ts';

// An incident is one problem: the signals that began together, and those that followed from them.
// Any other is background. It has fired for long, or it stands beside a later problem that is worse.
// Background is recorded and shown, but it holds no incident open and dates none.

/** Limit: An alert is background after an hour at `info`, a day at `warning`, and a week at `critical`. */
const LONG = { info: HOUR, warning: DAY, critical: 7 * DAY };

/** Limit: A symptom that begins this long after all the others can be a new problem. */
export const SAME_ONSET = HOUR;

const POD = /(?:^|_)pod(?:_name)?$/;
/** What else differs between the pods of one workload. */
const OF_A_POD = /pod|instance|node|replica_?set|revision|version|image|(?:^|_)u?id$|^name$/;

type Firing = Pick<KnownSignal, 'severity' | 'startedAt' | 'endedAt' | 'heardAt'>;

/** Equal for signals that say the same of one service, whichever of its pods they are about. */
export function symptomKey(signal: Signal): string {
  const { source, fingerprint, name, severity, service, labels, facts } = signal;
  // The harm of a further change is raised under the same fingerprint.
  if (facts?.changedAt !== undefined) return `${fingerprint} ${facts.changedAt}`;
  const names = Object.keys(labels);
  if (!service || !names.some((label) => POD.test(label))) return fingerprint;
  const rest = names.filter((label) => !OF_A_POD.test(label)).sort();
  const told = rest.map((label) => [label, labels[label]]);
  return JSON.stringify([source, name, severity, service.name, told]);
}

/** What began under planned work or a silence starts to age once it is heard. */
function longFrom({ severity, startedAt, heardAt = startedAt }: Firing): Time {
  return heardAt + LONG[severity];
}

export function isLong(firing: Firing, at: Time): boolean {
  return longFrom(firing) <= at;
}

/** When it became news: when it began, or when what kept it quiet ended. */
export function newsAt({ startedAt, heardAt = Infinity }: Firing): Time {
  return heardAt === Infinity ? startedAt : heardAt;
}

/** Whether all that still fires when a symptom begins is background beside it. */
export function isNewProblem({ severity, startedAt }: Firing, earlier: Firing[]): boolean {
  if (earlier.some((other) => startedAt - newsAt(other) <= SAME_ONSET)) return false;
  const firing = earlier.filter(({ endedAt = Infinity }) => endedAt > startedAt);
  // A worse alert accounts for a later warning only for as long as a warning stays news.
  const accountsFor = (other: Firing): boolean =>
    isMoreSevere(other.severity, severity) &&
    !isLong(severity === 'warning' ? { ...other, severity } : other, startedAt);
  return firing.length > 0 && !firing.some(accountsFor);
}

const startOf = ({ startedAt }: Firing): Time => startedAt;

/** From the first start to the last end of its signals, so that neither a flap nor a new pod is news. */
type Symptom<S> = Firing & { signals: S[] };

/** Oldest first. Of two words on one fingerprint, the later in the list is believed. */
function symptomsIn<S extends Signal & Firing>(signals: S[]): Symptom<S>[] {
  return [...groupBy(signals, symptomKey).values()]
    .map((alike) => {
      const lastWords = uniqueBy(alike, ({ fingerprint }) => fingerprint);
      const endedAt = maxOf(lastWords, (signal) => signal.endedAt ?? Infinity);
      const { severity = 'info', heardAt } = alike.at(-1) ?? {};
      return { severity, heardAt, startedAt: minOf(alike, startOf), endedAt, signals: alike };
    })
    .sort((a, b) => a.startedAt - b.startedAt);
}

/** Signals that began together need no sorting into symptoms, which spares a storm the work. */
function beganTogether(signals: Firing[]): boolean {
  return maxOf(signals, startOf) - minOf(signals, startOf) <= SAME_ONSET;
}

/** As the signals' symptoms, for questions about when they began. */
function startsOf(signals: Signal[]): Firing[] {
  return beganTogether(signals) ? signals : symptomsIn(signals);
}

/** Those of the latest problem. An `info` beside anything serious is left out, and so is whatever came before. */
export function foregroundOf<S extends Signal>(signals: S[]): S[] {
  const serious = signals.filter(({ severity }) => severity !== 'info');
  const worst = serious.length > 0 ? serious : signals;
  if (beganTogether(worst)) return worst;
  const symptoms = symptomsIn(worst);
  const first = symptoms.findLastIndex(
    (symptom, index) =>
      symptom.startedAt - (symptoms[index - 1]?.startedAt ?? Infinity) > SAME_ONSET &&
      isNewProblem(symptom, symptoms.slice(0, index)),
  );
  const kept = new Set(symptoms.slice(Math.max(0, first)).flatMap((symptom) => symptom.signals));
  return worst.filter((signal) => kept.has(signal));
}

/** When the latest run of these signals began, which is what a cause must have come before. */
export function onsetOf(signals: Signal[]): Time | undefined {
  const starts = startsOf(foregroundOf(signals));
  const last = maxOf(starts, newsAt);
  const run = starts.filter((each) => newsAt(each) >= last - SAME_ONSET);
  return run.length > 0 ? minOf(run, startOf) : undefined;
}

/** It is asked for at every step, and a storm's incident has many signals. */
const problemOf = oncePerObject(({ opening, events, signals }: Incident) => {
  // The latest word on a signal does not say when it first fired.
  const words = foregroundOf([...allReported(opening, events), ...signals]);
  const fingerprints = new Set(words.map(({ fingerprint }) => fingerprint));
  const own = signals.filter(({ fingerprint }) => fingerprints.has(fingerprint));
  const fresh = startsOf(words).filter((each) => !isLong(each, opening.at));
  return {
    // One service's view of a cascade may have nothing but background.
    signals: own.length > 0 ? own : signals,
    since: fresh.length > 0 ? minOf(fresh, startOf) : undefined,
  };
});

/** The signals of the incident's problem, firing or not. There is always one. */
export function ownSignals(incident: Incident): Incident['signals'] {
  return problemOf(incident).signals;
}

/** When its problem began. Nothing, if all of it was background already when the incident opened. */
export function problemSince(incident: Incident): Time | undefined {
  return problemOf(incident).since;
}

const isFiring = ({ endedAt }: Signal): boolean => endedAt === undefined;

/** From when all of its own signals that still fire have fired for long. Nothing, if none does. */
export function turnsBackgroundAt(incident: Incident): Time | undefined {
  const firing = startsOf(ownSignals(incident).filter(isFiring));
  return firing.length > 0 ? maxOf(firing, longFrom) : undefined;
}

/** Its signals that still fire, and are background at that time. */
export function backgroundOf(incident: Incident, at: Time): Incident['signals'] {
  const own = ownSignals(incident).filter(isFiring);
  const isOver = (turnsBackgroundAt(incident) ?? at) <= at;
  const fresh = new Set(isOver ? [] : own.filter((signal) => !isLong(signal, at)));
  return incident.signals.filter((signal) => isFiring(signal) && !fresh.has(signal));
}
